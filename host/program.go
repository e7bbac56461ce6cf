package host

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/memory"
)

// launch runs one op, or a stretch of them.
type launch struct {
	op      int
	names   []string
	run     kernel
	writes  []extent
	stretch *stretch
}

type program struct {
	device   *device
	launches []launch
	step     compute.Step // kept here so that its address does not escape in every run
	released bool
	trains   bool // it computes weight deltas, so its weights will change between runs
	watches  []*watch
	// All packed weights share one allocation, which is then large enough for huge pages.
	packed       []float32
	packedNeed   int
	lastHandover *handover
}

func (d *device) Supports(op compute.Op) bool {
	if references[reflect.TypeOf(op)] == nil {
		return false
	}
	if _, converts := op.(*compute.Copy); converts {
		return true
	}
	supported := true
	op.Operands(func(t *compute.Tensor, _ compute.Access) {
		supported = supported && t.Type != compute.BFloat16 && t.Type != compute.Float16
	})
	return supported
}

func (d *device) Compile(ops []compute.Op) (compute.Program, error) {
	return d.CompileWithUses(ops, nil)
}

// CompileWithUses is Compile for the planner, which knows the last op that uses what each one writes.
// An output that nothing uses after the sequence need not reach its tensor.
func (d *device) CompileWithUses(ops []compute.Op, lastUses []int) (compute.Program, error) {
	if d.closed {
		return nil, errClosed
	}
	p := &program{device: d, trains: slices.ContainsFunc(ops, func(op compute.Op) bool {
		_, is := op.(*compute.ConvWeightDelta)
		return is
	})}
	writes := make([][]extent, len(ops))
	for i, op := range ops {
		if !d.Supports(op) {
			return nil, fmt.Errorf("op %d: the host has no kernel for this %T", i, op)
		}
		var err error
		writes[i], err = checkOperands(op)
		if err = cmp.Or(err, checkLevels(op)); err != nil {
			return nil, fmt.Errorf("op %d (%T): %w", i, op, err)
		}
	}
	d.building = p
	stretches := d.chooseStretches(ops, lastUses)
	for i := 0; i < len(ops); {
		l := launch{op: i, stretch: stretches[i]}
		if l.stretch != nil {
			l.names, l.run = l.stretch.build(d)
		} else {
			name, run := d.build(snapshot(ops[i]))
			l.names, l.run = []string{name}, run
		}
		i += len(l.names)
		l.writes = writes[i-1]
		p.launches = append(p.launches, l)
	}
	d.building = nil
	if err := memory.Check("packing the weights", 4*int64(p.packedNeed)); err != nil {
		p.Release()
		return nil, err
	}
	p.packed = floats(p.packedNeed)
	d.growScratch()
	return p, nil
}

// build returns an op's fast kernel where it has one, else its plain one.
func (d *device) build(op compute.Op) (name string, run kernel) {
	if name, run = d.onLevels(op); run != nil {
		return name, run
	}
	kind := reflect.TypeOf(op)
	empty := false
	op.Operands(func(t *compute.Tensor, _ compute.Access) { empty = empty || t.Len() == 0 })
	if build := accelerated[kind]; build != nil && d.set != nil && !empty {
		if name, run = build(d, op); run != nil {
			return name, run
		}
	}
	return "plain " + kind.Elem().Name(), references[kind](d, op)
}

// watch starts to watch a tensor, which counts as changed at first.
func (p *program) watch(t compute.Tensor) *watch {
	w := &watch{extent: extentOf(t), changed: true}
	w.buffer.watches, p.watches = append(w.buffer.watches, w), append(p.watches, w)
	return w
}

// snapshot copies an op, which the caller may go on changing.
func snapshot(op compute.Op) compute.Op {
	duplicate := reflect.New(reflect.TypeOf(op).Elem())
	duplicate.Elem().Set(reflect.ValueOf(op).Elem())
	return duplicate.Interface().(compute.Op)
}

// checkOperands makes sure that all tensors lie inside their buffers, and lists what is written.
func checkOperands(op compute.Op) (writes []extent, err error) {
	op.Operands(func(t *compute.Tensor, access compute.Access) {
		if err != nil {
			return
		}
		if min(t.N, t.H, t.W, t.C) < 0 || t.Stride < t.C {
			err = fmt.Errorf("a tensor of %v with stride %d", t.Shape, t.Stride)
			return
		}
		_, err = holding(t.Buffer, t.Offset*t.Type.Size(), t.Span()*t.Type.Size())
		if err == nil && access&compute.Writes != 0 {
			writes = append(writes, extentOf(*t))
		}
	})
	return writes, err
}

func (p *program) begin(step compute.Step) error {
	if p.device.closed {
		return errClosed
	}
	if p.released {
		return errors.New("the program was released")
	}
	p.step = step
	p.device.pool.begin()
	return nil
}

func (p *program) Run(step compute.Step) error {
	if err := p.begin(step); err != nil {
		return err
	}
	defer p.device.pool.end()
	for i := range p.launches {
		p.launches[i].start(&p.step)
	}
	return nil
}

func (p *program) Profile(step compute.Step) ([]compute.Timing, error) {
	if err := p.begin(step); err != nil {
		return nil, err
	}
	defer p.device.pool.end()
	var timings []compute.Timing
	for _, l := range p.launches {
		for i, duration := range p.time(&l) {
			timings = append(timings, compute.Timing{Op: l.op + i, Kernel: l.names[i], Duration: duration})
		}
	}
	return timings, nil
}

// time runs a launch, and returns the duration of each of its ops.
func (p *program) time(l *launch) []time.Duration {
	if l.stretch != nil {
		return l.stretch.profile(p.device.workers, func() { l.start(&p.step) })
	}
	began := time.Now()
	l.start(&p.step)
	duration := time.Since(began)
	return []time.Duration{duration}
}

func (p *program) Release() {
	for _, own := range p.watches {
		own.buffer.watches = slices.DeleteFunc(own.buffer.watches, func(w *watch) bool { return w == own })
	}
	p.launches, p.watches, p.packed, p.lastHandover, p.released = nil, nil, nil, nil, true
}

func (l *launch) start(step *compute.Step) {
	l.run(step)
	for _, e := range l.writes {
		e.written()
	}
}
