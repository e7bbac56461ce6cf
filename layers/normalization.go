package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(parseNormalization, "normalization", "lrn") }

// normalization is AlexNet's local response normalisation.
type normalization struct{ response compute.Response }

func parseNormalization(b *builder) Layer {
	return normalization{compute.Response{
		Size: b.IntIn("size", 5, 1, maxExtent), Alpha: b.Float("alpha", 0.0001), Beta: b.Float("beta", 0.75), Kappa: b.Float("kappa", 1),
	}}
}

func (l normalization) Forward(p *graph.Pass) compute.Tensor {
	in, out := p.In(), p.New(p.In().Shape)
	p.Emit(&compute.ResponseNorm{Response: l.response, In: in, Out: out})
	p.OnBackward(func() {
		if delta, flows := p.Delta(out); flows && p.NeedsDelta(in) {
			op := &compute.ResponseNormBackward{Response: l.response, In: in, OutDelta: delta}
			op.InDelta, op.Accumulate = p.DeltaInto(in)
			p.Emit(op)
		}
	})
	return out
}
