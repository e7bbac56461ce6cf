package curve

import (
	"image"
	"image/color"
	"image/draw"
	"math"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/gomedium"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
	"golang.org/x/image/vector"
)

// canvas draws the few things that a chart has. A plotting library would parse its fonts at the
// start of every process, chart or no chart.
type canvas struct {
	*image.RGBA
	faces   [2]font.Face
	outline *vector.Rasterizer
}

type point struct{ x, y float32 }

// The sizes of text.
const (
	small = iota
	large
)

func newCanvas(width, height int) (*canvas, error) {
	c := &canvas{RGBA: image.NewRGBA(image.Rect(0, 0, width, height)), outline: vector.NewRasterizer(width, height)}
	draw.Draw(c.RGBA, c.Rect, image.White, image.Point{}, draw.Src)
	letters, err := opentype.Parse(gomedium.TTF)
	for i, pixels := range []float64{small: 17, large: 26} {
		if err == nil {
			c.faces[i], err = opentype.NewFace(letters, &opentype.FaceOptions{Size: pixels, DPI: 72})
		}
	}
	return c, err
}

func (c *canvas) fill(r image.Rectangle, colour color.NRGBA) {
	draw.Draw(c.RGBA, r, image.NewUniform(colour), image.Point{}, draw.Over)
}

// text writes on a baseline, with the share anchor of its width left of x, and returns the width.
func (c *canvas) text(s string, x, y, size int, colour color.NRGBA, anchor float32) int {
	pen := font.Drawer{Dst: c.RGBA, Src: image.NewUniform(colour), Face: c.faces[size]}
	width := pen.MeasureString(s).Ceil()
	pen.Dot = fixed.P(x-int(anchor*float32(width)), y)
	pen.DrawString(s)
	return width
}

func (c *canvas) line(points []point, width float32, colour color.NRGBA, dashed bool) {
	const dash, period, piece = 7, 11, 1
	var travelled float32
	for i := 1; i < len(points); i++ {
		from, to := points[i-1], points[i]
		length := float32(math.Hypot(float64(to.x-from.x), float64(to.y-from.y)))
		along := point{(to.x - from.x) / length, (to.y - from.y) / length}
		side := point{-along.y * width / 2, along.x * width / 2}
		for start, end := float32(0), length; start < length; start = end {
			if dashed {
				end = min(start+piece, length)
			}
			if !dashed || int(travelled+start)%period < dash {
				a, b := point{from.x + along.x*start, from.y + along.y*start}, point{from.x + along.x*end, from.y + along.y*end}
				c.polygon(point{a.x - side.x, a.y - side.y}, point{b.x - side.x, b.y - side.y}, point{b.x + side.x, b.y + side.y}, point{a.x + side.x, a.y + side.y})
			}
		}
		travelled += length
	}
	if dashed {
		points = nil
	}
	c.dots(points, width/2, colour) // round the joints
}

// dots paints a disc on each point, together with any outline that is waiting.
func (c *canvas) dots(points []point, radius float32, colour color.NRGBA) {
	var corners [12]point
	for _, p := range points {
		for i := range corners {
			sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(corners)))
			corners[i] = point{p.x + radius*float32(cos), p.y + radius*float32(sin)}
		}
		c.polygon(corners[:]...)
	}
	c.outline.Draw(c.RGBA, c.Rect, image.NewUniform(colour), image.Point{})
	c.outline.Reset(c.Rect.Dx(), c.Rect.Dy())
}

// polygon adds to the outline. All must run clockwise, or they would cancel where they overlap.
func (c *canvas) polygon(corners ...point) {
	c.outline.MoveTo(corners[0].x, corners[0].y)
	for _, p := range corners[1:] {
		c.outline.LineTo(p.x, p.y)
	}
	c.outline.ClosePath()
}
