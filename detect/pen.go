package detect

import (
	"image"
	"image/color"
	"image/draw"
	"sync"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/font/gofont/gomedium"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// pen writes text of one size. It keeps each glyph's mask, since video draws the same few on every frame.
type pen struct {
	mutex          sync.Mutex
	face           font.Face
	glyphs         map[rune]glyph
	ascent, height int
}

type glyph struct {
	mask    *image.Alpha // its bounds are relative to the pen's position on the baseline
	advance int
}

var (
	// The font is parsed on first use, so that a program that draws nothing does not pay for it.
	typeface = sync.OnceValues(func() (*opentype.Font, error) { return opentype.Parse(gomedium.TTF) })
	pens     sync.Map // by size
)

func penOfSize(size int) *pen {
	p, ok := pens.Load(size)
	if !ok {
		face := faceOfSize(size)
		metrics := face.Metrics()
		p, _ = pens.LoadOrStore(size, &pen{
			face: face, glyphs: map[rune]glyph{},
			ascent: metrics.Ascent.Ceil(), height: (metrics.Ascent + metrics.Descent).Ceil() + 1,
		})
	}
	return p.(*pen)
}

func faceOfSize(size int) font.Face {
	if parsed, err := typeface(); err == nil {
		options := opentype.FaceOptions{Size: float64(size), DPI: 72, Hinting: font.HintingFull}
		if face, err := opentype.NewFace(parsed, &options); err == nil {
			return face
		}
	}
	return basicfont.Face7x13
}

func (p *pen) glyph(r rune) glyph {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	g, ok := p.glyphs[r]
	if !ok {
		bounds, mask, corner, advance, _ := p.face.Glyph(fixed.Point26_6{}, r)
		g = glyph{image.NewAlpha(bounds), advance.Round()}
		if mask != nil {
			draw.Draw(g.mask, bounds, mask, corner, draw.Src)
		}
		p.glyphs[r] = g
	}
	return g
}

func (p *pen) margin() int { return p.height / 5 }

// measure returns the size of a line of text with its margins.
func (p *pen) measure(text string) image.Point {
	width := 2 * p.margin()
	for _, r := range text {
		width += p.glyph(r).advance
	}
	return image.Pt(width, p.height)
}

func (p *pen) write(canvas *image.RGBA, area image.Rectangle, text string, ink, paper color.RGBA) {
	draw.Draw(canvas, area, image.NewUniform(paper), image.Point{}, draw.Src)
	source := image.NewUniform(ink)
	dot := area.Min.Add(image.Pt(p.margin(), p.ascent))
	for _, r := range text {
		g := p.glyph(r)
		draw.DrawMask(canvas, g.mask.Rect.Add(dot), source, image.Point{}, g.mask, g.mask.Rect.Min, draw.Over)
		dot.X += g.advance
	}
}
