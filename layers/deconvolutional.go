package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(parseDeconvolutional, "deconvolutional", "deconv") }

// deconvolutional is the backward pass of a convolution from its output to its input.
type deconvolutional struct {
	filter  compute.Filter
	weights *graph.Param
	affine
}

func parseDeconvolutional(b *builder) Layer {
	size, stride, padding := b.IntIn("size", 1, 1, maxExtent), b.IntIn("stride", 1, 1, maxExtent), b.IntIn("padding", 0, 0, maxExtent)
	if b.Bool("pad") {
		padding = size / 2
	}
	window := compute.Window{Height: size, Width: size, StrideY: stride, StrideX: stride, PadY: padding, PadX: padding, Dilation: 1}
	l := &deconvolutional{filter: compute.Filter{Window: window, Groups: 1}, affine: affine{activation: b.activation(compute.Logistic)}}
	filters := b.IntIn("filters", 1, 1, maxChannels)
	l.addBias(b, filters)
	if b.Bool("batch_normalize") {
		l.addBatchNorm(b, filters)
	}
	growth := float64(l.widened(b.in.H)) * float64(l.widened(b.in.W)) / float64(b.in.H*b.in.W)
	l.weights = b.param("weights", graph.Weights, compute.Shape{N: b.in.C, H: size, W: size, C: filters}, normal(0.02*growth))
	return l
}

func (l *deconvolutional) widened(size int) int {
	return (size-1)*l.filter.StrideX + l.filter.Width - 2*l.filter.PadX
}

func (l *deconvolutional) Forward(p *graph.Pass) compute.Tensor {
	in, weights := p.In(), p.Param(l.weights)
	out := p.New(compute.Shape{N: in.N, H: l.widened(in.H), W: l.widened(in.W), C: weights.C})
	p.Apply(&compute.ConvBackward{Filter: l.filter, OutDelta: in, Weights: weights, InDelta: out})
	return l.apply(p, out)
}
