package host

import (
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/darknet/darknet/compute"
)

type launch struct {
	op     int
	name   string
	run    kernel
	writes []*buffer
}

type program struct {
	device   *device
	launches []launch
	step     compute.Step // kept here so that its address does not escape in every run
	released bool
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
	if d.closed {
		return nil, errClosed
	}
	p := &program{device: d}
	for i, op := range ops {
		if !d.Supports(op) {
			return nil, fmt.Errorf("op %d: the host has no kernel for this %T", i, op)
		}
		writes, err := checkOperands(op)
		if err != nil {
			return nil, fmt.Errorf("op %d (%T): %w", i, op, err)
		}
		kind := reflect.TypeOf(op)
		p.launches = append(p.launches, launch{i, kind.Elem().Name(), references[kind](d, snapshot(op)), writes})
	}
	return p, nil
}

// snapshot copies an op, which the caller may go on changing.
func snapshot(op compute.Op) compute.Op {
	duplicate := reflect.New(reflect.TypeOf(op).Elem())
	duplicate.Elem().Set(reflect.ValueOf(op).Elem())
	return duplicate.Interface().(compute.Op)
}

// checkOperands makes sure that all tensors lie inside their buffers, and lists the buffers written.
func checkOperands(op compute.Op) (writes []*buffer, err error) {
	op.Operands(func(t *compute.Tensor, access compute.Access) {
		if err != nil {
			return
		}
		if min(t.N, t.H, t.W, t.C) < 0 || t.Stride < t.C {
			err = fmt.Errorf("a tensor of %v with stride %d", t.Shape, t.Stride)
			return
		}
		var b *buffer
		b, err = holding(t.Buffer, t.Offset*t.Type.Size(), t.Span()*t.Type.Size())
		if access&compute.Writes != 0 {
			writes = append(writes, b)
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
	return nil
}

func (p *program) Run(step compute.Step) error {
	if err := p.begin(step); err != nil {
		return err
	}
	for i := range p.launches {
		p.launches[i].start(&p.step)
	}
	return nil
}

func (p *program) Profile(step compute.Step) ([]compute.Timing, error) {
	if err := p.begin(step); err != nil {
		return nil, err
	}
	timings := make([]compute.Timing, len(p.launches))
	for i, l := range p.launches {
		began := time.Now()
		l.start(&p.step)
		timings[i] = compute.Timing{Op: l.op, Kernel: l.name, Duration: time.Since(began)}
	}
	return timings, nil
}

func (p *program) Release() { p.launches, p.released = nil, true }

func (l *launch) start(step *compute.Step) {
	l.run(step)
	for _, b := range l.writes {
		b.version++
	}
}
