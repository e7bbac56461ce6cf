package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(parseLocal, "local") }

// local is a convolution with its own filters and biases at every output pixel.
type local struct {
	window        compute.Window
	in            compute.Shape
	bias, weights *graph.Param
	activation    compute.Activation
}

func parseLocal(b *builder) Layer {
	size, stride, pad := b.IntIn("size", 1, 1, maxExtent), b.IntIn("stride", 1, 1, maxExtent), b.IntIn("pad", 0, 0, maxExtent)
	if pad != 0 && size != 2*pad+1 {
		b.Fail("pad", "pad counts pixels in [local], so pad=%d needs size=%d", pad, 2*pad+1)
	}
	if size > min(b.in.H, b.in.W)+2*pad {
		b.Fail("size", "size=%d is larger than the input of %dx%d", size, b.in.W, b.in.H)
	}
	l := &local{
		window: compute.Window{Height: size, Width: size, StrideY: stride, StrideX: stride, PadY: pad, PadX: pad, Dilation: 1},
		in:     b.in, activation: b.activation(compute.Logistic),
	}
	out := compute.Shape{N: 1, H: positions(b.in.H+2*pad, size, stride), W: positions(b.in.W+2*pad, size, stride), C: b.IntIn("filters", 1, 1, maxChannels)}
	l.bias = b.param("biases", graph.Biases, out, nil)
	filters := compute.Shape{N: out.Len(), H: size, W: size, C: b.in.C}
	l.weights = b.param("weights", graph.Weights, filters, uniform(spread(filters)))
	return l
}

func (l *local) Forward(p *graph.Pass) compute.Tensor {
	in, weights, shape := p.In(), p.Param(l.weights), l.bias.Shape
	if in.H != l.in.H || in.W != l.in.W {
		p.Failf("its weights fit an input of %dx%d alone, not %dx%d", l.in.W, l.in.H, in.W, in.H)
	}
	shape.N = in.N
	out := p.New(shape)
	p.Emit(&compute.Local{Window: l.window, In: in, Weights: weights, Out: out})
	p.OnBackward(func() {
		delta, flows := p.Delta(out)
		if flows && p.NeedsDelta(weights) {
			weightDelta, _ := p.DeltaInto(weights)
			p.Emit(&compute.LocalWeightDelta{Window: l.window, In: in, OutDelta: delta, WeightDelta: weightDelta})
		}
		if flows && p.NeedsDelta(in) {
			op := &compute.LocalBackward{Window: l.window, OutDelta: delta, Weights: weights}
			op.InDelta, op.Accumulate = p.DeltaInto(in)
			p.Emit(op)
		}
	})
	repeat(p, l.bias, out, true)
	return activated(p, out, l.activation)
}
