package voxel_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/darknet/darknet/internal/drive"
	. "github.com/darknet/darknet/internal/robottest"
	"github.com/darknet/darknet/opencl/driver"
	"github.com/darknet/darknet/robot/grid"
	"github.com/darknet/darknet/robot/space"
	"github.com/darknet/darknet/robot/voxel"
)

func open(t *testing.T, options voxel.Options) *voxel.Grid {
	g := Must(voxel.New(options))
	t.Cleanup(g.Close)
	return g
}

func known(g *voxel.Grid) (voxels []voxel.Voxel) {
	Must(0, g.Each(func(v voxel.Voxel) { voxels = append(voxels, v) }))
	return voxels
}

func TestRaysClearAndMark(t *testing.T) {
	nan, sensor := float32(math.NaN()), space.Transform{Translation: space.Vector{X: 4.5, Y: -0.5, Z: 0.5}, Rotation: space.Angles(0, 0, math.Pi)}
	var row []space.Vector // from the sensor on, the way that it looks
	for i := range 12 {
		row = append(row, sensor.Apply(space.Vector{X: float64(i)}))
	}
	Everywhere(t, func(t *testing.T, device *driver.Context) {
		for _, c := range []struct {
			points   [][3]float32
			maxRange float64
			want     string
		}{
			{[][3]float32{{9}}, 0, ".........#??"},
			{[][3]float32{{9}, {3}, {9}, {9}}, 0, "...#.....#??"},
			{[][3]float32{{9}}, 5, ".....???????"},
			{[][3]float32{{nan}, {3e38}, {1, float32(math.Inf(1))}}, 0, "????????????"},
			{[][3]float32{{1e5}}, 0, "............"},
		} {
			g := open(t, voxel.Options{Resolution: 1, Device: device})
			Check(t, g.Insert(sensor, c.points, c.maxRange))
			got := ""
			for _, state := range Must(g.States(row...)) {
				got += "?.#"[state : state+1]
			}
			if got != c.want {
				t.Errorf("%v within %v: got %s, want %s", c.points, c.maxRange, got, c.want)
			}
		}
	})
}

func TestQueriesSeeABoxUntilItFades(t *testing.T) {
	scene := drive.Scene{{Low: space.Vector{X: 2.05, Y: -0.45}, High: space.Vector{X: 2.5, Y: 0.45, Z: 0.65}}}
	sensor := space.Transform{Translation: space.Vector{X: 0.05, Y: 0.05, Z: 0.45}}
	Everywhere(t, func(t *testing.T, device *driver.Context) {
		g := open(t, voxel.Options{Resolution: 0.1, Device: device, HalfLife: time.Second})
		Check(t, g.Insert(sensor, scene.Lidar(sensor, 32, 256, 5), 0))
		if got := Must(g.Cast(sensor, [][3]float32{{9}, {1.5}, {-9}})); math.Abs(got[0]-2) > 1e-6 || got[1] < 1e9 || got[2] < 1e9 {
			t.Errorf("rays are cast %v m", got)
		}
		low, high := Must(g.Project(0.15, 0.6)), Must(g.Project(0.75, 2))
		if face := (grid.Point{X: 2.07}); low.At(face) != grid.Occupied || high.At(face) != grid.Unknown ||
			low.At(grid.Point{X: 1}) != grid.Free || low.At(grid.Point{X: 2.35}) != grid.Unknown {
			t.Error("a projection is wrong about the box")
		}
		Check(t, g.Each(func(v voxel.Voxel) {
			if v.State == grid.Occupied && v.Centre.Z > 0.1 && math.Abs(v.Centre.X-2.05) > g.Resolution()/2 || (v.State == grid.Occupied) != (v.LogOdds > 0) {
				t.Errorf("%+v is neither on the floor nor on the box's face", v)
			}
		}))
		Check(t, g.Crop(space.Vector{X: 1.7, Y: -9, Z: -9}, space.Vector{X: 9, Y: 9, Z: 9}))
		if got := Must(g.States(space.Vector{X: 1, Z: 0.4}, space.Vector{X: 2.07, Z: 0.4}, space.Vector{X: 1e9})); !slices.Equal(got, []grid.State{grid.Unknown, grid.Occupied, grid.Unknown}) {
			t.Errorf("after cropping the states are %v", got)
		}
		Check(t, g.Decay(time.Minute))
		Check(t, g.Crop(space.Vector{X: -99, Y: -99, Z: -99}, space.Vector{X: 99, Y: 99, Z: 99}))
		if _, err := g.Project(0, 1); err == nil || !strings.Contains(err.Error(), "empty") {
			t.Errorf("after fading blocks are left: %v", err)
		}
	})
}

