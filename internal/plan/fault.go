package plan

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

// NonFiniteError says that training has diverged. The model is then not worth saving.
type NonFiniteError struct {
	Step  int
	Layer int    // the first whose values are NaN or infinite, or -1 if another worker has it
	Type  string // that layer's
}

func (e *NonFiniteError) Error() string {
	where := ""
	if e.Layer >= 0 {
		where = fmt.Sprintf(", first in layer %d [%s]", e.Layer, e.Type)
	}
	return fmt.Sprintf("values turned NaN or infinite in step %d%s: try a lower learning_rate or a longer burn_in", e.Step, where)
}

func (t *Trainer) nonFinite(step, layer int) *NonFiniteError {
	e := &NonFiniteError{Step: step, Layer: layer}
	if layer >= 0 {
		e.Type = t.model.graph.Layers[layer].Type
	}
	return e
}

// diagnose finds the first bad layer of the next step, which has failed once already. The device
// has made no update since, so running it again op by op gives the same values.
func (t *Trainer) diagnose() error {
	step := t.Steps() + 1
	for pass := range t.ownPasses {
		layer, found, err := t.replay(t.place(pass), t.passShape(step))
		if err != nil {
			return errors.Join(t.nonFinite(step, graph.NoLayer), err)
		}
		if found {
			return t.nonFinite(step, layer)
		}
	}
	return t.nonFinite(step, graph.NoLayer)
}

func (t *Trainer) replay(place compute.Step, shape compute.Shape) (layer int, found bool, err error) {
	if err := t.feed.fill(place, shape); err != nil {
		return 0, false, err
	}
	p, err := t.upload(place, shape)
	if err != nil {
		return 0, false, err
	}
	for i, op := range p.Ops {
		if _, last := op.(*compute.Record); last {
			break
		}
		// A bad input is the first layer's to meet.
		if found, err := t.model.writesNonFinite(op, place); found || err != nil {
			return max(p.Layers[i], 0), found, err
		}
	}
	return 0, false, nil
}

// writesNonFinite runs one op and looks at what it wrote to the working memory.
func (m *Model) writesNonFinite(op compute.Op, step compute.Step) (found bool, err error) {
	alone, err := m.newPlan(&graph.Layout{Ops: []compute.Op{op}, Layers: []int{graph.NoLayer}}, nil, nil)
	if err != nil {
		return false, err
	}
	defer alone.release()
	err = errors.Join(alone.run(step, nil), m.device.Wait())
	op.Operands(func(t *compute.Tensor, access compute.Access) {
		working := slices.ContainsFunc(m.chunks, func(chunk *graph.Bank) bool { return chunk.Buffer == t.Buffer })
		if err == nil && !found && working && access&compute.Writes != 0 {
			var values []float32
			values, err = compute.Download(m.device, *t)
			found = slices.ContainsFunc(values, notFinite)
		}
	})
	return found, err
}

func notFinite(value float32) bool { return math.Float32bits(value)&0x7f800000 == 0x7f800000 }
