package curve

import (
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"slices"
	"strconv"
)

// Chart shows loss against step: for each curve its smoothed line over the spread of its single steps.
type Chart struct {
	Title, Subtitle string
	Curves          []Curve
	Reference       Curve // drawn dashed; may be empty
	// Steps is where the axis ends, if that is past the curves' last step.
	Steps int
	// Scores are drawn against a second axis, and ScoreName says what they are, such as "mAP@0.5".
	Scores    []Score
	ScoreName string
}

// Score is an accuracy, from 0 to 1, measured at a step.
type Score struct {
	Step  int
	Value float64
}

const chartWidth, chartHeight = 1200, 675

var (
	ink      = color.NRGBA{0x1f, 0x29, 0x37, 0xff}
	muted    = color.NRGBA{0x6b, 0x72, 0x80, 0xff}
	gridLine = color.NRGBA{0xe5, 0xe7, 0xeb, 0xff}
	// The colours are from Okabe and Ito's palette, which the colour-blind can tell apart.
	scoreColour = color.NRGBA{0xd5, 0x5e, 0x00, 0xff}
	palette     = []color.NRGBA{{0x00, 0x72, 0xb2, 0xff}, {0xe6, 0x9f, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff}, {0x56, 0xb4, 0xe9, 0xff}}
)

// WritePNG draws the chart, 1200 by 675 pixels.
func (c Chart) WritePNG(w io.Writer) error {
	picture, err := c.draw()
	if err != nil {
		return err
	}
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, picture)
}

func (c Chart) draw() (*image.RGBA, error) {
	page, err := newCanvas(chartWidth, chartHeight)
	if err != nil {
		return nil, err
	}
	frame := image.Rect(84, 136, chartWidth-44, chartHeight-72)
	if len(c.Scores) > 0 {
		frame.Max.X -= 36
	}
	p := newPlot(frame, append(slices.Clone(c.Curves), c.Reference), c.Steps)
	page.text(c.Title, 32, 48, large, ink, 0)
	page.text(c.Subtitle, 32, 76, small, muted, 0)
	p.drawAxes(page)

	legendX := frame.Min.X
	legend := func(name string, colour color.NRGBA, dashed bool) {
		page.line([]point{{float32(legendX), 109}, {float32(legendX) + 30, 109}}, 3, colour, dashed)
		legendX += 38 + page.text(name, legendX+38, 115, small, ink, 0) + 28
	}
	for i, curve := range c.Curves {
		colour := palette[i%len(palette)]
		colour.A = 0x30
		p.drawSpread(page, curve, colour)
	}
	for i, curve := range c.Curves {
		colour := palette[i%len(palette)]
		page.line(p.smoothed(curve), 3, colour, false)
		legend(curve.Name, colour, false)
	}
	if len(c.Reference.Entries) > 0 {
		page.line(p.smoothed(c.Reference), 2, ink, true)
		legend(c.Reference.Name, ink, true)
	}
	if len(c.Scores) > 0 {
		p.drawScores(page, c.Scores)
		legend(fmt.Sprintf("%s (last %.1f%%)", c.ScoreName, 100*c.Scores[len(c.Scores)-1].Value), scoreColour, false)
	}
	return page.RGBA, nil
}

// plot maps steps and losses into a frame.
type plot struct {
	frame       image.Rectangle
	first, last float64 // steps
	low, high   float64 // losses, or their logarithms
	logarithmic bool
	ticks       []float64
}

func finite(x float64) bool { return math.Abs(x) < math.MaxFloat32 }

func newPlot(frame image.Rectangle, curves []Curve, steps int) plot {
	p := plot{frame: frame, first: math.Inf(1), last: float64(steps)}
	least, most := math.Inf(1), 1e-9
	for _, c := range curves {
		for _, e := range c.Entries {
			p.first, p.last = min(p.first, float64(e.Step)), max(p.last, float64(e.Step))
			if finite(e.Loss) && e.Loss > 0 {
				least, most = min(least, max(e.Loss, 1e-6)), max(most, e.Loss)
			}
		}
	}
	if p.first <= p.last/10 || math.IsInf(p.first, 1) {
		p.first = 0
	}
	p.last = max(p.last, p.first+1)
	if math.IsInf(least, 1) {
		least, most = 1, 1
	}
	// A detector starts a hundred times higher than it ends, and would look flat on an even scale.
	if p.logarithmic = most > 30*least; !p.logarithmic {
		gap := roundGap(most / 6)
		for i := 0.0; (i-1)*gap < most; i++ {
			p.ticks, p.high = append(p.ticks, i*gap), i*gap
		}
		return p
	}
	p.low, p.high = math.Log10(least)-0.05, math.Log10(most)+0.05
	multiples, stride := []float64{1, 2, 5}, math.Ceil((p.high-p.low)/10)
	if p.high-p.low > 4 {
		multiples = multiples[:1]
	}
	for power := math.Floor(p.low); power < p.high; power += stride {
		for _, multiple := range multiples {
			if at := power + math.Log10(multiple); at >= p.low && at <= p.high {
				p.ticks = append(p.ticks, multiple*math.Pow(10, power))
			}
		}
	}
	return p
}

