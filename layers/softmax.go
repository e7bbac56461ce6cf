package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(parseSoftmax, "softmax", "soft") }

type softmax struct {
	groups      int
	temperature float32
	logitScale  float32 // like 1/temperature, but the delta is scaled by it too
	spatial     bool    // over each pixel's channels, not over the whole image
	hasLoss     bool
}

func parseSoftmax(b *builder) Layer {
	if b.Has("tree") {
		return parseTreeSoftmax(b)
	}
	return &softmax{
		groups:      b.IntIn("groups", 1, 1, maxChannels),
		temperature: b.FloatIn("temperature", 1, 1e-6, 1e6),
		logitScale:  b.FloatIn("logit_scale", 1, 1e-6, 1e6),
		spatial:     b.Bool("spatial"),
		hasLoss:     !b.Bool("noloss"),
	}
}

func (l *softmax) Forward(p *graph.Pass) compute.Tensor {
	in, groups := p.In(), l.groups
	if l.spatial {
		in, groups = p.Float32(in), 1
	} else {
		in = flattened(p, in)
	}
	if in.C%groups != 0 {
		p.Failf("groups=%d does not divide its %d inputs", groups, in.C)
	}
	out := p.NewDense(compute.Float32, in.Shape)
	p.Emit(&compute.Softmax{In: in, Out: out, Groups: groups, Temperature: l.temperature / l.logitScale})
	// As in Darknet, the output's delta passes back unchanged. That is right for the cross entropy's.
	p.OnBackward(func() {
		delta, flows := p.Delta(out)
		switch {
		case !flows:
		case l.logitScale == 1:
			p.HandDelta(delta, in)
		default:
			p.AddDelta(delta, in, l.logitScale)
		}
	})
	if l.hasLoss && p.Training {
		prediction := flattened(p, out)
		scored(p, compute.CrossEntropy, prediction, truthFor(p, prediction), 1)
	}
	return out
}
