package graph

import "github.com/darknet/darknet/compute"

// derive emits the backward pass of an op that was given to Apply.
func (p *Pass) derive(op compute.Op) {
	switch op := op.(type) {
	case *compute.Conv:
		p.deriveConv(op)
	case *compute.ConvBackward:
		p.deriveDeconv(op)
	case *compute.Normalize:
		p.deriveNormalize(op)
	case *compute.Copy:
		if delta, flows := p.Delta(op.Out); flows {
			p.AddDelta(delta, op.In, op.Scale)
		}
	case *compute.MaxPool:
		p.through(op.In, op.Out, func(from, to compute.Tensor, accumulate bool) compute.Op {
			winner := compute.Uint8
			if op.Cells() > 256 {
				winner = compute.Int32
			}
			op.Winners = p.newStorage(winner, op.Out.Shape, p.Format.ChannelAlign).whole()
			return &compute.MaxPoolBackward{Window: op.Window, OutDelta: from, Winners: op.Winners, InDelta: to, Accumulate: accumulate}
		})
	case *compute.AveragePool:
		p.through(op.In, op.Out, func(from, to compute.Tensor, accumulate bool) compute.Op {
			return &compute.AveragePoolBackward{Window: op.Window, OutDelta: from, InDelta: to, Accumulate: accumulate}
		})
	case *compute.Upsample:
		p.through(op.In, op.Out, func(from, to compute.Tensor, accumulate bool) compute.Op {
			return &compute.Downsample{In: from, Out: to, Factor: op.Factor, Scale: op.Scale, Accumulate: accumulate}
		})
	case *compute.Downsample:
		p.through(op.In, op.Out, func(from, to compute.Tensor, accumulate bool) compute.Op {
			return &compute.Upsample{In: from, Out: to, Factor: op.Factor, Scale: op.Scale, Accumulate: accumulate}
		})
	case *compute.Gather:
		p.through(op.In, op.Out, func(from, to compute.Tensor, accumulate bool) compute.Op {
			table := p.inverse(op.Table, op.In.Len()/op.In.N)
			return &compute.Gather{In: from, Out: to, Table: table, Scale: op.Scale, Accumulate: accumulate}
		})
	default:
		p.Failf("the op %T has no derived backward pass", op)
	}
}

// through emits the one op that carries out's delta to in's, if there is one and it is needed.
func (p *Pass) through(in, out compute.Tensor, op func(from, to compute.Tensor, accumulate bool) compute.Op) {
	if from, flows := p.Delta(out); flows && p.NeedsDelta(in) {
		to, accumulate := p.DeltaInto(in)
		p.Emit(op(from, to, accumulate))
	}
}

func (p *Pass) inverse(table []int32, length int) []int32 {
	return p.NewTable(length, func(inverse []int32) {
		for to, from := range table {
			if from >= 0 {
				if inverse[from] >= 0 {
					p.Failf("it takes an element twice, so it has no derived backward pass")
				}
				inverse[from] = int32(to)
			}
		}
	})
}

// deriveConv ends with ConvBackward, so that the NormalizeBackward of the layer before comes right
// after it and a device can merge the two.
func (p *Pass) deriveConv(op *compute.Conv) {
	if delta, flows := p.Delta(op.Out); flows && p.NeedsDelta(op.Weights) {
		weightDelta, accumulate := p.DeltaInto(op.Weights)
		p.Emit(&compute.ConvWeightDelta{Filter: op.Filter, In: op.In, OutDelta: delta, WeightDelta: weightDelta, Accumulate: accumulate})
	}
	p.through(op.In, op.Out, func(from, to compute.Tensor, accumulate bool) compute.Op {
		return &compute.ConvBackward{Filter: op.Filter, OutDelta: from, Weights: op.Weights, InDelta: to, Accumulate: accumulate}
	})
}

func (p *Pass) deriveDeconv(op *compute.ConvBackward) {
	in, out := op.OutDelta, op.InDelta
	delta, flows := p.Delta(out)
	if flows && p.NeedsDelta(op.Weights) {
		weightDelta, accumulate := p.DeltaInto(op.Weights)
		p.Emit(&compute.ConvWeightDelta{Filter: op.Filter, In: delta, OutDelta: in, WeightDelta: weightDelta, Accumulate: accumulate})
	}
	if flows && p.NeedsDelta(in) {
		share := p.scratchFor(in)
		p.Emit(&compute.Conv{Filter: op.Filter, In: delta, Weights: op.Weights, Out: share})
		p.HandDelta(share, in)
	}
}

func (p *Pass) deriveNormalize(op *compute.Normalize) {
	delta, flows := p.Delta(op.Out)
	if !flows {
		return
	}
	back := &compute.NormalizeBackward{Forward: *op, OutDelta: delta}
	back.Forward.Out = compute.Tensor{}
	if op.After == compute.Linear {
		back.Forward.Residual = compute.Tensor{}
	}
	back.InDelta, back.AccumulateIn = p.deltaIfNeeded(op.In)
	var scaleShared, biasShared bool
	back.ScaleDelta, scaleShared = p.deltaIfNeeded(op.Scale)
	back.BiasDelta, biasShared = p.deltaIfNeeded(op.Bias)
	back.AccumulateParameters = scaleShared || biasShared

	switch unchanged := op.After == compute.Linear && op.Dropout.Probability == 0; {
	case !p.NeedsDelta(op.Residual):
	case unchanged && p.adoptDelta(delta, op.Residual):
	case owner(op.Residual) == owner(op.In):
		// The two deltas may be the same memory, which one op cannot write twice.
		back.ResidualDelta = p.scratchFor(op.Residual)
		defer p.AddDelta(back.ResidualDelta, op.Residual, 1)
	default:
		back.ResidualDelta, back.AccumulateResidual = p.DeltaInto(op.Residual)
	}
	p.Emit(back)
}
