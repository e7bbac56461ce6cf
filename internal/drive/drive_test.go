package drive

import (
	"bytes"
	"image"
	"image/gif"
	"image/png"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/darknet/darknet/host"
	. "github.com/darknet/darknet/internal/robottest"
	"github.com/darknet/darknet/internal/testfiles"
	opencl "github.com/darknet/darknet/opencl/driver"
	"github.com/darknet/darknet/robot/grid"
	"github.com/darknet/darknet/robot/mppi"
)

// DARKNET_SEEDS=20 gives the full trial. Each seed also trains its own network.
func TestACarLapsSpielbergAndARobotCrossesTheDepot(t *testing.T) {
	seeds, _ := strconv.Atoi(os.Getenv("DARKNET_SEEDS"))
	trainer := Must(host.Open(host.Options{Threads: 1}))
	defer func() { Check(t, trainer.Close()) }()
	for name, c := range map[string]struct {
		Scenario
		metres, seconds float64 // at least, at most
	}{
		"Spielberg": {Scenario{
			Map:  Must(grid.ReadMap(testfiles.Shared(t, "robotics/Spielberg_map.yaml"))),
			Path: Must(Laps(Must(ReadPath(testfiles.Shared(t, "robotics/Spielberg_centerline.csv"))), 1)), Config: mppi.Bicycle(),
		}, 330, 70},
		"depot": {Scenario{
			Map:   Must(grid.ReadMap(testfiles.Shared(t, "robotics/depot.yaml"))),
			Start: grid.Pose{X: 1.5, Y: 13.5}, Goal: grid.Point{X: 25.1, Y: 3}, Config: mppi.DifferentialDrive(),
		}, 26, 45},
	} {
		for _, model := range []string{"built-in", "learned"} {
			t.Run(name+"/"+model, func(t *testing.T) {
				var seconds, clearances []float64
				for seed := range uint64(max(seeds, 1)) {
					s := c.Scenario
					s.FaceRoute, s.Tolerance, s.TimeLimit, s.Config.Seed, s.Config.Threads = true, 0.25, time.Hour, seed+1, 1
					if model == "learned" {
						s.Config.Network = Must(Learn(t.Context(), trainer, s))
					}
					if os.Getenv("DARKNET_SEEDS_DEVICE") == "opencl" {
						s.Grid.Device = Device(t)
					}
					trip := Must(Run(t.Context(), s))
					if trip.Outcome != Arrived || trip.Length < c.metres || trip.Seconds() > c.seconds {
						t.Errorf("seed %d: %s after %.1f s and %.1f m", seed+1, trip.Outcome, trip.Seconds(), trip.Length)
					}
					seconds, clearances = append(seconds, trip.Seconds()), append(clearances, trip.Clearance)
				}
				t.Logf("%d seeds: %.1f to %.1f s, least clearance %.2f m", len(seconds), slices.Min(seconds), slices.Max(seconds), slices.Min(clearances))
			})
		}
	}
}

// surprise has a box across the straight way, which the robot's map lacks.
func surprise(height float64) Scenario {
	s := Scenario{Start: grid.Pose{X: 1, Y: 3}, Goal: grid.Point{X: 9, Y: 3}, Tolerance: 0.25, TimeLimit: time.Minute, Config: mppi.DifferentialDrive()}
	s.Config.Rollouts = 301
	geometry := grid.Geometry{Width: 200, Height: 120, Resolution: 0.05}
	s.Map, s.World = Must(grid.NewMap(geometry, grid.Free)), Must(grid.NewMap(geometry, grid.Free))
	s.World.Fill(grid.Point{X: 6, Y: 3 - height/2}, grid.Point{X: 6.5, Y: 3 + height/2}, grid.Occupied)
	return s
}

func TestTheRobotAvoidsAnObstacleThatOnlyScansReveal(t *testing.T) {
	Everywhere(t, func(t *testing.T, device *opencl.Context) {
		s := surprise(0.5)
		s.Path, s.Grid.Device = []grid.Point{s.Start.Point(), s.Goal}, device // so no new route helps
		if trip := Must(Run(t.Context(), s)); trip.Outcome != Arrived || trip.Clearance < 0.1 {
			t.Errorf("with its laser it %s, %.2f m from the box", trip.Outcome, trip.Clearance)
		}
		s.Blind = true
		if trip := Must(Run(t.Context(), s)); trip.Outcome != Collided {
			t.Errorf("without its laser it %s", trip.Outcome)
		}
	})
}

func TestANewWallMeansANewRouteOrASafeStop(t *testing.T) {
	for height, want := range map[float64]Outcome{3.5: Arrived, 6: Stuck} {
		if trip := Must(Run(t.Context(), surprise(height))); trip.Outcome != want {
			t.Errorf("before a wall of %v m it %s", height, trip.Outcome)
		}
	}
}

func TestATripIsWrittenAsTablePictureAndAnimation(t *testing.T) {
	s := surprise(0.5)
	s.KeepPlans = true
	trip := Must(Run(t.Context(), s))
	var table, picture, animation bytes.Buffer
	Check(t, trip.WriteTable(&table))
	Check(t, trip.WritePicture(&picture))
	Check(t, trip.WriteAnimation(&animation))
	if points := Must(parsePath("table", table.String())); len(points) != len(trip.Moments) || points[len(points)-1].Distance(s.Goal) > 0.25 {
		t.Errorf("the table has %d points and ends at %v", len(points), points[len(points)-1])
	}
	drawn := Must(png.Decode(&picture)).(*image.Paletted)
	if drawn.ColorIndexAt(625, 285) != surpriseInk || bytes.Count(drawn.Pix, []byte{slowestInk + speedInks - 1}) < 1000 {
		t.Error("the picture lacks the box or the trajectory")
	}
	if frames := len(Must(gif.DecodeAll(&animation)).Image); math.Abs(float64(frames)-10*trip.Seconds()) > 2 {
		t.Errorf("%d frames for %v s", frames, trip.Seconds())
	}
}
