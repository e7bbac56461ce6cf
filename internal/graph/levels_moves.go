package graph

import (
	"slices"

	"github.com/darknet/darknet/compute"
)

// move is an op that only picks values, and so can pick their levels instead.
type move struct {
	in, out *compute.Tensor
	from    []int // for each channel of out, that of in, or blank
}

// blank marks a channel that is all 0.
const blank = -1

func moveOf(op compute.Op) *move {
	alike := func(in, out *compute.Tensor, moves bool) *move {
		if !moves {
			return nil
		}
		m := &move{in, out, make([]int, out.C)}
		for c := range m.from {
			m.from[c] = c
		}
		return m
	}
	switch op := op.(type) {
	case *compute.MaxPool:
		return alike(&op.In, &op.Out, !op.Winners.Present())
	case *compute.Copy:
		return alike(&op.In, &op.Out, op.Scale == 1 && op.Keep == 0)
	case *compute.Upsample:
		return alike(&op.In, &op.Out, op.Scale == 1 && !op.Accumulate && op.Out.H <= op.Factor*op.In.H && op.Out.W <= op.Factor*op.In.W)
	case *compute.Fill:
		if op.Value == 0 {
			return &move{new(compute.Tensor), &op.Out, slices.Repeat([]int{blank}, op.Out.C)}
		}
	case *compute.Gather:
		m := &move{&op.In, &op.Out, make([]int, op.Out.C)}
		for i, element := range op.Table {
			from := blank
			if element >= 0 {
				from = int(element) % op.In.C
			}
			if i < op.Out.C {
				m.from[i] = from
			} else if m.from[i%op.Out.C] != from {
				return nil
			}
		}
		if op.Scale == 1 && !op.Accumulate {
			return m
		}
	}
	return nil
}

// spread gives both sides of each move the same levels: those of its input, or where that has none those of
// its output. It returns the moves.
func (b byteCopies) spread(nodes []node) map[compute.Op]*move {
	moves := map[compute.Op]*move{}
	for _, n := range slices.Backward(nodes) {
		if m := moveOf(n.op); m != nil {
			moves[n.op] = m
			b.eachChannel(m, func(in, out *compute.Levels, from, to int) {
				if from != blank && in.Gains[from] == 0 {
					in.Gains[from], in.Zeros[from] = out.Gains[to], out.Zeros[to]
				}
			})
		}
	}
	for _, n := range nodes {
		b.eachChannel(moves[n.op], func(in, out *compute.Levels, from, to int) {
			switch {
			case from != blank && in.Gains[from] > 0:
				out.Gains[to], out.Zeros[to] = in.Gains[from], in.Zeros[from]
			case from == blank && out.Gains[to] == 0:
				out.Gains[to] = 1
			}
		})
	}
	return moves
}

// eachChannel visits a move's channels, and reports whether both its sides can have levels.
func (b byteCopies) eachChannel(m *move, visit func(in, out *compute.Levels, from, to int)) bool {
	if m == nil {
		return false
	}
	_, in := b.view(*m.in)
	_, out := b.view(*m.out)
	if out == nil || in == nil && m.in.Present() {
		return false
	}
	for to, from := range m.from {
		visit(in, out, from, to)
	}
	return true
}

// narrow has a move work on the copies, if their levels agree.
func (b byteCopies) narrow(m *move) {
	agree := true
	if b.eachChannel(m, func(in, out *compute.Levels, from, to int) {
		agree = agree && (from == blank && out.Zeros[to] == 0 || from != blank && in.Gains[from] == out.Gains[to] && in.Zeros[from] == out.Zeros[to])
	}) && agree {
		*m.in, _ = b.view(*m.in)
		*m.out, _ = b.view(*m.out)
	}
}
