package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(parseUpsample, "upsample") }

// upsample repeats pixels. A negative stride sums blocks of them instead.
type upsample struct {
	stride int
	scale  float32
}

func parseUpsample(b *builder) Layer {
	l := upsample{stride: b.IntIn("stride", 2, -maxExtent, maxExtent), scale: b.Float("scale", 1)}
	if l.stride == 0 {
		b.Fail("stride", "stride cannot be 0")
	}
	return l
}

func (l upsample) Forward(p *graph.Pass) compute.Tensor {
	in := p.In()
	if l.stride > 0 {
		out := p.New(compute.Shape{N: in.N, H: in.H * l.stride, W: in.W * l.stride, C: in.C})
		p.Apply(&compute.Upsample{In: in, Out: out, Factor: l.stride, Scale: l.scale})
		return out
	}
	factor := -l.stride
	if in.H%factor != 0 || in.W%factor != 0 {
		p.Failf("stride=%d does not divide its input of %dx%d", l.stride, in.W, in.H)
	}
	out := p.New(compute.Shape{N: in.N, H: in.H / factor, W: in.W / factor, C: in.C})
	p.Apply(&compute.Downsample{In: in, Out: out, Factor: factor, Scale: l.scale})
	return out
}
