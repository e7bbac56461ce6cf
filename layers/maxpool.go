package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(parseMaxpool, "maxpool", "max") }

// pool is the geometry that [maxpool] and [local_avgpool] share.
type pool struct {
	window  compute.Window
	padding int // the total of both sides
}

func parsePool(b *builder) pool {
	size := b.IntIn("size", b.IntIn("stride", 1, 1, maxExtent), 1, maxExtent)
	padding := b.IntIn("padding", size-1, 0, maxExtent)
	w := compute.Window{Height: size, Width: size, PadY: padding / 2, PadX: padding / 2, Dilation: 1}
	w.StrideY, w.StrideX = parseStrides(b)
	return pool{w, padding}
}

func (l pool) output(in compute.Shape) compute.Shape {
	in.H = positions(in.H+l.padding, l.window.Height, l.window.StrideY)
	in.W = positions(in.W+l.padding, l.window.Width, l.window.StrideX)
	return in
}

type maxpool struct {
	pool
	blur *blur
}

func parseMaxpool(b *builder) Layer {
	b.Refuse("maxpool_zero_nonmax")
	if b.Bool("maxpool_depth") {
		return parseDepthPool(b)
	}
	b.Known("out_channels")
	l := &maxpool{pool: parsePool(b)}
	l.blur = parseBlur(b, &l.window, b.in.C)
	return l
}

func (l *maxpool) Forward(p *graph.Pass) compute.Tensor {
	out := p.New(l.output(p.In().Shape))
	p.Apply(&compute.MaxPool{Window: l.window, In: p.In(), Out: out})
	return l.blur.apply(p, out)
}