// The scans make the table and the pool grow, and the last ones leave the world at two corners.
func TestEveryDeviceGivesTheSameBits(t *testing.T) {
	run := func(options voxel.Options) ([]voxel.Voxel, string) {
		options.Resolution, options.HalfLife = 0.05, time.Second
		g, random := open(t, options), rand.New(rand.NewPCG(1, 1))
		n, answers := random.NormFloat64, ""
		for i, x := range []float64{0, 1, -2, 0.5, -1638.3, 1638.2} {
			sensor := space.Transform{Translation: space.Vector{X: x, Y: x, Z: x}, Rotation: space.Rotation{X: n(), Y: n(), Z: n(), W: n()}}
			points := make([][3]float32, 1+i*1301)
			for i := range points {
				points[i] = [3]float32{float32(2 * n()), float32(n()), float32(n() * float64(i%2))}
			}
			Check(t, g.Insert(sensor, points, float64(i%2*3)))
			Check(t, g.Decay(time.Second))
			if i == 2 {
				Check(t, g.Crop(space.Vector{X: -3, Y: -9, Z: -9}, space.Vector{X: 1, Y: 9, Z: 9}))
				answers += fmt.Sprint(Must(g.Project(-1.2, 0.3)))
			}
			answers += fmt.Sprintln(g.Count()) + fmt.Sprint(Must(g.Cast(sensor, points)))
		}
		return known(g), answers
	}
	want, wantAnswers := run(voxel.Options{Threads: 1})
	Everywhere(t, func(t *testing.T, device *driver.Context) {
		if got, answers := run(voxel.Options{Device: device, Threads: 3}); len(got) < 1e5 || !slices.Equal(got, want) || answers != wantAnswers {
			t.Errorf("%d voxels, or the answers, differ from the %d of one host thread", len(got), len(want))
		}
	})
}

// leaves reads a .bt file into the state of each voxel.
func leaves(t *testing.T, file []byte) map[[3]int]byte {
	_, data, _ := bytes.Cut(file, []byte("\ndata\n"))
	voxels := map[[3]int]byte{}
	var visit func(corner [3]int, size int, kind byte)
	visit = func(corner [3]int, size int, kind byte) {
		if size == 1 {
			voxels[corner] = kind
			return
		}
		children := 0x5555 * int(kind)
		if kind == 3 {
			children, data = int(data[0])|int(data[1])<<8, data[2:]
		}
		for i := range 8 {
			if kind := byte(children >> (2 * i) & 3); kind != 0 {
				visit([3]int{corner[0] + i&1*size/2, corner[1] + i>>1&1*size/2, corner[2] + i>>2*size/2}, size/2, kind)
			}
		}
	}
	if visit([3]int{}, 2*voxel.Reach, 3); len(data) > 0 {
		t.Errorf("%d bytes follow the tree", len(data))
	}
	return voxels
}

func TestOctoMapReadsOurFileAndAgrees(t *testing.T) {
	if _, err := exec.LookPath("graph2tree"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs octomap-tools")
	}
	t.Chdir(t.TempDir())
	g, hall := open(t, voxel.Options{Resolution: 0.1}), drive.Hall(16, 10)
	var log, ours bytes.Buffer
	for i := range 4 {
		at, roll, pitch, yaw := space.Vector{X: 1.37*float64(i) - 2, Y: 0.21 * float64(i+1), Z: 0.83}, 0.05, 0.1*float64(i), float64(i)
		sensor := space.Transform{Translation: at, Rotation: space.Angles(roll, pitch, yaw)}
		points := hall.Lidar(sensor, 24, 300, 99)
		Check(t, g.Insert(sensor, points, 8))
		fmt.Fprintln(&log, "NODE", at.X, at.Y, at.Z, roll, pitch, yaw)
		for _, p := range points {
			fmt.Fprintln(&log, p[0], p[1], p[2])
		}
	}
	Check(t, g.WriteOctoMap(&ours))
	Check(t, os.WriteFile("ours.bt", ours.Bytes(), 0o644))
	Check(t, os.WriteFile("scans.log", log.Bytes(), 0o644))
	for _, line := range []string{"log2graph scans.log scans.graph", "graph2tree -i scans.graph -o theirs.bt -res 0.1 -m 8", "convert_octree ours.bt again.bt"} {
		words := strings.Fields(line)
		if output, err := exec.Command(words[0], words[1:]...).CombinedOutput(); err != nil || bytes.Contains(output, []byte("ERROR")) {
			t.Fatalf("%s: %v\n%s", line, err, output)
		}
	}
	got, want, same := leaves(t, Must(os.ReadFile("again.bt"))), leaves(t, Must(os.ReadFile("theirs.bt"))), 0
	if free, occupied, _ := g.Count(); len(got) != free+occupied {
		t.Errorf("OctoMap read %d of our %d voxels", len(got), free+occupied)
	}
	either := len(got)
	for place, state := range want {
		switch got[place] {
		case state:
			same++
		case 0:
			either++
		}
	}
	t.Logf("%.3f%% of %d voxels that either knows agree", 100*float64(same)/float64(either), either)
	if same < either*99/100 || either < 1e5 {
		t.Fail()
	}
}

func TestBadInputIsRefused(t *testing.T) {
	second := func(_ any, err error) error { return err }
	g, closed := open(t, voxel.Options{Resolution: 0.1}), open(t, voxel.Options{Resolution: 1})
	closed.Close()
	for want, err := range map[string]error{
		"resolution":      second(voxel.New(voxel.Options{})),
		"evidence":        second(voxel.New(voxel.Options{Resolution: 1, Evidence: grid.Evidence{Hit: 1}})),
		"within 3276.8 m": g.Insert(space.Transform{Translation: space.Vector{Y: 5e6}}, nil, 0),
		"greatest range":  g.Insert(space.Transform{}, nil, math.NaN()),
		"box":             g.Crop(space.Vector{X: 1}, space.Vector{}),
		"height band":     second(g.Project(1, 0)),
		"time runs":       g.Decay(-1),
		"closed":          closed.WriteOctoMap(new(bytes.Buffer)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
