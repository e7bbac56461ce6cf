package bag_test

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/darknet/darknet/internal/robottest"
	"github.com/darknet/darknet/internal/testfiles"
	"github.com/darknet/darknet/robot/bag"
	"github.com/darknet/darknet/robot/grid"
	"github.com/darknet/darknet/robot/space"
	"github.com/darknet/darknet/robot/voxel"
)

// The recordings in testdata show a wall at x = 4; see make.py.

func open(t *testing.T, path string) (*bag.Recording, *[]string) {
	t.Helper()
	var warnings []string
	r, err := bag.Open(t.Context(), path, func(message string) { warnings = append(warnings, message) })
	Check(t, err)
	t.Cleanup(func() { Check(t, r.Close()) })
	return r, &warnings
}

// hits returns where a selection's readings end.
func hits(t *testing.T, s *bag.Selection) (places []space.Vector) {
	t.Helper()
	Check(t, s.Each(t.Context(), func(r *bag.Reading) error {
		points := r.Scan.Points(r.Points)
		if r.Kind == bag.Range {
			points = [][3]float32{{float32(r.Range)}}
		}
		matrix := r.Pose.Matrix()
		for _, p := range points {
			places = append(places, matrix.Apply(p))
		}
		return nil
	}))
	return places
}

func TestEverySensorInEveryContainerSeesTheWall(t *testing.T) {
	for _, name := range []string{"bz2.bag", "lz4.bag", "chunks", "messages/messages.mcap"} {
		r, warnings := open(t, filepath.Join("testdata", name))
		for topic, count := range map[string]int{"/scan": 150, "sonar": 5, "/points": 30, "/eye/depth/image": 240, "/eye/depth/image/compressedDepth": 240} {
			s := Must(r.Choose(bag.Choice{Topics: []string{topic}}))
			places := hits(t, s)
			astray := slices.IndexFunc(places, func(p space.Vector) bool { return math.Abs(p.X-4) > 1e-3 || p.Z < 0.1 || p.Z > 1.3 })
			if len(places) != count || astray >= 0 || s.Frame != "odom" || s.Poses != "tf" {
				t.Errorf("%s, %s in %s: of %d places number %d is astray", name, topic, s.Frame, len(places), astray)
			}
		}
		if len(*warnings) != 1 || !strings.Contains((*warnings)[0], `1 of the 6 messages of /scan are left out, the first because "laser" has no pose`) {
			t.Errorf("%s: the warnings are %q", name, *warnings)
		}
	}
}

func TestPosesAndFramesAreChosen(t *testing.T) {
	for _, c := range []struct {
		name         string
		choice       bag.Choice
		frame, poses string
		x            float64 // of the last hit
	}{
		{"odometry.bag", bag.Choice{}, "wheels", "/wheels", 5},
		{"bz2.bag", bag.Choice{Poses: "wheels"}, "wheels", "/wheels", 5},
		{"bz2.bag", bag.Choice{Frame: "/base_link"}, "base_link", "", (4 - 0.85) / math.Cos(0.24)},
	} {
		r, _ := open(t, filepath.Join("testdata", c.name))
		c.choice.Topics = []string{"/sonar"}
		s := Must(r.Choose(c.choice))
		if x := hits(t, s)[4].X; s.Frame != c.frame || s.Poses != c.poses || math.Abs(x-c.x) > 1e-4 {
			t.Errorf("%s %+v: got x = %v in %q by %q", c.name, c.choice, x, s.Frame, s.Poses)
		}
	}
}

func TestAnUnclearChoiceListsWhatThereIs(t *testing.T) {
	r, _ := open(t, "testdata/chunks")
	scan := []string{"/scan"}
	for _, c := range []struct {
		choice      bag.Choice
		field, want string
	}{
		{bag.Choice{}, "Topics", "/eye/depth/image (sensor_msgs/Image, 5 messages)"},
		{bag.Choice{Topics: []string{"/eye/color/image"}}, "Topics", "/scan (sensor_msgs/LaserScan, 6 messages)"},
		{bag.Choice{Topics: scan, Frame: "map"}, "Frame", "base_link, eye_optical, laser, mast, odom"},
		{bag.Choice{Topics: scan, Poses: "/odom"}, "Poses", "/wheels"},
	} {
		_, err := r.Choose(c.choice)
		if unclear, ok := errors.AsType[*bag.ChoiceError](err); !ok || unclear.Field != c.field || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c.choice, err)
		}
	}
}

