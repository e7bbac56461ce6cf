package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

// dropBlock is [dropout] with dropblock=1. As in AlexeyAB's Darknet, it comes to full strength at 85% of max_batches.
type dropBlock struct {
	probability float32
	side, share float32 // in pixels, or else as a share of the input's shorter side
	rampSteps   int
}

func parseDropBlock(b *builder, probability float32) Layer {
	l := dropBlock{
		probability: probability, side: b.FloatIn("dropblock_size_abs", 0, 0, maxExtent), share: b.FloatIn("dropblock_size_rel", 0, 0, 1),
		rampSteps: int(0.85 * float64(b.net.Int("max_batches", 0))),
	}
	if l.side == 0 && l.share == 0 {
		l.side = 7
	}
	return l
}

func (l dropBlock) Forward(p *graph.Pass) compute.Tensor {
	in := p.In()
	if !p.Training || l.probability == 0 {
		return in
	}
	shorter := float32(min(in.H, in.W))
	op := compute.DropBlock{
		In: in, Out: p.New(in.Shape), Probability: l.probability, Side: min(l.side, shorter), RampSteps: l.rampSteps, Layer: p.Layer(),
	}
	if l.side == 0 {
		op.Side = l.share * shorter
	}
	back := op
	p.Emit(&op)
	p.OnBackward(func() {
		if delta, flows := p.Delta(op.Out); flows && p.NeedsDelta(in) {
			back.In = delta
			back.Out, back.Accumulate = p.DeltaInto(in)
			p.Emit(&back)
		}
	})
	return op.Out
}
