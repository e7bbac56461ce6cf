package graph

import (
	"fmt"
	"slices"

	"github.com/darknet/darknet/compute"
)

// Layout is a finished pass: its ops in order, and the working memory that they need.
type Layout struct {
	Ops      []compute.Op
	Layers   []int // the layer of each op
	Prepared []compute.Op
	Results  []Result
	Chunks   []int // bytes in each buffer of working memory

	places map[*storage]place
}

// Finish ends the pass. Tensors that are never needed at the same time share memory, in buffers of
// at most chunkLimit bytes unless one tensor is larger.
func (p *Pass) Finish(chunkLimit int) (*Layout, error) {
	if !p.reversing {
		p.merge()
	}
	l := &Layout{Prepared: p.prepared, Results: p.results, places: map[*storage]place{}}
	nodes := p.liveNodes()
	if p.Level != nil {
		nodes = p.leveled(nodes)
	}
	for _, n := range nodes {
		l.Ops, l.Layers = append(l.Ops, n.op), append(l.Layers, n.layer)
	}
	born, dead, err := l.lifetimes(p.Format.Linger)
	if err != nil {
		return nil, err
	}
	memory := arena{limit: chunkLimit}
	for i := range l.Ops {
		for _, s := range born[i] {
			l.places[s] = memory.take(roundUp(s.bytes(), compute.BufferAlign))
		}
		for _, s := range dead[i] {
			memory.give(l.places[s])
		}
	}
	l.Chunks = memory.sizes
	return l, nil
}

// liveNodes leaves out the ops whose outputs nothing reads.
func (p *Pass) liveNodes() []node {
	read := map[*storage]bool{}
	for _, result := range p.results {
		read[owner(result.Tensor)] = true
	}
	var live []node
	for _, n := range slices.Backward(p.nodes) {
		if n.op == nil {
			continue
		}
		needed := false
		n.op.Operands(func(t *compute.Tensor, access compute.Access) {
			s := owner(*t)
			needed = needed || access&compute.Writes != 0 && (read[s] || s.bank != nil)
		})
		if needed {
			n.op.Operands(func(t *compute.Tensor, access compute.Access) {
				read[owner(*t)] = read[owner(*t)] || access&compute.Reads != 0
			})
			live = append(live, n)
		}
	}
	slices.Reverse(live)
	return live
}

// mostLingering is the size in bytes up to which compute.Format.Linger holds. Ops on more take long anyway.
const mostLingering = 16 << 20

func (s *storage) bytes() int { return s.shape.Pixels() * s.stride * s.element.Size() }

// lifetimes lists, for each op, the storages that it is the first to use and those free after it.
// A storage outlives its last use by one op, so that a device may run two neighbours as one. What a
// weight's delta reads outlasts the next such op, so that a device may run it beside the others.
func (l *Layout) lifetimes(linger int) (born, dead [][]*storage, err error) {
	born, dead = make([][]*storage, len(l.Ops)), make([][]*storage, len(l.Ops)+1)
	last := map[*storage]int{}
	for i, op := range l.Ops {
		until := i + 1
		if isWeightDelta(op) {
			until += slices.IndexFunc(l.Ops[i+1:], isWeightDelta) + 1
		}
		op.Operands(func(t *compute.Tensor, access compute.Access) {
			s := owner(*t)
			if s.bank != nil {
				return
			}
			if _, seen := last[s]; !seen {
				born[i] = append(born[i], s)
				if access&compute.Writes == 0 {
					err = fmt.Errorf("layer %d: %T reads a tensor that no op has written", l.Layers[i], op)
				}
			}
			last[s] = max(last[s], until)
			if s.bytes() <= mostLingering {
				last[s] = max(last[s], min(i+linger, len(l.Ops)))
			}
		})
	}
	for _, result := range l.Results {
		last[owner(result.Tensor)] = len(l.Ops)
	}
	for _, s := range slices.Concat(born...) {
		dead[last[s]] = append(dead[last[s]], s)
	}
	return born, dead, err
}

func isWeightDelta(op compute.Op) bool {
	_, is := op.(*compute.ConvWeightDelta)
	return is
}

// LastWrites returns, for each offset into a bank that some op writes to, the last such op.
// Call it before Bind.
func (l *Layout) LastWrites(bank *Bank) map[int]int {
	last := map[int]int{}
	for i, op := range l.Ops {
		op.Operands(func(t *compute.Tensor, access compute.Access) {
			if s := storageOf(*t); s.bank == bank && access&compute.Writes != 0 {
				last[s.offset] = i
			}
		})
	}
	return last
}

// Bind replaces every virtual tensor by a real one, in the chunks or in its bank's buffer.
func (l *Layout) Bind(chunks []compute.Buffer) {
	bind := func(t *compute.Tensor, _ compute.Access) {
		if _, virtual := t.Buffer.(*storage); !virtual {
			return
		}
		home := owner(*t)
		s, offset := outermost(*t)
		if s != storageOf(*t) {
			t.Stride = s.stride
		}
		t.Type = home.element
		if home.bank != nil {
			t.Buffer, t.Offset = home.bank.Buffer, home.offset+offset
		} else {
			at := l.places[home]
			t.Buffer, t.Offset = chunks[at.chunk], at.offset/t.Type.Size()+offset
		}
	}
	for _, op := range slices.Concat(l.Ops, l.Prepared) {
		op.Operands(bind)
	}
	for i := range l.Results {
		bind(&l.Results[i].Tensor, compute.Reads)
	}
	l.places = nil
}
