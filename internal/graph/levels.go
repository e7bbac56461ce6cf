package graph

import (
	"slices"

	"github.com/darknet/darknet/compute"
)

// byteCopy is the copy of a storage in 8 bits.
type byteCopy struct {
	*storage
	compute.Levels // by channel; a gain of 0 marks one that has none
}

// byteCopies is keyed by the widest routes.
type byteCopies struct {
	of    map[*storage]*byteCopy
	align int
}

// leveled gives the convolutions their levels. Where the format asks for it, they then read their inputs and
// residuals from copies in 8 bits, so that most wide tensors are never stored.
func (p *Pass) leveled(nodes []node) []node {
	copies := byteCopies{map[*storage]*byteCopy{}, 2 * p.Format.ChannelAlign}
	var convolutions []*compute.Conv
	for _, n := range nodes {
		if conv, is := n.op.(*compute.Conv); is {
			if p.Level(conv); conv.Levels != nil && p.Format.Quantizes {
				convolutions = append(convolutions, conv)
				copies.admit(conv.In, conv.Levels)
			}
		}
	}
	if len(convolutions) == 0 {
		return nodes
	}
	moves := copies.spread(nodes)
	for _, conv := range convolutions {
		if in, levels := copies.view(conv.In); levels != nil {
			conv.In, conv.Levels = in, levels
		}
		if residual, levels := copies.view(conv.Residual); levels != nil && !slices.Contains(levels.Gains, 0) {
			conv.Residual, conv.ResidualLevels = residual, levels
		}
	}
	return copies.written(nodes, moves, p.results)
}

// admit notes that a convolution reads a tensor. Where two give a channel other levels, the wider range holds.
func (b byteCopies) admit(t compute.Tensor, wanted *compute.Levels) {
	if _, levels := b.view(t); levels != nil {
		for c, gain := range wanted.Gains[:min(len(wanted.Gains), t.C)] {
			if levels.Gains[c] == 0 || gain < levels.Gains[c] {
				levels.Gains[c], levels.Zeros[c] = gain, wanted.Zeros[c]
			}
		}
	}
}

// view returns a tensor's place in its storage's copy and its levels there, which are nil if it can have no copy.
func (b byteCopies) view(t compute.Tensor) (compute.Tensor, *compute.Levels) {
	if !t.Present() {
		return t, nil
	}
	home, first := outermost(t)
	if home.base != nil || home.bank != nil || home.element == compute.Uint8 || first+t.C > home.shape.C {
		return t, nil // it is written under another shape, or not by this pass
	}
	if channels := home.shape.C; b.of[home] == nil {
		b.of[home] = &byteCopy{
			&storage{shape: home.shape, element: compute.Uint8, stride: roundUp(channels, b.align)},
			compute.Levels{Gains: make([]float32, channels), Zeros: make([]float32, channels)},
		}
	}
	l := b.of[home]
	view := l.whole().Channels(first, t.C)
	view.Shape = t.Shape
	return view, &compute.Levels{Gains: l.Gains[first:][:t.C], Zeros: l.Zeros[first:][:t.C]}
}

// written returns the nodes such that every copy that is read is written: by a move, or else by a Quantize.
func (b byteCopies) written(nodes []node, moves map[compute.Op]*move, results []Result) []node {
	later := map[*storage][]compute.Tensor{} // what is still to be read, by owner
	note := func(t compute.Tensor) { later[owner(t)] = append(later[owner(t)], t) }
	isRead := func(t compute.Tensor) bool {
		return slices.ContainsFunc(later[owner(t)], func(read compute.Tensor) bool { return overlap(read, t) })
	}
	for _, result := range results {
		note(result.Tensor)
	}
	var all []node
	for _, n := range slices.Backward(nodes) {
		if m := moves[n.op]; m != nil && !isRead(*m.out) {
			b.narrow(m)
		}
		n.op.Operands(func(t *compute.Tensor, access compute.Access) {
			if out, levels := b.view(*t); access&compute.Writes != 0 && levels != nil && isRead(out) {
				all = append(all, node{op: &compute.Quantize{In: *t, Out: out, Levels: *levels, Last: !isRead(*t)}, layer: n.layer})
			}
		})
		n.op.Operands(func(t *compute.Tensor, access compute.Access) {
			if access&compute.Reads != 0 {
				note(*t)
			}
		})
		all = append(all, n)
	}
	slices.Reverse(all)
	return all
}

// overlap reports whether two tensors of one owner may share memory.
func overlap(a, b compute.Tensor) bool {
	homeA, firstA := outermost(a)
	homeB, firstB := outermost(b)
	return homeA != homeB || firstA < firstB+b.C && firstB < firstA+a.C
}
