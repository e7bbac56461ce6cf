package onnx

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

// translator turns the ops of a pass into ONNX nodes. Ops write channels last and in place, into parts
// of wider tensors; ONNX values are channels first and never change. So it remembers which value holds
// which channels of each tensor.
type translator struct {
	builder
	pieces     map[compute.Buffer][]piece
	parameters map[compute.Buffer][]float32
	err        error
}

// piece is a run of a tensor's channels, which a value holds from its channel skip on.
type piece struct {
	first, count int
	value        string
	skip, width  int // width is the value's number of channels
}

func (t *translator) failf(format string, args ...any) {
	t.err = cmp.Or(t.err, fmt.Errorf("layer %d: %s", t.layer, fmt.Sprintf(format, args...)))
}

// within returns the part of a piece between two channels, which may be empty.
func (p piece) within(first, end int) piece {
	first, end = max(first, p.first), min(end, p.first+p.count)
	return piece{first, end - first, p.value, p.skip + first - p.first, p.width}
}

// write makes a value the contents of a tensor, or adds it to them.
func (t *translator) write(to compute.Tensor, value string, accumulate bool) {
	if accumulate {
		value = t.op("Add", t.read(to), value)
	}
	home, first := graph.Home(to)
	if to.H != home.H || to.W != home.W {
		value, to.C = t.reshaped(value, to.Shape, home.Shape), home.C
	}
	pieces := []piece{{first, to.C, value, 0, to.C}}
	for _, p := range t.pieces[home.Buffer] {
		pieces = append(pieces, p.within(0, first), p.within(first+to.C, home.C))
	}
	pieces = slices.DeleteFunc(pieces, func(p piece) bool { return p.count <= 0 })
	slices.SortFunc(pieces, func(a, b piece) int { return a.first - b.first })
	t.pieces[home.Buffer] = pieces
}

// read returns a tensor as a value of four dimensions, channels first.
func (t *translator) read(from compute.Tensor) string {
	if values, constant := t.parameter(from); constant {
		return t.floats(channelsFirst(values, from.Shape), from.N, from.C, from.H, from.W)
	}
	home, first := graph.Home(from)
	if origin := graph.Origin(home); origin.Present() && t.pieces[home.Buffer] == nil {
		t.write(home, t.reshaped(t.read(origin), origin.Shape, home.Shape), false)
	}
	if from.H != home.H || from.W != home.W {
		return t.reshaped(t.read(home), home.Shape, from.Shape)
	}
	var parts []string
	found := 0
	for _, p := range t.pieces[home.Buffer] {
		if p = p.within(first, first+from.C); p.count <= 0 {
			continue
		}
		if p.count < p.width {
			p.value = t.slice(p.value, 1, p.skip, p.count)
		}
		parts, found = append(parts, p.value), found+p.count
	}
	if found != from.C {
		t.failf("it reads a tensor in a way that cannot be exported")
	}
	return t.concat(1, parts...)
}

// reshaped keeps the order of the elements as it is channels last.
func (t *translator) reshaped(value string, from, to compute.Shape) string {
	if from.H*from.W > 1 {
		value = t.transpose(value, 0, 2, 3, 1)
	}
	if to.H*to.W == 1 {
		return t.reshape(value, to.C, 1, 1)
	}
	return t.transpose(t.reshape(value, to.H, to.W, to.C), 0, 3, 1, 2)
}

// parameter returns the elements of a tensor that is known before the network runs, channels last.
func (t *translator) parameter(of compute.Tensor) (values []float32, known bool) {
	all, known := t.parameters[of.Buffer]
	if !known || t.pieces[of.Buffer] != nil {
		return nil, false
	}
	values = make([]float32, 0, of.Len())
	for pixel := range of.Pixels() {
		values = append(values, all[of.Offset+pixel*of.Stride:][:of.C]...)
	}
	return values, true
}

// constant is parameter for a tensor that must be known.
func (t *translator) constant(of compute.Tensor) []float32 {
	values, known := t.parameter(of)
	if !known {
		t.failf("its weights are computed, which cannot be exported")
		return make([]float32, of.Len())
	}
	return values
}

// firstPlace returns where element i of a channels-last tensor lies when channels come first.
func firstPlace(i int, s compute.Shape) int {
	pixels := s.H * s.W
	pixel, channel := i/s.C, i%s.C
	return (pixel/pixels*s.C+channel)*pixels + pixel%pixels
}

func channelsFirst(values []float32, s compute.Shape) []float32 {
	if s.H*s.W == 1 {
		return values
	}
	moved := make([]float32, len(values))
	for i, value := range values {
		moved[firstPlace(i, s)] = value
	}
	return moved
}

// spread repeats a value along every axis on which it has size 1, up to a shape and the batch's size.
func (t *translator) spread(value string, s compute.Shape) string {
	batch := t.once("batch", func() string { return t.slice(t.op("Shape", inputName), 0, 0, 1) })
	return t.op("Expand", value, t.concat(0, batch, t.ints(s.C, s.H, s.W)))
}
