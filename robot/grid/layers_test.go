package grid_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/darknet/darknet/internal/robottest"
	"github.com/darknet/darknet/opencl/driver"
	"github.com/darknet/darknet/robot/grid"
)

var stripStart = grid.Pose{X: 0.5, Y: 0.5}

// seen is a cloud along the strip, from a camera 1 m high: each point is a distance and a height over the floor.
func seen(points ...[2]float32) (cloud grid.Cloud) {
	for _, p := range points {
		cloud.Points = append(cloud.Points, [3]float32{p[0], 0, p[1] - 1})
	}
	cloud.MinHeight, cloud.MaxHeight = 0.05, 2
	return cloud
}

func TestOnlyRaysAtAnObstaclesHeightClearIt(t *testing.T) {
	camera, box, table := grid.Sensor{Height: 1}, seen([2]float32{4, 0.1}, [2]float32{4, 0.3}), seen([2]float32{4, 0.9})
	Everywhere(t, func(t *testing.T, device *driver.Context) {
		for _, c := range []struct {
			name        string
			first, then grid.Cloud
			laser       float64 // its height, if it looks instead of the camera
			stays       bool
		}{
			{"camera rays above a low box", box, seen([2]float32{9, 0}, [2]float32{9, 1}), 0, true},
			{"camera rays to the floor behind it", box, seen([2]float32{4.2, 0}), 0, false},
			{"a laser above a low box", box, grid.Cloud{}, 0.4, true},
			{"a laser at its height", box, grid.Cloud{}, 0.2, false},
			{"rays under a table", table, seen([2]float32{6, 0}), 0, true},
			{"rays under and over it", table, seen([2]float32{6, 0}, [2]float32{9, 1.5}), 0, false},
			{"a flat cloud", seen([2]float32{4, 1}), seen([2]float32{9, 1}), 0, false},
		} {
			g := Must(grid.New(strip, grid.Options{Device: device}))
			Check(t, g.AddCloud(camera, stripStart, c.first))
			Check(t, g.Recentre(grid.Point{X: 4, Y: 0.5})) // the heights must roll with their cells
			for range 20 {
				if c.laser > 0 {
					Check(t, g.AddScan(grid.Sensor{Height: c.laser}, stripStart, grid.Scan{Ranges: []float32{9}}))
				} else {
					Check(t, g.AddCloud(camera, stripStart, c.then))
				}
			}
			if got := drawn(g); (got[5] == '#') != c.stays {
				t.Errorf("%s: got %s", c.name, got)
			}
			g.Close()
		}
	})
}

func TestLayersKeepWhatEachSawAndFadeApart(t *testing.T) {
	Everywhere(t, func(t *testing.T, device *driver.Context) {
		g := Must(grid.NewLayered(strip, grid.Options{Device: device, HalfLife: time.Second}))
		defer g.Close()
		expect := func(when, want string) {
			t.Helper()
			if got := drawn(g.Grid); got != want {
				t.Errorf("%s: got %s, want %s", when, got, want)
			}
		}
		// The map is longer than the window, and has finer cells.
		plan := Must(grid.NewMap(grid.Geometry{Width: 60, Height: 4, Resolution: 0.25}, grid.Unknown))
		plan.Cells[2], plan.Cells[25], plan.Cells[50] = grid.Free, grid.Occupied, grid.Occupied
		Check(t, g.SetMap(plan))
		expect("with a map", ".?????#???")

		laser, camera := Must(g.AddLayer(grid.LayerOptions{})), Must(g.AddLayer(grid.LayerOptions{HalfLife: time.Hour, MinHeight: 0.05, MaxHeight: 2}))
		Check(t, camera.AddCloud(grid.Sensor{}, stripStart, grid.Cloud{Points: [][3]float32{{3, 0, 0.2}}}))
		for range 30 {
			Check(t, laser.AddScan(grid.Sensor{Height: 0.2}, stripStart, grid.Scan{Ranges: []float32{9}}))
		}
		expect("after the laser has passed through both", "...#..#.?#")
		costs := Must(g.CostMap(grid.Inflation{RobotRadius: 1}))
		if want := []uint8{0, 0, 253, 254, 253, 253, 254, 253, 253, 254}; !slices.Equal(costs, want) {
			t.Errorf("the costs are %v", costs)
		}
		Check(t, g.Decay(time.Minute))
		expect("a minute later", "..?#??#???")
		Check(t, g.Recentre(grid.Point{X: 8, Y: 0.5}))
		expect("rolled on", "#??#?????#")
		if Must(g.Distances(nil))[5] != 2 || Must(g.CountOccupied()) != 3 || Must(camera.Map()).Cells[3] != grid.Unknown {
			t.Error("a query does not see the joined cells, or a layer sees the map")
		}
		Check(t, g.Decay(1000*time.Hour))
		expect("much later", "???#?????#")

		if err := g.AddScan(grid.Sensor{}, stripStart, grid.Scan{}); err == nil || !strings.Contains(err.Error(), "through its layers") {
			t.Errorf("a scan for no layer: got %v", err)
		}
		if g.Close(); laser.AddScan(grid.Sensor{}, stripStart, grid.Scan{}) == nil {
			t.Error("a layer outlived its grid")
		}
	})
}

func TestAConeClearsItsInsideAndMarksItsArc(t *testing.T) {
	g := Must(grid.New(grid.Geometry{Width: 100, Height: 100, Resolution: 0.05}, grid.Options{}))
	sonar := grid.Pose{X: 1, Y: 1, Yaw: 0.7} // on a cell's corner, and with the diagonal in view
	Check(t, g.AddCone(grid.Sensor{}, sonar, grid.Cone{Angle: 0.5, Range: 3}))
	m := Must(g.Map())
	for i, state := range m.Cells {
		p := m.Centre(i)
		distance, off := p.Distance(sonar.Point()), math.Abs(math.Atan2(p.Y-sonar.Y, p.X-sonar.X)-0.7)
		switch {
		case distance > 0.5 && distance < 2.85 && off < 0.2 && state != grid.Free,
			math.Abs(distance-3) < 0.01 && off < 0.24 && state != grid.Occupied,
			(distance > 3.05 || distance > 0.5 && off > 0.33) && state != grid.Unknown:
			t.Fatalf("%.2f m away and %.2f off the axis, the state is %d", distance, off, state)
		}
	}
}

func TestALayerMayWeighEvidenceInItsOwnWay(t *testing.T) {
	doubting := grid.SurveyEvidence()
	doubting.Hit = doubting.Occupied / 4
	for evidence, want := range map[grid.Evidence]bool{{}: true, doubting: false} {
		g := Must(grid.NewLayered(strip, grid.Options{}))
		layer := Must(g.AddLayer(grid.LayerOptions{Evidence: evidence}))
		for range 2 {
			Check(t, layer.AddScan(grid.Sensor{}, stripStart, grid.Scan{Ranges: []float32{4}}))
		}
		if got := Must(g.Map()).At(grid.Point{X: 4.5, Y: 0.5}); (got == grid.Occupied) != want {
			t.Errorf("with %+v the cell is %v", evidence, got)
		}
		g.Close()
	}
}
