package data

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func FuzzBoxes(f *testing.F) {
	f.Add("0 0.5 0,5 1e-1 .1\n1 .1 .1 .9 .1 .5 .9 # outline\n1,.5,.5,.1,.1")
	f.Fuzz(func(t *testing.T, content string) {
		for _, b := range parseBoxes("fuzz", content, boxRules{classes: 2}).boxes {
			if ok := b.Class >= 0 && b.Class < 2 && min(b.W, b.H) > 0 && max(b.X, b.Y, b.W, b.H) < 1.01; !ok {
				t.Errorf("%q gave %v", content, b)
			}
		}
	})
}

func FuzzYAMLNames(f *testing.F) {
	f.Add("nc: 2\nnames: {1: a, 0: b}")
	f.Add("x: &x [a, b]\nnames: *x")
	f.Fuzz(func(t *testing.T, content string) {
		if file, err := parseYAML("fuzz", content); err == nil {
			if labels, err := file.labels(); err == nil && len(labels) == 0 {
				t.Errorf("%q gave neither names nor an error", content)
			}
		}
	})
}

func FuzzClassOfAPath(f *testing.F) {
	f.Add("cat\npickup truck\ncaf\u00e9", "set/train/cat/1_pickup-truck2.png", "set/test/cafe\u0301.jpg")
	f.Fuzz(func(t *testing.T, names, first, second string) {
		labels := strings.Split(names, "\n")
		if classes, err := newClassFinder(labels).findAll([]string{first, second}); err == nil && int(slices.Max(classes)) >= len(labels) {
			t.Errorf("got the classes %v", classes)
		}
		if naturalOrder(first, second) != -naturalOrder(second, first) {
			t.Errorf("%q and %q have no order", first, second)
		}
	})
}

// FuzzSetFiles changes one of the files that lead to a set's images.
func FuzzSetFiles(f *testing.F) {
	a, _ := vocOf(0, "")
	all := files{
		"d/obj.data": "classes=2\ntrain=list.txt\nvalid=list.txt\nnames=obj.names\ndifficult=list.txt", "d/list.txt": "title\n\"obj\\a.jpg\";\n/moved/OBJ/a.jpg # again",
		"d/obj.names": "\"cat\",\ndog, # pet", "d/obj/a.jpg": "", "d/obj/a.txt": yoloA,
		"y/data.yaml": "path: .\ntrain: [a.jpg]\nval: a.jpg\nnames: [cat, dog]", "y/a.jpg": "", "y/a.txt": yoloA, "c/a.json": cocoOf("a.jpg", ""), "c/a.jpg": "",
		"v/JPEGImages/a.jpg": "", "v/Annotations/a.xml": a, "v/ImageSets/Main/val.txt": "a", "v/labelmap.txt": "background:0,0,0::\ncat:::\ndog:::",
	}
	changed := []string{"d/obj.data", "d/list.txt", "d/obj.names", "y/data.yaml", "c/a.json", "v/ImageSets/Main/val.txt", "v/labelmap.txt"}
	for i, name := range changed {
		f.Add(uint8(i), all[name])
	}
	root := tree(f, all)
	f.Fuzz(func(t *testing.T, which uint8, content string) {
		name := changed[int(which)%len(changed)]
		if leavesTheSet.MatchString(content) && (name == "d/obj.data" || name == "y/data.yaml") {
			t.Skip("it may name any folder of the machine")
		}
		t.Chdir(filepath.Join(root, name[:1]))
		check(os.WriteFile(name[2:], []byte(content), 0o644))
		defer func() { check(os.WriteFile(name[2:], []byte(all[name]), 0o644)) }()
		if set, err := Open(".", Options{Detector: true}); err == nil {
			if set.Train == nil && set.Test == nil || max(set.Train.lastBoxClass(), set.Test.lastBoxClass()) >= max(len(set.Labels), 2) && name != "d/obj.data" {
				t.Errorf("%q gave %+v", content, set)
			}
		}
	})
}

var leavesTheSet = regexp.MustCompile(`[/\\]|\.\.`)
