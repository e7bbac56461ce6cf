package graph

import (
	"slices"

	"github.com/darknet/darknet/compute"
)

// Backward emits the backward pass. It returns the vector of all losses, which is absent if no layer
// has one, and the number of layers that share it.
func (p *Pass) Backward() (losses compute.Tensor, layers int, err error) {
	p.merge()
	p.reversing = true
	err = p.Try(func() {
		if p.lossCount > 0 {
			p.losses = p.NewVector(p.lossCount * p.input.N)
		}
		for _, n := range slices.Backward(p.nodes) {
			p.layer = n.layer
			switch {
			case n.backward != nil:
				n.backward()
			case n.derived:
				p.derive(n.op)
			}
		}
	})
	p.layer = NoLayer
	return p.losses, p.lossCount, err
}

// NeedsDelta reports whether anything would use the delta of a tensor or a parameter array.
func (p *Pass) NeedsDelta(t compute.Tensor) bool {
	blocked := p.reversing && p.mode(p.layer) >= Blocked
	return t.Present() && storageOf(t).learns && !blocked
}

// Delta returns the delta that later layers left for t. If none did, flows is false.
func (p *Pass) Delta(t compute.Tensor) (delta compute.Tensor, flows bool) {
	s, first := outermost(t)
	if !storageOf(t).learns || s.written == nil || !slices.Contains(s.written[first:first+t.C], true) {
		return compute.Tensor{}, false
	}
	p.clearUnwritten(s, first, t.C)
	return s.delta.Channels(first, t.C), true
}

// DeltaInto returns where the next op must put its share of t's delta, and whether it adds to what
// is there. Deltas are never cleared: the first op overwrites. A delta that is not needed goes to
// scratch memory.
func (p *Pass) DeltaInto(t compute.Tensor) (delta compute.Tensor, accumulate bool) {
	if !p.NeedsDelta(t) {
		return p.scratchFor(t), false
	}
	s, first := outermost(t)
	if s.bank != nil {
		accumulate, s.written = s.written != nil, []bool{true}
		t.Buffer = s.delta.Buffer
		return t, accumulate
	}
	if s.written == nil {
		s.delta = (&storage{shape: s.shape, element: s.element, stride: s.stride}).whole()
		s.written = make([]bool, s.shape.C)
	}
	written := s.written[first : first+t.C]
	if accumulate = slices.Contains(written, true); accumulate {
		p.clearUnwritten(s, first, t.C)
	}
	markAll(written)
	return s.delta.Channels(first, t.C), accumulate
}

func (p *Pass) scratchFor(t compute.Tensor) compute.Tensor {
	s := storageOf(t)
	if s.stride == s.shape.C {
		return p.NewDense(s.element, t.Shape)
	}
	return p.newStorage(s.element, t.Shape, p.Format.ChannelAlign).whole()
}

// deltaIfNeeded is DeltaInto for an op's optional output.
func (p *Pass) deltaIfNeeded(t compute.Tensor) (delta compute.Tensor, accumulate bool) {
	if !p.NeedsDelta(t) {
		return compute.Tensor{}, false
	}
	return p.DeltaInto(t)
}

// AddDelta adds scale times a tensor to t's delta.
func (p *Pass) AddDelta(delta, t compute.Tensor, scale float32) {
	if !p.NeedsDelta(t) {
		return
	}
	op := &compute.Copy{In: delta, Scale: scale}
	var accumulate bool
	if op.Out, accumulate = p.DeltaInto(t); accumulate {
		op.Keep = 1
	}
	p.Emit(op)
}

// HandDelta is AddDelta for a delta that nothing will read after the ops emitted so far and the next
// one. So it may become t's delta without a copy.
func (p *Pass) HandDelta(delta, t compute.Tensor) {
	if !p.adoptDelta(delta, t) {
		p.AddDelta(delta, t, 1)
	}
}

func (p *Pass) adoptDelta(delta, t compute.Tensor) bool {
	s := storageOf(t)
	if !p.NeedsDelta(t) || t.Shape != s.shape || s.parent != nil || s.bank != nil || s.written != nil ||
		delta.Type != s.element || s.fixed && delta.Stride != s.stride {
		return false
	}
	s.delta, s.written = delta, make([]bool, t.C)
	markAll(s.written)
	return true
}

// clearUnwritten zeroes those of count channels that no op has written, as where a route's group is
// all that was used of a tensor.
func (p *Pass) clearUnwritten(s *storage, first, count int) {
	for c, end := first, first+count; c < end; c++ {
		start := c
		for ; c < end && !s.written[c]; c++ {
			s.written[c] = true
		}
		if c > start {
			p.Emit(&compute.Fill{Out: s.delta.Channels(start, c-start)})
		}
	}
}

func markAll(written []bool) {
	for i := range written {
		written[i] = true
	}
}
