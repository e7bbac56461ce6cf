package plan

import (
	"cmp"
	"slices"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

// Output is the values of one layer for a whole batch.
type Output struct {
	Layer  int
	Shape  compute.Shape
	Values []float32 // channels last
}

// Image returns one image's values.
func (o Output) Image(n int) []float32 {
	size := o.Shape.Len() / o.Shape.N
	return o.Values[n*size : (n+1)*size]
}

// DarknetOrder returns a copy of the values in which each image goes channel by channel.
func (o Output) DarknetOrder() []float32 {
	return Transposed(make([]float32, len(o.Values)), o.Values, o.Shape.H*o.Shape.W, o.Shape.C)
}

// Forward runs a batch of any size, and returns the output of each head, what other layers return,
// and the graph's output, in the layers' order. The next call reuses their memory.
func (m *Model) Forward(input Input) ([]Output, error) { return m.own.Forward(input) }

// Forward is Model.Forward on this lane.
func (l *Lane) Forward(input Input) ([]Output, error) {
	l.turn.Lock()
	defer l.turn.Unlock()
	p, err := l.infer(inferring, input, nil)
	if err != nil {
		return nil, err
	}
	return l.receiveOutputs(p)
}

func (l *Lane) receiveOutputs(p *plan) ([]Output, error) {
	total := 0
	for _, result := range p.Results {
		total += result.Tensor.Span()
	}
	received := floatsOf(l.down.grow(l.model, 4*total))
	rest := received
	for _, result := range p.Results {
		t := result.Tensor
		if err := l.receive(t.Buffer, 4*t.Offset, compute.Bytes(rest[:t.Span()])); err != nil {
			return nil, err
		}
		rest = rest[t.Span():]
	}
	if err := l.wait(); err != nil {
		return nil, err
	}
	l.outputs = slices.Grow(l.outputs[:0], len(p.Results))[:len(p.Results)]
	for i, result := range p.Results {
		t := result.Tensor
		l.outputs[i] = Output{Layer: result.Layer, Shape: t.Shape, Values: appendDense(l.outputs[i].Values[:0], received, t)}
		received = received[t.Span():]
	}
	return l.outputs, nil
}

// appendDense adds a tensor's values without their gaps.
func appendDense(to, span []float32, t compute.Tensor) []float32 {
	if t.IsDense() {
		return append(to, span[:t.Len()]...)
	}
	to = slices.Grow(to, t.Len())
	for pixel := range t.Pixels() {
		to = append(to, span[pixel*t.Stride:][:t.C]...)
	}
	return to
}

// infer queues an input's upload and its plan.
func (l *Lane) infer(purpose purpose, input Input, launches *[]Launch) (*plan, error) {
	m, box := l.model, &l.model.inbox
	shape, form, staged, err := input.examine(m.graph.Input)
	offset, ahead := 0, false
	if err == nil && form > 0 {
		offset, ahead, err = l.placePixels(len(input.Pixels), shape.N)
	}
	if err != nil {
		return nil, err
	}
	key := planKey{purpose: purpose, shape: shape, form: form}
	p := m.cached(key)
	if p == nil {
		box.patches = box.patches[:0] // their bank may be a new one
		if p, err = m.planInference(key); err != nil {
			return nil, err
		}
	}
	if !m.folded {
		if err := m.fold.run(compute.Step{}, nil); err != nil {
			return nil, err
		}
		m.folded = true
	}
	if form > 0 {
		err = cmp.Or(l.sendPatches(input.Patches, offset), l.send(box.pixels.Buffer, offset, input.Pixels, ahead))
	} else {
		box.patches, err = box.patches[:0], l.send(box.batch.Buffer, 0, staged, false)
	}
	if err != nil {
		return nil, err
	}
	m.inferences++
	if len(p.observed) > 0 {
		return p, m.leveler.runObserved(p)
	}
	return p, p.run(compute.Step{}, launches)
}

func (m *Model) planInference(key planKey) (*plan, error) {
	pass := graph.NewPass(false, m.info.Inference, &m.parameters)
	pass.Frames = m.frames
	if err := m.emitInference(pass, key); err != nil {
		return nil, err
	}
	findObserved := m.leveler.join(pass)
	layout, err := pass.Finish(m.chunkLimit())
	if err != nil {
		return nil, err
	}
	observed := findObserved(layout)
	p, err := m.compile(key, layout, []want{{&m.inbox.batch, key.form.bytes(key.shape)}}, cutsAt(observed)...)
	if err != nil {
		return nil, err
	}
	if p.observed = observed; m.fold == nil {
		m.fold, err = m.newPlan(&graph.Layout{Ops: layout.Prepared, Layers: make([]int, len(layout.Prepared))}, nil, nil)
		if err != nil {
			_ = m.dropPlans() // no plan may be found without the fold
		}
	}
	return p, err
}

func (m *Model) emitInference(pass *graph.Pass, key planKey) (err error) {
	g := m.graph
	failure := pass.Try(func() {
		in := key.form.emit(pass, key.shape, &m.inbox.batch, &m.inbox.pixels)
		if g.Views.count() > 1 && !g.IsDetector() {
			err = g.emitViews(pass, in)
			return
		}
		pass.Start(in, compute.Tensor{})
		if err = g.emitLayers(pass, nil); err != nil {
			return
		}
		if g.Layers[g.Output].Head == nil {
			pass.ReturnAs(g.Output, pass.From(g.Output))
		}
		m.emitHeads(pass, key)
	})
	if failure != nil {
		return g.located(failure)
	}
	return err
}
