package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(func(*builder) Layer { return logistic{} }, "logistic") }

// logistic is the logistic function with the binary cross entropy as its loss.
type logistic struct{}

func (logistic) Forward(p *graph.Pass) compute.Tensor {
	in, out := p.In(), p.NewDense(compute.Float32, p.In().Shape)
	p.Emit(&compute.Normalize{In: in, Out: out, Activation: compute.Logistic})
	// The loss's delta is already the one before the function.
	p.OnBackward(func() {
		if delta, flows := p.Delta(out); flows {
			p.AddDelta(delta, in, 1)
		}
	})
	if p.Training {
		prediction := flattened(p, out)
		scored(p, compute.Binary, prediction, truthFor(p, prediction), 1)
	}
	return out
}
