// Package graph turns the ops that layers emit into a sequence that a device can replay. Layers work
// on virtual tensors; this package merges neighbouring ops, derives the backward pass, and gives
// each tensor its place in memory. It knows no cfg section and no device.
package graph

import (
	"fmt"

	"github.com/darknet/darknet/compute"
)

// Pass collects the ops of one forward pass, and in training of the backward pass too.
// A tensor is not written again once an op has read it.
type Pass struct {
	Training bool
	Format   compute.Format
	// Frames has recurrent layers take the images of inference as the next frames of one sequence.
	Frames bool
	// Level, if set, may give each merged convolution its Levels.
	Level func(*compute.Conv)

	layer    int
	modes    []Mode           // by layer
	input    compute.Tensor   // of the network
	outputs  []compute.Tensor // by layer
	truth    compute.Tensor
	nodes    []node
	prepared []compute.Op
	results  []Result

	parameters *Parameters
	params     map[*Param]*storage

	tableEntries int
	lossCount    int
	losses       compute.Tensor
	reversing    bool
	trial        bool
}

// node is an op, or a place in the backward pass, or both.
type node struct {
	op       compute.Op
	layer    int
	derived  bool // the backward pass follows from the op
	backward func()
}

// Mode says how far a layer takes part in training.
type Mode uint8

// The modes.
const (
	Learning Mode = iota
	Fixed         // passes deltas back, but its parameters stay as they are
	Blocked       // as Fixed, and passes no delta back
	Frozen        // as Blocked, and its batch norm uses the rolling statistics
)

// Result is a tensor that inference hands back.
type Result struct {
	Layer  int
	Tensor compute.Tensor
}

// NoLayer marks the ops that belong to the whole network, such as its input and the update.
const NoLayer = -1

// NewPass starts an empty pass.
func NewPass(training bool, format compute.Format, parameters *Parameters) *Pass {
	format.ChannelAlign = max(format.ChannelAlign, 1)
	return &Pass{Training: training, Format: format, layer: NoLayer, parameters: parameters, params: map[*Param]*storage{}}
}

// NewTrial starts a pass that only finds shapes, and so allocates nothing large.
func NewTrial() *Pass {
	p := NewPass(false, compute.Format{}, &Parameters{})
	p.trial = true
	return p
}

// Start gives the pass the network's input, and in training the truth. Inference may start again, to
// go through the layers with another input.
func (p *Pass) Start(input, truth compute.Tensor) { p.input, p.truth, p.outputs = input, truth, nil }

// AddLayer emits the next layer and returns its output, or the reason that it gave to Failf.
func (p *Pass) AddLayer(mode Mode, forward func(*Pass) compute.Tensor) (out compute.Tensor, err error) {
	p.layer = len(p.outputs)
	p.modes = append(p.modes[:p.layer], mode)
	first := len(p.nodes)
	err = p.Try(func() {
		out = forward(p)
		if mode >= Blocked && p.NeedsDelta(out) {
			// The output may be a view, through which a delta would flow.
			out = p.copied(out, p.New(out.Shape))
			out.Buffer.(*storage).learns = false
			for i := first; i < len(p.nodes); i++ {
				p.nodes[i].derived = false
			}
		}
	})
	p.outputs = append(p.outputs, out)
	p.layer = NoLayer
	return out, err
}

// Failure is a layer's refusal of its input.
type Failure struct {
	Layer int
	Cause error
}

func (f *Failure) Error() string { return f.Cause.Error() }
func (f *Failure) Unwrap() error { return f.Cause }

// Failf abandons the layer, for an input that it cannot take. It does not return.
func (p *Pass) Failf(format string, args ...any) {
	panic(&Failure{Layer: p.layer, Cause: fmt.Errorf(format, args...)})
}

// Try runs code that may call Failf, and returns the *Failure.
func (p *Pass) Try(emit func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Failure:
			err = cause
		default:
			panic(cause)
		}
	}()
	emit()
	return nil
}

