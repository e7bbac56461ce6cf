package plan

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

// Convolution is an array of parameters that inference convolves with.
type Convolution struct {
	Layer    int
	Weights  compute.Shape
	Groups   int
	Products int64 // for one image

	param *graph.Param
}

// Leveler makes a model's convolutions multiply in 8 bits, and shows what they read.
type Leveler struct {
	model        *Model
	Convolutions []Convolution // in the order of their first use
	// Everywhere keeps the levels where the device is faster without them. It holds from the next Set on.
	Everywhere bool
	levels     []*compute.Levels
	observer   func(convolution int, input []float32)
}

// Leveler returns the model's one Leveler.
func (m *Model) Leveler() (*Leveler, error) {
	if m.leveler != nil {
		return m.leveler, nil
	}
	key, pass := planKey{purpose: inferring, shape: m.graph.Input}, graph.NewPass(false, compute.Format{}, &m.parameters)
	if err := m.emitInference(pass, key); err != nil {
		return nil, err
	}
	layout, err := pass.Finish(math.MaxInt)
	if err != nil {
		return nil, err
	}
	l, params, places := &Leveler{model: m}, map[compute.Buffer]*graph.Param{}, map[*graph.Param]int{}
	for _, param := range m.graph.Params {
		params[pass.Param(param).Buffer] = param
	}
	for _, op := range layout.Ops {
		conv, is := op.(*compute.Conv)
		if !is || params[conv.Weights.Buffer] == nil {
			continue
		}
		param := params[conv.Weights.Buffer]
		if _, known := places[param]; !known {
			places[param] = len(l.Convolutions)
			l.Convolutions = append(l.Convolutions, Convolution{Layer: param.Layer, Weights: conv.Weights.Shape, Groups: conv.Groups, param: param})
		}
		l.Convolutions[places[param]].Products += int64(conv.Weights.Len()) * int64(conv.Out.Pixels())
	}
	m.leveler = l
	return l, nil
}

// Set gives each convolution its levels, or nil to keep it wide.
func (l *Leveler) Set(levels []*compute.Levels) error {
	if len(levels) != len(l.Convolutions) {
		return fmt.Errorf("there are levels for %d convolutions, and the network has %d", len(levels), len(l.Convolutions))
	}
	l.levels = slices.Clone(levels)
	return l.model.dropPlans()
}

// Observe has inference hand each convolution's input, channels last, to a function. Nil ends that.
func (l *Leveler) Observe(observer func(convolution int, input []float32)) error {
	l.observer = observer
	return l.model.dropPlans()
}

// join has a pass give levels to the convolutions that the device takes with them. It returns a function
// that finds, before the layout is bound, the ops whose inputs are observed, with their convolutions.
func (l *Leveler) join(pass *graph.Pass) (observed func(*graph.Layout) map[int]int) {
	if l == nil {
		return func(*graph.Layout) map[int]int { return nil }
	}
	places := map[compute.Buffer]int{}
	for i, c := range l.Convolutions {
		places[pass.Param(c.param).Buffer] = i
	}
	placeOf := func(conv *compute.Conv) (int, bool) {
		i, known := places[conv.Weights.Buffer]
		return i, known && conv.Weights.Shape == l.Convolutions[i].Weights && conv.Groups == l.Convolutions[i].Groups
	}
	pass.Level = func(conv *compute.Conv) {
		if i, known := placeOf(conv); known && l.levels != nil {
			chooser, chooses := l.model.device.(interface{ PrefersWide(*compute.Conv) bool })
			if conv.Levels = l.levels[i]; !l.model.device.Supports(conv) || chooses && !l.Everywhere && chooser.PrefersWide(conv) {
				conv.Levels = nil
			}
		}
	}
	return func(layout *graph.Layout) map[int]int {
		found := map[int]int{}
		for at, op := range layout.Ops {
			if conv, is := op.(*compute.Conv); is && l.observer != nil {
				if i, known := placeOf(conv); known {
					found[at] = i
				}
			}
		}
		return found
	}
}

func cutsAt(observed map[int]int) []int { return slices.Collect(maps.Keys(observed)) }

// runObserved runs a plan whose stages start at the observed ops.
func (l *Leveler) runObserved(p *plan) error {
	for _, s := range p.stages {
		if i, observed := p.observed[s.first]; observed {
			input, err := compute.Download(l.model.device, p.Ops[s.first].(*compute.Conv).In)
			if err != nil {
				return err
			}
			l.observer(i, input)
		}
		if err := s.Run(compute.Step{}); err != nil {
			return err
		}
	}
	return nil
}
