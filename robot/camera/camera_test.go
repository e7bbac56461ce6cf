package camera_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/drive"
	. "github.com/darknet/darknet/internal/robottest"
	"github.com/darknet/darknet/robot/camera"
	"github.com/darknet/darknet/robot/grid"
	"github.com/darknet/darknet/robot/space"
)

const width, height = 128, 96

var (
	lens  = space.Lens{FocalX: 80, FocalY: 80, CentreX: 63.5, CentreY: 47.5}
	mount = grid.Sensor{Mount: grid.Pose{X: 0.1}, Height: 0.9, Pitch: 0.05}
)

func standing(x, y, side, tall float64) drive.Box {
	return drive.Box{Low: space.Vector{X: x - side/2, Y: y - side/2}, High: space.Vector{X: x + side/2, Y: y + side/2, Z: tall}}
}

// boxOf is what a detector whose edges are off by about a pixel would find.
func boxOf(b drive.Box, robot grid.Pose, random *rand.Rand) compute.Box {
	toCamera := mount.Pose(robot).Compose(space.Transform{Rotation: space.Optical}).Inverse()
	left, top, right, bottom := 9.0, 9.0, -9.0, -9.0
	for i := range 8 {
		side := b.High.Sub(b.Low)
		p := toCamera.Apply(b.Low.Add(space.Vector{X: side.X * float64(i&1), Y: side.Y * float64(i>>1&1), Z: side.Z * float64(i>>2)}))
		x, y := 0.5+p.X/p.Z*lens.FocalX/width, 0.5+p.Y/p.Z*lens.FocalY/height
		left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
	}
	left, right = left+0.005*random.NormFloat64(), right+0.005*random.NormFloat64()
	return compute.Box{X: float32(left+right) / 2, Y: float32(top+bottom) / 2, W: float32(right - left), H: float32(bottom - top)}
}

func TestAMovingRobotFindsAWalkersVelocityAndKeepsThemOutOfItsLayer(t *testing.T) {
	const person, chair, poster = 0, 1, 2
	g := Must(grid.NewLayered(grid.Geometry{Width: 100, Height: 100, Resolution: 0.1, Origin: grid.Point{Y: -5}}, grid.Options{}))
	c := Must(camera.New(camera.Options{
		Sensor: mount, Layer: Must(g.AddLayer(grid.LayerOptions{MinHeight: 0.1, MaxHeight: 2})),
		Memory: 1500 * time.Millisecond, Classes: map[int]camera.Class{person: {Margin: 0.2}, chair: {Still: true}, poster: {Ignore: true}},
	}))
	random, seat, wall := rand.New(rand.NewPCG(1, 1)), standing(6, 2, 0.5, 0.9), standing(18, 0, 20, 3)
	for frame := range 60 {
		seconds := float64(frame) / 10
		robot, walker := grid.Pose{X: 0.4 * min(seconds, 3), Yaw: -0.05 * seconds}, space.Vector{X: 5 - 0.4*seconds, Y: 0.5 - seconds}
		scene := drive.Scene{seat, wall}
		sightings := []camera.Sighting{{ID: 9, Class: chair, Box: boxOf(seat, robot, random)}, {ID: 3, Class: poster, Box: compute.Box{X: 0.5, Y: 0.4, W: 0.1, H: 0.1}}}
		if frame <= 30 {
			scene = append(scene, standing(walker.X, walker.Y, 0.4, 1.7))
			sightings = append(sightings, camera.Sighting{ID: 7, Class: person, Box: boxOf(scene[2], robot, random)})
		}
		objects := Must(c.Update(time.UnixMilli(int64(100*frame)), robot, scene.Depth(mount.Pose(robot), width, height, lens), sightings))
		if remembered := frame <= 45; remembered != (len(objects) == 2) || !remembered && len(objects) != 1 {
			t.Fatalf("frame %d has the objects %+v", frame, objects)
		}
		if seen := objects[0].Seen.UnixMilli(); len(objects) == 2 && seen != int64(100*min(frame, 30)) {
			t.Fatalf("frame %d: the walker was last seen at %d ms", frame, seen)
		}
		// Seen from the side the chair is wider than it is deep, so its circle is too large: it must cover the face that shows, and little more.
		if o := objects[len(objects)-1]; o.Class != chair || o.VelocityX != 0 || o.Radius > 0.45 || math.Hypot(float64(o.X-5.75), float64(o.Y-2)) > float64(o.Radius)+0.05 ||
			math.Hypot(float64(o.X-6), float64(o.Y-2)) > 0.25 {
			t.Fatalf("frame %d: the chair is %+v", frame, o)
		}
		if o := objects[0]; frame >= 8 && frame <= 35 && (math.Hypot(float64(o.X)-walker.X, float64(o.Y)-walker.Y) > 0.25 ||
			math.Hypot(float64(o.VelocityX+0.4), float64(o.VelocityY+1)) > 0.25 || o.Radius < 0.38 || o.Radius > 0.6) {
			t.Fatalf("frame %d: the walker at %v is %+v", frame, walker, o)
		}
		if nearest, _, _ := g.Nearest(grid.Point{X: 4, Y: -1}); nearest.Distance < 3 {
			t.Fatalf("frame %d: the layer has something at %v", frame, nearest.Centre)
		}
	}
	if nearest, _, _ := g.Nearest(grid.Point{X: 5.7, Y: 2}); nearest.Distance > 0.15 {
		t.Errorf("the layer lacks the chair: the nearest is %+v", nearest)
	}
}

func TestALeapIsNoSpeedAndBadBoxesAreNotSeen(t *testing.T) {
	c, random, nan := Must(camera.New(camera.Options{Sensor: mount})), rand.New(rand.NewPCG(1, 1)), float32(math.NaN())
	for frame, x := range []float64{6, 6, 6, 2, 2} {
		scene := drive.Scene{standing(x, 0, 0.4, 1.7)}
		objects := Must(c.Update(time.UnixMilli(int64(100*frame)), grid.Pose{}, scene.Depth(mount.Pose(grid.Pose{}), width, height, lens), []camera.Sighting{
			{ID: 1, Box: boxOf(scene[0], grid.Pose{}, random)}, {ID: 2, Box: compute.Box{X: nan}}, {ID: 3, Box: compute.Box{X: 7, W: 1, H: 1}},
			{ID: 4, Box: compute.Box{X: 0.1, Y: 0.1, W: 0.1, H: 0.1}}, {ID: 5, Box: compute.Box{X: 0.1, Y: 0.9, W: 0.1, H: 0.1}}, // the sky and the floor
		}))
		if o := camera.Obstacles(objects); len(o) != 1 || math.Abs(float64(o[0].X)-x) > 0.15 || math.Abs(float64(o[0].VelocityX)) > 0.5 {
			t.Errorf("frame %d: got %+v", frame, o)
		}
	}
	for want, depth := range map[string]space.Depth{"older": {Width: 1, Height: 1, Metres: []float32{1}, Lens: lens}, "0 pixels": {Width: 1, Height: 1}} {
		if _, err := c.Update(time.UnixMilli(0), grid.Pose{}, depth, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
