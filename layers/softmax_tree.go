package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

// TreeSoftmax is [softmax] with tree=. Its output is each class's probability given its parent.
type TreeSoftmax struct {
	parents     []int32
	inner       []bool // has children
	temperature float32
	hasLoss     bool
}

func parseTreeSoftmax(b *builder) Layer {
	b.Refuse("spatial", "logit_scale")
	b.Known("groups") // the tree makes the groups
	l := &TreeSoftmax{parents: b.tree(b.in.Len()), temperature: b.FloatIn("temperature", 1, 1e-6, 1e6), hasLoss: !b.Bool("noloss")}
	l.inner = make([]bool, len(l.parents))
	for _, parent := range l.parents {
		if parent >= 0 {
			l.inner[parent] = true
		}
	}
	return l
}

// Forward implements Layer.
func (l *TreeSoftmax) Forward(p *graph.Pass) compute.Tensor {
	in := flattened(p, p.In())
	if in.C != len(l.parents) {
		p.Failf("it has %d inputs, but the tree has %d classes", in.C, len(l.parents))
	}
	out := p.NewDense(compute.Float32, in.Shape)
	p.Emit(&compute.TreeSoftmax{In: in, Out: out, Parents: l.parents, Temperature: l.temperature})
	p.OnBackward(func() {
		if delta, flows := p.Delta(out); flows {
			p.HandDelta(delta, in)
		}
	})
	if l.hasLoss && p.Training {
		truth := truthFor(p, out)
		p.Loss(func(losses compute.Tensor) {
			delta := p.NewDense(compute.Float32, out.Shape)
			p.Emit(&compute.TreeCost{Prediction: out, Truth: truth, Delta: delta, Losses: losses, Parents: l.parents})
			p.HandDelta(delta, out)
		})
	}
	return out
}

// Leaves turns one image's output, in place, into the probabilities of the classes without children.
// The others become 0.
func (l *TreeSoftmax) Leaves(output []float32) {
	for class, parent := range l.parents {
		if parent >= 0 {
			output[class] *= output[parent]
		}
	}
	for class, inner := range l.inner {
		if inner {
			output[class] = 0
		}
	}
}
