package layers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/compute"
)

// headAfter parses a head, which starts on line 4, behind a convolution whose filters are on line 3.
func headAfter(name, filters, section string) (*Head, error) {
	file, err := cfg.Parse(name, strings.NewReader("[net]\n[convolutional]\nfilters="+filters+"\n"+section))
	if err != nil {
		return nil, err
	}
	nodes, err := Parse(file, compute.Shape{N: 1, H: 2, W: 2, C: 3}, compute.AlexeyAB)
	if err != nil {
		return nil, err
	}
	return nodes[1].Layer.(*Head), nodes[1].Section.TrainingErr()
}

func TestHeadsNameWhatIsWrong(t *testing.T) {
	for _, c := range []struct{ filters, section, want string }{
		{"255", "[yolo]\nclasses=3\nmask=0,1,2\nnum=3", "a.cfg:3: filters is 255, but the [yolo] on line 4 needs 24"},
		{"8", "[Gaussian_yolo]\nclasses=3", "a.cfg:3: filters is 8, but the [gaussian_yolo] on line 4 needs 12"},
		{"8", "[region]\nclasses=3\nnum=5", "needs 40"},
		{"8", "[detection]\nclasses=3\nside=3", "needs 72"},
		{"8", "[yolo]\nclasses=3\nmask=2\nanchors=1,2,3,4", "a.cfg:7: anchors has 4 numbers, but 3 anchors need 6"},
		{"8", "[yolo]\nclasses=3\nanchors=-1,2", "a.cfg:6: anchors"},
		{"8", "[yolo]\nclasses=3\nmask=-1", "a.cfg:6: mask"},
		{"8", "[yolo]\nclasses=3\niou_loss=siou", "a.cfg:6: unknown iou_loss"},
		{"8", "[yolo]\nclasses=3\ncounters_per_class=1,2", "a.cfg:6: counters_per_class has 2 numbers"},
		{"8", "[region]\nclasses=3\ncoords=5", "a.cfg:6: coords"},
		{"8", "[region]\nclasses=3\nbackground=1", "a.cfg:6: background"},
		{"8", "[region]\nclasses=3\ntree=absent.tree", "a.cfg:6: tree: there is no file at absent.tree"},
		{"8", "[detection]\nclasses=3\nside=2\nforced=1", "a.cfg:7: forced"},
	} {
		if _, err := headAfter("a.cfg", c.filters, c.section); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.section, err, c.want)
		}
	}
}

func TestYOLOReadsItsKeys(t *testing.T) {
	head, err := headAfter("a.cfg", "8",
		"[yolo4]\nclasses=3\nmask=1\nnum=1\nanchors=1,2  32, 8\nnms_kind=diounms\nbeta_nms=0.9\nmax_delta=5\ncounters_per_class=100,50,0")
	if err != nil {
		t.Fatal(err)
	}
	anchors := head.Reading(compute.Tensor{}, compute.Shape{W: 64, H: 32}).Anchors
	if anchors[1] != (compute.Anchor{W: 0.5, H: 0.25}) || head.DistancePower != 0.9 || !slices.Equal(head.loss.ClassWeights, []float32{1, 2, 5}) {
		t.Errorf("got %+v with the anchors %v", head, anchors)
	}
}

func TestTreeAndMapAreFoundAboveTheCfg(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{"a.tree": "animal -1\r\ncat 0\r\ndog 0", "a.map": "2\n1\n"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	head, err := headAfter(filepath.Join(folder, "cfg", "a.cfg"), "8", "[region]\nclasses=3\ntree=a.tree\nmap=a.map")
	if err != nil || !slices.Equal(head.loss.Parents, []int32{-1, 0, 0}) || !slices.Equal(head.loss.ClassMap, []int32{2, 1}) {
		t.Errorf("got %+v and %v", head, err)
	}
}

func FuzzTreeParentsPrecedeChildren(f *testing.F) {
	f.Add("animal -1\ncat 0\nplant -1\ndog 0\n")
	f.Add("loop 0\n")
	f.Fuzz(func(t *testing.T, content string) {
		parents, _ := parseTree("a.tree", content)
		for class, family := range compute.Families(parents) {
			if int(family.Parent) >= class || family.FirstChild >= 0 && int(family.FirstChild) <= class {
				t.Fatalf("class %d has the family %+v", class, family)
			}
		}
	})
}

func FuzzClassMap(f *testing.F) {
	f.Add("2\n\n0.0\n1e0\n")
	f.Add("3\n-1")
	f.Fuzz(func(t *testing.T, content string) {
		if mapped, err := parseClassMap("a.map", content, 3); err == nil && (slices.Min(mapped) < 0 || slices.Max(mapped) > 2) {
			t.Errorf("%v are not all among 3 classes", mapped)
		}
	})
}

func TestSetClassesResizesTheLayerBeforeEachHead(t *testing.T) {
	const conv = "[convolutional]\nfilters=1\n"
	for layers, want := range map[string]int{
		conv + "[yolo]\nnum=3\n" + conv + "[yolo4]\nnum=3\nmask=0,2": 2 * 12,
		conv + "[Gaussian_yolo]\nnum=2":                              2 * 16,
		conv + "[region]\nnum=5\nclasses=80":                         5 * 12,
		"[connected]\noutput=1\n[detection]\nside=3\nnum=2":          9 * 17,
		conv + "[maxpool]\n[yolo]":                                   0,
		conv:                                                         0,
	} {
		file, err := cfg.Parse("a.cfg", strings.NewReader("[net]\n"+layers))
		if err != nil {
			t.Fatal(err)
		}
		if err := SetClasses(file, 7); (err != nil) != (want == 0) {
			t.Errorf("%q: %v", layers, err)
		} else if err == nil {
			nodes, err := Parse(file, compute.Shape{N: 1, H: 2, W: 2, C: 3}, compute.AlexeyAB)
			if err != nil || nodes[len(nodes)-1].Output.C != want {
				t.Errorf("%q: the head does not have %d channels: %v", layers, want, err)
			}
		}
	}
}
