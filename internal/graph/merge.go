package graph

import "github.com/darknet/darknet/compute"

// merge joins each op with the one that produced its input, where one op can do both and nothing
// else reads what lies between. The joined op takes the later place and the earlier layer's number.
func (p *Pass) merge() {
	uses := map[*storage]int{}
	for _, n := range p.nodes {
		if n.op != nil {
			n.op.Operands(func(t *compute.Tensor, _ compute.Access) { uses[storageOf(*t)]++ })
		}
	}
	producers := map[*storage]*node{}
	for i := range p.nodes {
		n := &p.nodes[i]
		if !n.derived {
			continue
		}
		if next, ok := asNormalize(n.op); ok {
			between := storageOf(next.In)
			first := producers[between]
			if first != nil && uses[between] == 2 && !between.kept && next.In.Shape == between.shape &&
				(p.mode(first.layer) >= Blocked) == (p.mode(n.layer) >= Blocked) && p.extend(first.op, next) {
				*n, *first = *first, node{}
			}
		}
		switch op := n.op.(type) {
		case *compute.Conv:
			producers[storageOf(op.Out)] = n
		case *compute.Normalize:
			producers[storageOf(op.Out)] = n
		}
	}
}

var halving = compute.Window{Height: 2, Width: 2, StrideY: 2, StrideX: 2, Dilation: 1}

// asNormalize returns an op as the later stages of a Normalize.
func asNormalize(op compute.Op) (*compute.Normalize, bool) {
	switch op := op.(type) {
	case *compute.Normalize:
		return op, !op.Mean.Present()
	case *compute.MaxPool:
		halves := op.Window == halving && op.In.H == 2*op.Out.H && op.In.W == 2*op.Out.W
		return &compute.Normalize{In: op.In, Out: op.Out, Pool: true}, halves
	}
	return nil, false
}

// extend adds next's stages to first, if they all come after first's own.
func (p *Pass) extend(first compute.Op, next *compute.Normalize) bool {
	switch first := first.(type) {
	case *compute.Normalize:
		joined, ok := join(*first, next)
		if ok {
			*first = joined
		}
		return ok
	case *compute.Conv:
		// Training needs the bare convolution's output for the backward pass.
		epilogue := compute.Normalize{Scale: first.Scale, Bias: first.Bias, Activation: first.Activation, Residual: first.Residual, After: first.After}
		joined, ok := join(epilogue, next)
		if !ok || p.Training || next.Pool {
			return false
		}
		first.Scale, first.Bias, first.Activation = joined.Scale, joined.Bias, joined.Activation
		first.Residual, first.After, first.Out = joined.Residual, joined.After, joined.Out
		return true
	}
	return false
}

func join(first compute.Normalize, next *compute.Normalize) (compute.Normalize, bool) {
	_, last := stages(&first)
	if start, _ := stages(next); start <= last || first.Residual.Present() && next.Pool {
		return first, false
	}
	if next.Scale.Present() || next.Bias.Present() {
		first.Scale, first.Bias = next.Scale, next.Bias
	}
	if next.Activation != compute.Linear {
		first.Activation = next.Activation
	}
	if next.Residual.Present() {
		first.Residual = next.Residual
	}
	if next.After != compute.Linear {
		first.After = next.After
	}
	if next.Dropout.Probability > 0 {
		first.Dropout = next.Dropout
	}
	first.Pool, first.Out = first.Pool || next.Pool, next.Out
	return first, true
}

// stages returns the numbers of the first and the last stage that an op uses.
func stages(op *compute.Normalize) (first, last int) {
	used := [...]bool{
		op.Mean.Present() || op.Scale.Present() || op.Bias.Present(),
		op.Activation != compute.Linear,
		op.Residual.Present(),
		op.After != compute.Linear,
		op.Pool,
		op.Dropout.Probability > 0,
	}
	first, last = len(used), -1
	for stage, inUse := range used {
		if inUse {
			first, last = min(first, stage), stage
		}
	}
	return first, last
}
