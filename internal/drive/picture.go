package drive

import (
	"image"
	"image/color"
	"image/gif"
	"image/png"
	"io"
	"math"

	"github.com/darknet/darknet/robot/grid"
)

// The palette begins with the three states of a cell.
const (
	surpriseInk = 3 + iota // an obstacle that the map lacked
	routeInk
	planInk
	robotInk
	slowestInk
	speedInks = 16
)

var palette = func() color.Palette {
	p := color.Palette{
		grid.Unknown: color.Gray{Y: 205}, grid.Free: color.White, grid.Occupied: color.Black,
		surpriseInk: color.RGBA{150, 80, 190, 255}, routeInk: color.Gray{Y: 170},
		planInk: color.RGBA{0, 165, 80, 255}, robotInk: color.RGBA{40, 50, 70, 255},
	}
	for i := range speedInks { // from blue to orange
		p = append(p, color.RGBA{uint8(20 + 15*i), 100, uint8(235 - 15*i), 255})
	}
	return p
}()

// canvas shows a rectangle of the world.
type canvas struct {
	*image.Paletted
	corner  grid.Point // top left
	scale   float64    // pixels a metre
	touched image.Rectangle
}

// newCanvas draws the part of the map round the trip, and the route.
func (t *Trip) newCanvas() *canvas {
	const border, side, maxSide = 5, 1000, 4000 // metres, pixels, pixels
	m, truth := t.Scenario.Map, t.Scenario.truth()
	low, high := t.Scenario.Start.Point(), t.Scenario.Start.Point()
	cover := func(p grid.Point) {
		low.X, low.Y, high.X, high.Y = min(low.X, p.X-border), min(low.Y, p.Y-border), max(high.X, p.X+border), max(high.Y, p.Y+border)
	}
	for _, p := range t.Route {
		cover(p)
	}
	for _, moment := range t.Moments {
		cover(poseOf(moment.State).Point())
	}
	low = grid.Point{X: max(low.X, m.Origin.X), Y: max(low.Y, m.Origin.Y)}
	high = grid.Point{X: min(high.X, m.Origin.X+float64(m.Width)*m.Resolution), Y: min(high.Y, m.Origin.Y+float64(m.Height)*m.Resolution)}
	extent := max(high.X-low.X, high.Y-low.Y)
	c := &canvas{corner: grid.Point{X: low.X, Y: high.Y}, scale: min(max(math.Round(side*m.Resolution/extent), 1)/m.Resolution, maxSide/extent)}
	c.Paletted = image.NewPaletted(image.Rect(0, 0, max(int((high.X-low.X)*c.scale), 1), max(int((high.Y-low.Y)*c.scale), 1)), palette)
	for i := range c.Pix {
		p := grid.Point{X: low.X + (float64(i%c.Stride)+0.5)/c.scale, Y: high.Y - (float64(i/c.Stride)+0.5)/c.scale}
		if c.Pix[i] = uint8(truth.At(p)); truth.At(p) == grid.Occupied && m.At(p) != grid.Occupied {
			c.Pix[i] = surpriseInk
		}
	}
	c.line(routeInk, 1, t.Route...)
	return c
}

func (c *canvas) line(ink uint8, width int, points ...grid.Point) {
	for i := 1; i < len(points); i++ {
		a, b := points[i-1], points[i]
		dots := min(math.Ceil(a.Distance(b)*c.scale), 1e5) + 1
		for dot := 0.0; dot < dots; dot++ {
			x, y := int((a.X+(b.X-a.X)*dot/dots-c.corner.X)*c.scale), int((c.corner.Y-a.Y-(b.Y-a.Y)*dot/dots)*c.scale)
			square := image.Rect(x, y, x+width, y+width).Sub(image.Pt(width/2, width/2))
			for j := range width * width {
				c.SetColorIndex(square.Min.X+j%width, square.Min.Y+j/width, ink)
			}
			c.touched = c.touched.Union(square.Intersect(c.Rect))
		}
	}
}

// trail draws the way to moment i in the colour of its speed.
func (t *Trip) trail(c *canvas, i int) {
	s := t.Moments[i].State
	part := min(math.Abs(float64(s.Speed/t.Scenario.Config.Robot.MaxSpeed)), 1)
	c.line(slowestInk+uint8(part*(speedInks-0.5)), 3, poseOf(t.Moments[max(i-1, 0)].State).Point(), poseOf(s).Point())
}

func (t *Trip) robot(c *canvas, i int) {
	pose := poseOf(t.Moments[i].State)
	for _, circle := range t.Scenario.Config.Robot.Footprint {
		centre := pose.Compose(grid.Pose{X: float64(circle.X), Y: float64(circle.Y)})
		outline := []grid.Point{centre.Point()} // its first stroke shows the heading
		for range 25 {
			outline = append(outline, centre.Compose(grid.Pose{X: float64(circle.Radius)}).Point())
			centre.Yaw += math.Pi / 12
		}
		c.line(robotInk, 2, outline...)
	}
}

// WritePicture writes a PNG of the route in grey and the trajectory from blue, slow, to orange, fast.
func (t *Trip) WritePicture(w io.Writer) error {
	c := t.newCanvas()
	for i := range t.Moments {
		t.trail(c, i)
	}
	t.robot(c, 0)
	t.robot(c, len(t.Moments)-1)
	return png.Encode(w, c.Paletted)
}

// WriteAnimation writes a GIF of the trip, with the controller's plan in green. It lasts 30 s at most.
func (t *Trip) WriteAnimation(w io.Writer) error {
	const maxFrames, delay = 300, 10 // hundredths of a second
	c, last := t.newCanvas(), len(t.Moments)-1
	stride := max(int(math.Round(delay/100.0/float64(t.Scenario.Config.TimeStep))), last/maxFrames+1)
	var animation gif.GIF
	stale := c.Rect // a frame holds only what has changed
	scratch := canvas{Paletted: image.NewPaletted(c.Rect, palette), corner: c.corner, scale: c.scale}
	for i, moment := range t.Moments {
		if t.trail(c, i); i%stride != 0 && i != last {
			continue
		}
		copy(scratch.Pix, c.Pix)
		scratch.line(planInk, 2, moment.Plan...)
		t.robot(&scratch, i)
		frame := image.NewPaletted(stale.Union(c.touched).Union(scratch.touched), palette)
		if frame.Rect.Empty() {
			continue
		}
		for y := frame.Rect.Min.Y; y < frame.Rect.Max.Y; y++ {
			copy(frame.Pix[frame.PixOffset(frame.Rect.Min.X, y):][:frame.Stride], scratch.Pix[scratch.PixOffset(frame.Rect.Min.X, y):])
		}
		animation.Image, animation.Delay = append(animation.Image, frame), append(animation.Delay, delay)
		stale, c.touched, scratch.touched = scratch.touched, image.Rectangle{}, image.Rectangle{}
	}
	animation.Delay[len(animation.Delay)-1] = 200
	return gif.EncodeAll(w, &animation)
}
