package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(func(*builder) Layer { return avgpool{} }, "avgpool", "avg") }

// avgpool takes each channel's mean over the whole image.
type avgpool struct{}

func (avgpool) Forward(p *graph.Pass) compute.Tensor {
	in := p.In()
	out := p.New(compute.Shape{N: in.N, H: 1, W: 1, C: in.C})
	window := compute.Window{Height: in.H, Width: in.W, StrideY: 1, StrideX: 1, Dilation: 1}
	p.Apply(&compute.AveragePool{Window: window, In: in, Out: out})
	return out
}