// roundGap returns the least 1, 2 or 5 times a power of ten that reaches a size.
func roundGap(size float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(size)))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*power >= size {
			return multiple * power
		}
	}
	return 10 * power
}

func (p plot) x(step float64) float32 {
	return float32(p.frame.Min.X) + float32(min(max((step-p.first)/(p.last-p.first), 0), 1))*float32(p.frame.Dx())
}

func (p plot) y(loss float64) float32 {
	if p.logarithmic {
		loss = math.Log10(max(loss, 1e-30))
	}
	return p.height((loss - p.low) / (p.high - p.low))
}

func (p plot) height(share float64) float32 {
	return float32(p.frame.Max.Y) - float32(min(max(share, 0), 1))*float32(p.frame.Dy())
}

func (p plot) drawAxes(page *canvas) {
	f := p.frame
	for _, loss := range p.ticks {
		y := int(p.y(loss))
		page.fill(image.Rect(f.Min.X, y, f.Max.X, y+1), gridLine)
		page.text(strconv.FormatFloat(loss, 'g', 5, 64), f.Min.X-12, y+6, small, muted, 1)
	}
	gap := max(roundGap((p.last-p.first)/10), 1)
	for step := math.Ceil(p.first/gap) * gap; step <= p.last; step += gap {
		x := int(p.x(step))
		page.fill(image.Rect(x, f.Max.Y, x+1, f.Max.Y+6), muted)
		page.text(strconv.Itoa(int(step)), x, f.Max.Y+28, small, muted, 0.5)
	}
	page.fill(image.Rect(f.Min.X, f.Max.Y, f.Max.X+1, f.Max.Y+1), muted)
	page.text("step", (f.Min.X+f.Max.X)/2, f.Max.Y+56, small, ink, 0.5)
	page.text("loss", f.Min.X-12, 115, small, ink, 1.25)
}

// drawSpread shades, in each column of pixels, the range that the loss goes through.
func (p plot) drawSpread(page *canvas, c Curve, colour color.NRGBA) {
	tops, bottoms := slices.Repeat([]float32{chartHeight}, chartWidth), make([]float32, chartWidth)
	var before point
	for _, e := range c.Entries {
		if !finite(e.Loss) {
			continue
		}
		here := point{p.x(float64(e.Step)), p.y(e.Loss)}
		if before == (point{}) {
			before = here
		}
		for x, y := int(before.x), before.y; x <= int(here.x); x++ {
			next := here.y
			if x < int(here.x) {
				next = before.y + (here.y-before.y)*(float32(x+1)-before.x)/(here.x-before.x)
			}
			tops[x], bottoms[x], y = min(tops[x], y, next), max(bottoms[x], y, next), next
		}
		before = here
	}
	for x := range tops {
		if tops[x] <= bottoms[x] {
			page.fill(image.Rect(x, int(tops[x])-1, x+1, int(bottoms[x])+1), colour)
		}
	}
}

// smoothed returns the mean over a centred window, which narrows at the start so that it neither
// lags nor hides the first fall. Steps without a finite loss are left out.
func (p plot) smoothed(c Curve) (line []point) {
	steps, sums := []int{}, []float64{0}
	for _, e := range c.Entries {
		if finite(e.Loss) {
			steps, sums = append(steps, e.Step), append(sums, sums[len(sums)-1]+e.Loss)
		}
	}
	widest := int((p.last - p.first) / 100)
	for i, step := range steps {
		x := p.x(float64(step))
		if len(line) == 0 || x >= line[len(line)-1].x+2 || i == len(steps)-1 {
			reach := min(widest, i/3)
			from, to := i-reach, min(i+reach+1, len(steps))
			line = append(line, point{x, p.y((sums[to] - sums[from]) / float64(to-from))})
		}
	}
	return line
}

func (p plot) drawScores(page *canvas, scores []Score) {
	for percent := 0; percent <= 100; percent += 20 {
		page.text(strconv.Itoa(percent)+"%", p.frame.Max.X+12, int(p.height(float64(percent)/100))+6, small, scoreColour, 0)
	}
	var line []point
	for _, score := range scores {
		if finite(score.Value) {
			line = append(line, point{p.x(float64(score.Step)), p.height(score.Value)})
		}
	}
	page.line(line, 2, scoreColour, false)
	page.dots(line, 4.5, scoreColour)
}
