package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

// multiply emits a Multiply of two activations, and its backward pass.
func multiply(p *graph.Pass, in, factor, out compute.Tensor, accumulate bool) {
	p.Emit(&compute.Multiply{In: in, Factor: factor, Out: out, Accumulate: accumulate})
	p.OnBackward(func() {
		delta, flows := p.Delta(out)
		if flows && p.NeedsDelta(factor) {
			op := &compute.FactorDelta{In: in, OutDelta: delta}
			op.Delta, op.Accumulate = p.DeltaInto(factor)
			p.Emit(op)
		}
		if flows && p.NeedsDelta(in) {
			op := &compute.Multiply{In: delta, Factor: factor}
			op.Out, op.Accumulate = p.DeltaInto(in)
			p.Emit(op)
		}
	})
}

// repeat sets each image of out to an array of parameters, or adds the array to it.
func repeat(p *graph.Pass, param *graph.Param, out compute.Tensor, accumulate bool) {
	values := p.Param(param)
	p.Emit(&compute.Multiply{Factor: values, Out: out, Accumulate: accumulate})
	p.OnBackward(func() {
		if delta, flows := p.Delta(out); flows && p.NeedsDelta(values) {
			op := &compute.FactorDelta{OutDelta: delta, Parameter: true}
			op.Delta, op.Accumulate = p.DeltaInto(values)
			p.Emit(op)
		}
	})
}
