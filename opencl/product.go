package opencl

import (
	"fmt"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/opencl/driver"
)

func init() {
	register((*compiler).conv)
	register((*compiler).convBackward)
	register((*compiler).convWeightDelta)
}

// pass is a PASS_KIND of conv_geometry.cl.
type pass int

const (
	forwardPass pass = iota
	backwardPass
	weightsPass
)

func (p pass) String() string { return [...]string{"forward", "backward", "weights"}[p] }

// axis says, for rows or for columns, which source pixels a product's grid reaches and where its
// results go. Tap t of grid position i reads source i*stride + origin + t*spacing and the filter's
// tap firstTap + t*tapStep, and the result goes to i*outStep + outFirst.
type axis struct {
	grid, stride, origin, spacing int
	taps, firstTap, tapStep       int
	outStep, outFirst             int
}

// product is a pass of a convolution as the matrix product that conv_geometry.cl describes.
type product struct {
	pass                  pass
	y, x                  axis
	window                compute.Window
	groups                int
	source, factor, out   compute.Tensor
	residual, scale, bias compute.Tensor
	activation, after     compute.Activation
	accumulate            bool
	moments               *compute.Moments // of out, which the kernel may take as well
	// normalization has out as its OutDelta. The kernel may take its sums as well.
	normalization *compute.NormalizeBackward
	levels        leveling
}

func forwardAxes(w compute.Window, out compute.Shape) (y, x axis) {
	return axis{grid: out.H, stride: w.StrideY, origin: -w.PadY, spacing: w.Dilation, taps: w.Height, tapStep: 1, outStep: 1},
		axis{grid: out.W, stride: w.StrideX, origin: -w.PadX, spacing: w.Dilation, taps: w.Width, tapStep: 1, outStep: 1}
}

// backwardAxis describes the input positions phase, phase+stride and so on. The same few taps reach
// them all, so a strided convolution goes backward as several unstrided ones and multiplies no zeros.
func backwardAxis(phase, size, window, stride, pad, dilation int) axis {
	a := axis{grid: ceilDiv(size-phase, stride), stride: 1, spacing: 1, outStep: stride, outFirst: phase}
	for tap := window - 1; tap >= 0; tap-- {
		offset := phase + pad - tap*dilation
		if offset%stride != 0 {
			continue
		}
		switch a.taps {
		case 0:
			a.origin, a.firstTap = offset/stride, tap
		case 1:
			a.spacing, a.tapStep = offset/stride-a.origin, tap-a.firstTap
		}
		a.taps++
	}
	return a
}

func (c *compiler) conv(op *compute.Conv) {
	p := product{
		pass: forwardPass, window: op.Window, groups: op.Groups, source: op.In, factor: op.Weights, out: op.Out,
		residual: op.Residual, scale: op.Scale, bias: op.Bias, activation: op.Activation, after: op.After,
	}
	p.y, p.x = forwardAxes(op.Window, op.Out.Shape)
	if c.multipliesLevels(op) {
		c.leveledProduct(op, p)
		return
	}
	if next, is := c.following().(*compute.Moments); is && next.In == op.Out && !p.affine() && !p.hasResidual() {
		p.moments = next
	}
	c.product(p)
}

func (c *compiler) convBackward(op *compute.ConvBackward) {
	p := product{
		pass: backwardPass, window: op.Window, groups: op.Groups,
		source: op.OutDelta, factor: op.Weights, out: op.InDelta, accumulate: op.Accumulate,
	}
	if next, is := c.following().(*compute.NormalizeBackward); is && op.StrideY*op.StrideX == 1 && next.OutDelta == op.InDelta {
		p.normalization = next
	}
	for y := range min(op.StrideY, p.out.H) {
		for x := range min(op.StrideX, p.out.W) {
			p.y = backwardAxis(y, p.out.H, op.Height, op.StrideY, op.PadY, op.Dilation)
			p.x = backwardAxis(x, p.out.W, op.Width, op.StrideX, op.PadX, op.Dilation)
			if p.taps() > 0 || !op.Accumulate {
				c.product(p)
			}
		}
	}
}