// Layer is the number of the layer being emitted.
func (p *Pass) Layer() int { return p.layer }

// In returns the previous layer's output.
func (p *Pass) In() compute.Tensor { return p.From(p.layer - 1) }

// From returns an earlier layer's output; layer -1 is the network's input.
func (p *Pass) From(layer int) compute.Tensor {
	if layer < 0 {
		return p.input
	}
	return p.outputs[layer]
}

// Truth returns compute.Batch.Truth as dense float32, shaped {images, 1, 1, values for each}.
// Only training has it.
func (p *Pass) Truth() compute.Tensor { return p.truth }

// UsesBatchStatistics reports whether the current layer normalises by the batch in hand.
func (p *Pass) UsesBatchStatistics() bool { return p.Training && p.mode(p.layer) != Frozen }

func (p *Pass) mode(layer int) Mode {
	if layer == NoLayer {
		return Learning
	}
	return p.modes[layer]
}

// Apply emits an op whose backward pass follows from it, and which may be merged with its
// neighbours: Conv (with no epilogue; add a Normalize), ConvBackward, Normalize, MaxPool (with no
// Winners), AveragePool, Upsample, Downsample, Copy (with Keep 0 or 1), or a Gather that takes no
// element twice.
func (p *Pass) Apply(op compute.Op) {
	p.Emit(op)
	p.nodes[len(p.nodes)-1].derived = true
}

// Emit adds an op as it is. If a delta flows through it, call OnBackward next.
// An op whose outputs nothing reads is dropped later.
func (p *Pass) Emit(op compute.Op) {
	p.nodes = append(p.nodes, node{op: op, layer: p.layer})
	if !p.Training || p.reversing {
		return
	}
	learns := false
	op.Operands(func(t *compute.Tensor, access compute.Access) {
		learns = learns || access&compute.Reads != 0 && storageOf(*t).learns
	})
	op.Operands(func(t *compute.Tensor, access compute.Access) {
		if s := storageOf(*t); learns && access&compute.Writes != 0 && s.bank == nil {
			s.learns = true
		}
	})
}

// OnBackward has training call backward when the backward pass gets here. It uses Delta, NeedsDelta,
// DeltaInto and Emit. It may read the tensors that ops given to Emit have read or written: others may be merged away.
func (p *Pass) OnBackward(backward func()) {
	if p.Training {
		p.nodes = append(p.nodes, node{layer: p.layer, backward: backward})
	}
}

// Loss is OnBackward for a layer that has a loss. Its ops write each image's loss to the vector
// losses. A step's loss is the mean over such layers and images.
func (p *Pass) Loss(backward func(losses compute.Tensor)) {
	place, images := p.lossCount, p.input.N
	p.lossCount++
	p.OnBackward(func() { backward(p.losses.Channels(place*images, images)) })
}

// Prepare adds an op on parameters alone, which inference runs only after they have changed, and
// training before each pass.
func (p *Pass) Prepare(op compute.Op) { p.prepared = append(p.prepared, op) }

// Return has inference hand back a tensor, as an output of the current layer.
func (p *Pass) Return(t compute.Tensor) { p.ReturnAs(p.layer, t) }

// ReturnAs is Return for any layer.
func (p *Pass) ReturnAs(layer int, t compute.Tensor) {
	if !p.Training {
		if t.Type != compute.Int32 {
			t = p.Float32(t)
		}
		storageOf(t).kept = true
		p.results = append(p.results, Result{layer, t})
	}
}

// TakeResults returns the tensors given to Return so far, and forgets them.
func (p *Pass) TakeResults() []Result {
	results := p.results
	p.results = nil
	return results
}

// Len is the number of places in the pass so far, for Since.
func (p *Pass) Len() int { return len(p.nodes) }

// Since returns the ops that were emitted from a place on.
func (p *Pass) Since(place int) []compute.Op {
	var ops []compute.Op
	for _, n := range p.nodes[place:] {
		if n.op != nil {
			ops = append(ops, n.op)
		}
	}
	return ops
}
