package check

import (
	"math"

	"github.com/darknet/darknet/compute"
)

// Convolution describes the sizes of a convolution. Its methods are Build functions.
type Convolution struct {
	In      compute.Shape
	Filters int
	Window  compute.Window
	Groups  int // 0 means 1
}

func init() {
	uneven := compute.Window{Height: 3, Width: 2, StrideY: 2, StrideX: 1, PadY: 2, PadX: 1, Dilation: 2}
	for name, c := range map[string]Convolution{
		"3x3":       {shape(2, 7, 5, 19), 21, square(3, 1, 1), 1},
		"first":     {shape(2, 9, 8, 3), 16, square(3, 1, 1), 1},
		"1x1":       {shape(3, 5, 3, 40), 10, square(1, 1, 0), 1},
		"stride2":   {shape(2, 7, 8, 16), 24, square(3, 2, 1), 1},
		"groups":    {shape(1, 5, 6, 12), 18, square(3, 1, 1), 3},
		"cardinal":  {shape(2, 5, 4, 128), 128, square(3, 1, 1), 32},
		"depthwise": {shape(2, 6, 5, 20), 20, square(5, 2, 2), 20},
		"dilated":   {shape(1, 7, 6, 5), 7, uneven, 1},
	} {
		register(everyLayout(Case{Name: "conv/" + name, Build: c.Forward})...)
		register(everyLayout(Case{Name: "conv-backward/" + name, Build: c.Backward})...)
		register(everyLayout(Case{Name: "conv-weights/" + name, Build: c.WeightDelta})...)
		register(
			Case{Name: "conv/" + name + "/fused", Inference: true, Build: c.Fused},
			Case{Name: "conv/" + name + "/moments", Build: c.WithMoments},
		)
		if c.Groups == 1 || c.In.C/c.Groups%4 == 0 {
			register(Case{Name: "conv/" + name + "/levels", Inference: true, Build: c.Leveled})
		}
		if name == "first" {
			register(Case{Name: "conv/first/activated", Inference: true, Build: c.Activated})
		}
	}
}

// Out is the shape of the output, with the same padding on both sides.
func (c Convolution) Out() compute.Shape {
	w := c.Window
	return shape(c.In.N,
		(c.In.H+2*w.PadY-(w.Height-1)*w.Dilation-1)/w.StrideY+1,
		(c.In.W+2*w.PadX-(w.Width-1)*w.Dilation-1)/w.StrideX+1, c.Filters)
}

func (c Convolution) filter() compute.Filter {
	return compute.Filter{Window: c.Window, Groups: max(c.Groups, 1)}
}

// weights are scaled so that outputs are near 1.
func (c Convolution) weights(b *Builder) compute.Tensor {
	s := shape(c.Filters, c.Window.Height, c.Window.Width, c.In.C/max(c.Groups, 1))
	reach := float32(3 / math.Sqrt(float64(s.H*s.W*s.C)))
	return b.Parameter(s, Between(-reach, reach))
}

func (c Convolution) conv(b *Builder) *compute.Conv {
	return &compute.Conv{Filter: c.filter(), In: b.Tensor(c.In), Out: b.Tensor(c.Out()), Weights: c.weights(b)}
}

// Forward adds the bare convolution.
func (c Convolution) Forward(b *Builder) { b.Add(c.conv(b)) }

// Activated adds the convolution with a folded batch norm and an activation.
func (c Convolution) Activated(b *Builder) {
	op := c.conv(b)
	op.Scale, op.Bias, op.Activation = b.Vector(c.Filters, Between(0.5, 1.5)), b.Vector(c.Filters), compute.Leaky
	b.Add(op)
}

// Fused adds the convolution with every stage that inference can fold into it.
func (c Convolution) Fused(b *Builder) { b.Add(c.fused(b)) }

func (c Convolution) fused(b *Builder) *compute.Conv {
	op := c.conv(b)
	op.Scale, op.Bias, op.Residual = b.Vector(c.Filters, Between(0.5, 1.5)), b.Vector(c.Filters), b.Tensor(c.Out())
	op.Activation, op.After = compute.Mish, compute.Leaky
	return op
}

// WithMoments adds the convolution and the statistics of its output.
func (c Convolution) WithMoments(b *Builder) {
	op := c.conv(b)
	b.Add(op, moments(b, op.Out))
}

func (c Convolution) backward(b *Builder) *compute.ConvBackward {
	return &compute.ConvBackward{
		Filter: c.filter(), OutDelta: b.Tensor(c.Out()), InDelta: b.Tensor(c.In), Weights: c.weights(b), Accumulate: b.Accumulate,
	}
}

// Backward adds the input's delta.
func (c Convolution) Backward(b *Builder) { b.Add(c.backward(b)) }

// BackwardThroughNorm adds the input's delta, and the backward pass of the batch norm that made the input.
func (c Convolution) BackwardThroughNorm(b *Builder) {
	op := c.backward(b)
	forward := Normalization{In: c.In, Statistics: true, Bias: true, Activation: compute.Leaky}.op(b)
	b.Add(op, &compute.NormalizeBackward{
		Forward: forward, OutDelta: op.InDelta, InDelta: b.Tensor(c.In), ScaleDelta: b.Vector(c.In.C), BiasDelta: b.Vector(c.In.C),
	})
}

// WeightDelta adds the weights' delta.
func (c Convolution) WeightDelta(b *Builder) {
	b.Add(&compute.ConvWeightDelta{Filter: c.filter(), In: b.Tensor(c.In), OutDelta: b.Tensor(c.Out()), WeightDelta: c.weights(b)})
}
