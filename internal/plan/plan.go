package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

// purpose is what a plan is for.
type purpose uint8

const (
	inferring purpose = iota
	detecting
	sampling // of a layer's input, for its calibration
	training
	updating
	averagingInto
	averagingFrom
)

// planKey holds all that two plans of one model can differ in.
type planKey struct {
	purpose purpose
	shape   compute.Shape
	form    inputForm
	phase   int // see Recipe.Phase
}

// maxInferencePlans bounds the memory of a program that meets ever new shapes.
const maxInferencePlans = 16

// plan is a pass that is ready to replay.
type plan struct {
	*graph.Layout
	stages   []stage
	buckets  []bucket    // of a training pass among several workers
	observed map[int]int // see Leveler.join
	lastUse  uint64
}

// stage is a run of ops on one device.
type stage struct {
	compute.Program
	first, end int
}

// cached returns the plan for a key, or nil.
func (m *Model) cached(key planKey) *plan {
	p := m.plans[key]
	if p != nil {
		m.uses++
		p.lastUse = m.uses
	}
	return p
}

// compile makes room for a pass, binds it and keeps its plan. A new stage starts at each cut.
func (m *Model) compile(key planKey, layout *graph.Layout, wants []want, cuts ...int) (*plan, error) {
	if err := m.reserve(append(m.workingMemory(layout.Chunks), wants...)...); err != nil {
		return nil, err
	}
	chunks := make([]compute.Buffer, len(m.chunks))
	for i, chunk := range m.chunks {
		chunks[i] = chunk.Buffer
	}
	lastUses := layout.LastUses()
	layout.Bind(chunks)
	if err := m.evict(); err != nil {
		return nil, err
	}
	p, err := m.newPlan(layout, cuts, lastUses)
	if err != nil {
		return nil, err
	}
	m.plans[key] = p
	return m.cached(key), nil
}

func (m *Model) newPlan(layout *graph.Layout, cuts, lastUses []int) (*plan, error) {
	supported := make([]bool, len(layout.Ops))
	for i, op := range layout.Ops {
		supported[i] = m.device.Supports(op)
	}
	p, err := m.stagedPlan(layout, supported, cuts, lastUses)
	if errors.Is(err, compute.ErrBuild) && m.options.Fallback != nil {
		m.excludeUnbuildable(layout.Ops, supported)
		return m.stagedPlan(layout, supported, cuts, lastUses)
	}
	return p, err
}

// stagedPlan gives the fallback the ops that are not supported.
func (m *Model) stagedPlan(layout *graph.Layout, supported []bool, cuts, lastUses []int) (*plan, error) {
	p := &plan{Layout: layout}
	for first, end := 0, 1; first < len(p.Ops); first, end = end, end+1 {
		for end < len(p.Ops) && supported[end] == supported[first] && !slices.Contains(cuts, end) {
			end++
		}
		var program compute.Program
		var err error
		if supported[first] {
			program, err = m.compileStage(p.Ops, lastUses, first, end)
		} else {
			program, err = m.compileFallback(p.Ops[first:end], p.Layers[first:end])
		}
		if err != nil {
			p.release()
			return nil, err
		}
		p.stages = append(p.stages, stage{program, first, end})
	}
	return p, nil
}

// compileStage tells a device that can use it which outputs only pass from op to op.
func (m *Model) compileStage(ops []compute.Op, lastUses []int, first, end int) (compute.Program, error) {
	device, asks := m.device.(interface {
		CompileWithUses(ops []compute.Op, lastUses []int) (compute.Program, error)
	})
	if !asks || lastUses == nil {
		return m.device.Compile(ops[first:end])
	}
	lastUses = slices.Clone(lastUses[first:end])
	for i := range lastUses {
		lastUses[i] -= first
	}
	return device.CompileWithUses(ops[first:end], lastUses)
}

// evict frees the inference plan that was used longest ago, if there are too many.
func (m *Model) evict() error {
	var oldest planKey
	count := 0
	for key, p := range m.plans {
		if key.purpose == inferring || key.purpose == detecting {
			if count++; count == 1 || p.lastUse < m.plans[oldest].lastUse {
				oldest = key
			}
		}
	}
	if count < maxInferencePlans {
		return nil
	}
	err := m.device.Wait()
	m.plans[oldest].release()
	delete(m.plans, oldest)
	return err
}

func (m *Model) dropPlans() error {
	err := m.device.Wait()
	for _, p := range m.plans {
		p.release()
	}
	clear(m.plans)
	return err
}

func (p *plan) release() {
	if p != nil {
		for _, s := range p.stages {
			s.Release()
		}
	}
}

// run queues the plan. With launches it waits instead, and adds what each launch took.
func (p *plan) run(step compute.Step, launches *[]Launch) error {
	for _, s := range p.stages {
		if err := p.runStage(s, step, launches); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) runStage(s stage, step compute.Step, launches *[]Launch) error {
	if launches == nil {
		return s.Run(step)
	}
	timings, err := s.Profile(step)
	*launches = append(*launches, p.describe(s, timings)...)
	return err
}

func opName(op compute.Op) string { return strings.TrimPrefix(fmt.Sprintf("%T", op), "*compute.") }