func TestEverySensorMapsTheWall(t *testing.T) {
	r, _ := open(t, "testdata/lz4.bag")
	for _, topic := range []string{"/scan", "/sonar", "/points", "/eye/depth/image"} {
		voxels := Must(voxel.New(voxel.Options{Resolution: 0.1}))
		m, readings, err := Must(r.Choose(bag.Choice{Topics: []string{topic}})).Map(t.Context(), bag.MapOptions{Resolution: 0.1, Voxels: voxels})
		Check(t, err)
		for _, m := range []*grid.Map{m, Must(voxels.Project(0, 2))} {
			var counts [3]int
			for i, state := range m.Cells {
				if counts[state]++; state == grid.Occupied && math.Abs(m.Centre(i).X-4) > 0.2 || state == grid.Free && m.Centre(i).X > 4.1 {
					t.Fatalf("%s: the cell at %v has the state %d", topic, m.Centre(i), state)
				}
			}
			if readings != 5 || counts[grid.Occupied] < 4 || counts[grid.Free] < 80 {
				t.Errorf("%s: %d readings gave the counts %v", topic, readings, counts)
			}
		}
	}
}

func TestARealRecordingStandsStillAndMayBeCutShort(t *testing.T) {
	whole := Must(os.ReadFile(testfiles.Shared(t, "robotics/demo_stationary_simple_environment.bag")))
	for size, scans := range map[int][2]int{len(whole): {1265, 1265}, len(whole) - 9: {1265, 1265}, len(whole) / 2: {600, 660}} {
		path := filepath.Join(t.TempDir(), "recording")
		Check(t, os.WriteFile(path, whole[:size], 0o644))
		r, warnings := open(t, path)
		_, readings, err := Must(r.Choose(bag.Choice{})).Map(t.Context(), bag.MapOptions{Resolution: 0.2})
		said := strings.Join(*warnings, "\n")
		if err != nil || readings < scans[0] || readings > scans[1] || !strings.Contains(said, "stand still") || strings.Contains(said, "cut short") != (size < len(whole)) {
			t.Errorf("%d bytes: %d readings, %v, and %s", size, readings, err, said)
		}
	}
}

func TestDamageEndsInAWarningOrAnError(t *testing.T) {
	random, path := rand.New(rand.NewPCG(1, 1)), filepath.Join(t.TempDir(), "damaged")
	for _, name := range []string{"lz4.bag", "chunks/chunks.mcap", "messages/messages.mcap"} {
		whole := Must(os.ReadFile(filepath.Join("testdata", name)))
		for i := range 60 {
			damaged, cut := bytes.Clone(whole), i%2 == 0
			if cut {
				damaged = damaged[:random.IntN(len(whole)/3)]
			} else {
				copy(damaged[random.IntN(len(whole)):], []byte{0xff, 0xff, 0xff, byte(i)})
			}
			Check(t, os.WriteFile(path, damaged, 0o644))
			warned := false
			r, err := bag.Open(t.Context(), path, func(string) { warned = true })
			if err != nil {
				continue
			}
			if cut && !warned {
				t.Errorf("%s, cut to %d bytes, gave no warning", name, len(damaged))
			}
			for _, topic := range r.Topics() {
				if s, err := r.Choose(bag.Choice{Topics: []string{topic.Name}}); err == nil {
					_ = s.Each(t.Context(), func(*bag.Reading) error { return nil }) // it must only not panic
				}
			}
			Check(t, r.Close())
		}
	}
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	for path, want := range map[string]string{"testdata/make.py": "not a ROS recording", t.TempDir(): "holds no", "testdata/sqlite": "must import"} {
		if _, err := bag.Open(t.Context(), path, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
