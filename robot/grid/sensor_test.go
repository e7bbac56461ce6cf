package grid_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/darknet/darknet/internal/robottest"
	"github.com/darknet/darknet/opencl/driver"
	"github.com/darknet/darknet/robot/grid"
)

var (
	strip    = grid.Geometry{Width: 10, Height: 1, Resolution: 1}
	nan, inf = float32(math.NaN()), float32(math.Inf(1))
)

func drawn(g *grid.Grid) string {
	var row []byte
	for _, state := range Must(g.Map()).Cells {
		row = append(row, "?.#"[state])
	}
	return string(row)
}

func TestBeamsClearAndMark(t *testing.T) {
	left := grid.Pose{X: 0.5, Y: 0.5}
	cases := []struct {
		name   string
		sensor grid.Sensor
		robot  grid.Pose
		ranges []float32
		want   string
	}{
		{"a hit", grid.Sensor{}, left, []float32{6}, ".....?#???"},
		{"a hit outweighs the scan's other beams", grid.Sensor{}, left, []float32{8, 8, 8, 8, 8, 3, 8}, "...#...?#?"},
		{"readings that mean nothing", grid.Sensor{MinRange: 2}, left, []float32{nan, 0, -1, -inf, 1.5}, "??????????"},
		{"no return", grid.Sensor{MaxRange: 7}, left, []float32{inf, 7, 8}, "??????????"},
		{"no return that is trusted", grid.Sensor{MaxRange: 7, ClearRange: 4}, left, []float32{inf, 8}, "....??????"},
		{"an end off the map", grid.Sensor{}, left, []float32{3e38}, ".........."},
		{"a robot off the map", grid.Sensor{}, grid.Pose{X: -99.5, Y: 0.5}, []float32{104}, "...?#?????"},
		{"a beam that passes the map by", grid.Sensor{}, grid.Pose{X: -5, Y: 3}, []float32{9}, "??????????"},
		{"a robot very far away", grid.Sensor{}, grid.Pose{X: 1e30, Y: -1e30, Yaw: 1}, []float32{9}, "??????????"},
		{"a sensor that looks back", grid.Sensor{Mount: grid.Pose{Y: -2, Yaw: math.Pi / 2}}, grid.Pose{X: 6.5, Y: 0.5, Yaw: math.Pi / 2}, []float32{4}, "????#?...?"},
		{"little confidence", grid.Sensor{Confidence: 0.3}, left, []float32{6}, "??????????"},
	}
	Everywhere(t, func(t *testing.T, device *driver.Context) {
		for _, c := range cases {
			g := Must(grid.New(strip, grid.Options{Device: device}))
			Check(t, g.AddScan(c.sensor, c.robot, grid.Scan{Ranges: c.ranges}))
			if got := drawn(g); got != c.want {
				t.Errorf("%s: got %s, want %s", c.name, got, c.want)
			}
			g.Close()
		}
	})
}

func TestCloudsMarkOnlyTheHeightBand(t *testing.T) {
	level := grid.Sensor{Height: 1}
	cases := []struct {
		name    string
		sensor  grid.Sensor
		optical bool
		point   [3]float32
		want    string
	}{
		{"in the band", level, false, [3]float32{4, 0, -0.5}, "...?#?????"},
		{"the floor", level, false, [3]float32{4, 0, -1}, "....??????"},
		{"the ceiling", level, false, [3]float32{4, 0, 1.5}, "??????????"},
		{"no depth", grid.Sensor{ClearRange: 3}, false, [3]float32{inf, 0, 0}, "??????????"},
		{"not a number", level, false, [3]float32{4, nan, 0}, "??????????"},
		{"an optical frame", level, true, [3]float32{0, 0.5, 4}, "...?#?????"},
		{"looking down", grid.Sensor{Height: 4, Pitch: math.Atan2(3, 4)}, false, [3]float32{5, 0, 0}, "...?#?????"},
		{"upside down", grid.Sensor{Height: 1, Roll: math.Pi}, false, [3]float32{4, 0, 1.5}, "....??????"},
	}
	Everywhere(t, func(t *testing.T, device *driver.Context) {
		for _, c := range cases {
			g := Must(grid.New(strip, grid.Options{Device: device}))
			cloud := grid.Cloud{Points: [][3]float32{c.point}, Optical: c.optical, MinHeight: 0.1, MaxHeight: 2}
			Check(t, g.AddCloud(c.sensor, grid.Pose{X: 0.5, Y: 0.5}, cloud))
			if got := drawn(g); got != c.want {
				t.Errorf("%s: got %s, want %s", c.name, got, c.want)
			}
			g.Close()
		}
	})
}

