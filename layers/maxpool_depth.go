package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

// depthPool is [maxpool] with maxpool_depth=1: output channel c is the largest of the input channels
// c, c + channels, c + 2*channels and so on.
type depthPool struct{ channels int }

func parseDepthPool(b *builder) Layer {
	b.Refuse("antialiasing")
	b.Known("size", "stride", "stride_x", "stride_y", "padding") // they mean nothing across channels
	l := depthPool{b.IntIn("out_channels", 1, 1, maxChannels)}
	if b.in.C%l.channels != 0 {
		b.Fail("out_channels", "out_channels=%d does not divide the %d input channels", l.channels, b.in.C)
	}
	return l
}

// Forward lays each pixel's channels out as a row of pixels, and pools along that.
func (l depthPool) Forward(p *graph.Pass) compute.Tensor {
	in := p.In()
	rows := p.Reshape(in, compute.Shape{N: in.N, H: in.H * in.W, W: in.C / l.channels, C: l.channels})
	out := p.New(compute.Shape{N: in.N, H: rows.H, W: 1, C: l.channels})
	p.Apply(&compute.MaxPool{Window: compute.Window{Height: 1, Width: rows.W, StrideY: 1, StrideX: 1, Dilation: 1}, In: rows, Out: out})
	return p.Reshape(out, compute.Shape{N: in.N, H: in.H, W: in.W, C: l.channels})
}