func (c *compiler) convWeightDelta(op *compute.ConvWeightDelta) {
	p := product{
		pass: weightsPass, window: op.Window, groups: op.Groups,
		source: op.In, factor: op.OutDelta, out: op.WeightDelta, accumulate: op.Accumulate,
	}
	p.y, p.x = forwardAxes(op.Window, op.OutDelta.Shape)
	c.product(p)
}

func (p product) taps() int { return p.y.taps * p.x.taps }

func (p product) rows() int { return p.source.N * p.y.grid * p.x.grid }

// sourceChannels and otherChannels are those of one group, on either side of the weights.
func (p product) sourceChannels() int { return p.source.C / p.groups }

func (p product) otherChannels() int {
	if p.pass == weightsPass {
		return p.factor.C / p.groups
	}
	return p.out.C / p.groups
}

func (p product) affine() bool {
	return p.scale.Present() || p.bias.Present() || p.activation != compute.Linear
}

func (p product) hasResidual() bool { return p.residual.Present() || p.after != compute.Linear }

// isPointwise reports whether each row of the product reads the source's pixel of that number, and no other.
func (p product) isPointwise() bool {
	same := func(a axis, size int) bool { return a.taps == 1 && a.stride == 1 && a.origin == 0 && a.grid == size }
	return p.window.Cells() == 1 && same(p.y, p.source.H) && same(p.x, p.source.W)
}

// scatters reports whether the product writes only some of out's pixels.
func (p product) scatters() bool { return p.y.outStep*p.x.outStep > 1 }

// size returns the matrices' sizes, with each tap's channels padded to a multiple of unit.
func (p product) size(unit int) (m, n, depth int) {
	reach := p.taps() * roundUp(p.sourceChannels(), unit)
	if p.pass == weightsPass {
		return p.otherChannels(), reach, p.rows()
	}
	return p.rows(), p.otherChannels(), reach
}

// aligned reports whether every group of a tensor's pixels starts on a multiple of unit elements.
func (p product) aligned(t compute.Tensor, unit int) bool {
	return (t.Offset|t.Stride)%unit == 0 && (p.groups == 1 || t.C/p.groups%unit == 0)
}

// geometry returns the struct of conv_geometry.cl, for steps of stepDepth.
func (p product) geometry(unit, stepDepth, splits int) []byte {
	var words []uint32
	ints := func(values ...int) {
		for _, value := range values {
			words = append(words, uint32(value))
		}
	}
	divisors := func(values ...int) {
		for _, value := range values {
			words = append(words, divisorWords(value)...)
		}
	}
	m, n, depth := p.size(unit)
	steps := ceilDiv(depth, stepDepth)
	y, x := p.y, p.x
	ints(m, n, depth, steps, ceilDiv(steps, splits))
	divisors(splits)
	ints(p.rows())
	divisors(x.grid, y.grid)
	ints(p.source.H, p.source.W, p.sourceChannels())
	divisors(roundUp(p.sourceChannels(), unit))
	ints(y.stride, x.stride, y.origin, x.origin, y.spacing, x.spacing, p.taps())
	divisors(x.taps)
	ints(p.window.Cells(), y.firstTap*p.window.Width+x.firstTap, y.tapStep*p.window.Width, x.tapStep)
	ints(p.out.Pixels(), p.out.H, p.out.W, y.outStep, x.outStep, y.outFirst, x.outFirst)
	return driver.Bytes(words)
}

// String names all that decides which tiling is fastest. It is the key of tuning results.
func (p product) String() string {
	name := fmt.Sprintf("%v %v %v to %v %v, %dx%d taps, stride %dx%d", p.pass,
		p.source.Shape, p.source.Type, p.out.Shape, p.out.Type, p.y.taps, p.x.taps, p.window.StrideY, p.window.StrideX)
	if p.groups > 1 {
		name += fmt.Sprintf(", %d groups", p.groups)
	}
	if p.moments != nil {
		name += ", moments"
	}
	if p.levels.present {
		name += ", in pairs of levels"
	}
	return name
}