func TestEvidenceIsClampedAndFades(t *testing.T) {
	Everywhere(t, func(t *testing.T, device *driver.Context) {
		g := Must(grid.New(strip, grid.Options{Device: device, HalfLife: time.Second}))
		defer g.Close()
		for range 30 {
			Check(t, g.AddScan(grid.Sensor{}, grid.Pose{X: 0.5, Y: 0.5}, grid.Scan{Ranges: []float32{9}}))
		}
		Check(t, g.Decay(time.Second))
		e := grid.DefaultEvidence()
		if got := Must(g.LogOdds()); got[0] != e.Min/2 || got[9] != e.Max/2 || Must(g.Distances(nil))[0] != 9 {
			t.Errorf("after one half-life the log-odds are %v", got)
		}
		Check(t, g.Decay(20*time.Second))
		if got := Must(g.LogOdds()); !slices.Equal(got, make([]float32, 10)) || Must(g.Distances(nil))[0] != inf {
			t.Errorf("after a long time the log-odds are %v", got)
		}
	})
}

func TestEveryDeviceAndOrderOfPointsGivesTheSameBits(t *testing.T) {
	run := func(options grid.Options, reversed bool) []float32 {
		options.HalfLife = 3 * time.Second
		g := Must(grid.New(grid.Geometry{Width: 301, Height: 257, Resolution: 0.05}, options))
		defer g.Close()
		random := rand.New(rand.NewPCG(1, 2))
		for range 20 {
			robot := grid.Pose{X: random.Float64()*20 - 3, Y: random.Float64()*20 - 3, Yaw: random.Float64() * 7}
			scan, cloud := grid.Scan{FirstAngle: -2, AngleStep: 0.01}, grid.Cloud{MaxHeight: 1}
			for range 400 {
				scan.Ranges = append(scan.Ranges, random.Float32()*12)
				cloud.Points = append(cloud.Points, [3]float32{random.Float32() * 5, random.Float32()*4 - 2, random.Float32()*2 - 0.5})
			}
			if reversed {
				slices.Reverse(cloud.Points)
			}
			Check(t, g.AddScan(grid.Sensor{MaxRange: 10, ClearRange: 5}, robot, scan))
			Check(t, g.AddCloud(grid.Sensor{Confidence: 0.6}, robot, cloud))
			Check(t, g.Decay(100*time.Millisecond))
			Check(t, g.Recentre(grid.Point{X: 6 + random.Float64(), Y: 6 + random.Float64()}))
		}
		return Must(g.LogOdds())
	}
	want := run(grid.Options{Threads: 1}, false)
	if slices.Max(want) < 1 || slices.Min(want) > -1 {
		t.Fatal("the scans left no evidence")
	}
	Everywhere(t, func(t *testing.T, device *driver.Context) {
		if !slices.Equal(run(grid.Options{Device: device, Threads: 5}, true), want) {
			t.Error("the log-odds differ from those of one host thread")
		}
	})
}

func TestBadInputIsRefused(t *testing.T) {
	second := func(_ any, err error) error { return err }
	g, closed := Must(grid.New(strip, grid.Options{})), Must(grid.New(strip, grid.Options{}))
	closed.Close()
	for want, err := range map[string]error{
		"each side":       second(grid.New(grid.Geometry{Width: 1 << 20, Height: 1 << 20, Resolution: 1}, grid.Options{})),
		"resolution":      second(grid.New(grid.Geometry{Width: 1, Height: 1}, grid.Options{})),
		"evidence":        second(grid.New(strip, grid.Options{Evidence: grid.Evidence{Hit: 1}})),
		"has 0 cells":     second(grid.FromMap(&grid.Map{Geometry: strip}, grid.Options{})),
		"pose":            g.AddScan(grid.Sensor{}, grid.Pose{X: math.NaN()}, grid.Scan{}),
		"angles":          g.AddScan(grid.Sensor{}, grid.Pose{}, grid.Scan{AngleStep: math.Inf(1)}),
		"confidence":      g.AddScan(grid.Sensor{Confidence: 2}, grid.Pose{}, grid.Scan{}),
		"height band":     g.AddCloud(grid.Sensor{}, grid.Pose{}, grid.Cloud{}),
		"time runs":       g.Decay(-time.Second),
		"cannot centre":   g.Recentre(grid.Point{X: math.NaN()}),
		"0 or more":       second(g.CountInSector(grid.Sector{Radius: -1})),
		"cells of the":    second(g.CountInSector(grid.Sector{Apex: grid.Pose{X: 1e12}})),
		"no radius":       second(g.CostMap(grid.Inflation{Radius: 1e6})),
		"Go form":         second(g.Compile(grid.Function{Results: []grid.Reduction{grid.Sum}})),
		"has 0 results":   second(g.Compile(grid.Function{})),
		"grid is closed":  second(closed.Distances(nil)),
		"the map reaches": second(g.Route(grid.Point{}, grid.Point{X: 99}, 0, 0)),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
