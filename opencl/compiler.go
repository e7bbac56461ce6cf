package opencl

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"

	"github.com/darknet/darknet/compute"
	launching "github.com/darknet/darknet/internal/launch"
	"github.com/darknet/darknet/opencl/driver"
)

// compiler turns ops into the launches of a program. Each op has a method in a file of its own.
type compiler struct {
	*device
	ops     []compute.Op
	at      int // the op in hand
	program *program

	scratches   [2]scratchMemory // of the main queue and of the side queue
	side        bool             // whether the op in hand goes to the side queue
	chainKernel chainKernel
	tilingsUsed map[tilingUse]bool
	chained     bool
	err         error
}

var emitters = map[reflect.Type]func(*compiler, compute.Op){}

// register names the method that emits an op's launches.
func register[T compute.Op](emit func(*compiler, T)) {
	emitters[reflect.TypeFor[T]()] = func(c *compiler, op compute.Op) { emit(c, op.(T)) }
}

func (d *device) Supports(op compute.Op) bool {
	if conv, is := op.(*compute.Conv); is && d.multipliesLevels(conv) {
		return d.takesLevels(conv)
	}
	return emitters[reflect.TypeOf(op)] != nil
}

func (d *device) Compile(ops []compute.Op) (compute.Program, error) {
	for d.proveAside(ops); ; {
		var p *program
		err := d.shrinking(func() (err error) {
			p, err = d.compile(ops)
			return err
		})
		if d.disproof = cmp.Or(d.disproof, d.awaitVerdict()); d.disproof != nil {
			if err == nil {
				p.Release()
			}
			err = fmt.Errorf("the %v kernels do not work on %s: %w", d.tier, d.hardware.Name, d.disproof)
		}
		switch {
		case err == nil:
			return p, nil
		case d.disproof == nil && !errors.As(err, new(*driver.BuildError)):
			return nil, err
		case !d.mayFallBack():
			return nil, fmt.Errorf("%w: %w", compute.ErrBuild, err)
		}
		d.giveWay(cmp.Or(d.disproof, err))
	}
}

func (d *device) compile(ops []compute.Op) (*program, error) {
	c := d.emitAll(ops)
	if c.chained && c.err == nil {
		// The check of chains waits for a build, which may as well be that of all the programs. A failure shows again.
		_ = c.program.build()
		if !d.chainsWork(c.chainKernel) {
			c.program.Release()
			c = d.emitAll(ops)
		}
	}
	return c.finish()
}

// emitAll returns a compiler that has the ops' launches, and has built none of them.
func (d *device) emitAll(ops []compute.Op) *compiler {
	c := d.newCompiler(ops)
	for _, op := range ops {
		op.Operands(c.noteOperand)
	}
	chains := c.findChains()
	c.chained = len(chains) > 0
	for ; c.at < len(ops) && c.err == nil; c.at++ {
		if steps := chains[c.at]; steps != nil {
			grid := c.chainGrid()
			c.chain(steps, c.chainKernel, grid.gate(grid.stretches(steps)), endlessPatience)
			c.at += len(steps) - 1
			continue
		}
		op := ops[c.at]
		if !d.Supports(op) {
			c.fail(fmt.Errorf("OpenCL has no kernel for %T", op))
			break
		}
		c.emit(op)
	}
	if c.err == nil {
		c.overlap()
	}
	return c
}

func (c *compiler) emit(op compute.Op) {
	c.side = isWeightDelta(op) && c.mayOverlap()
	c.scratchMemory().used = 0
	firstOp, firstLaunch := c.at, len(c.program.launches)
	emitters[reflect.TypeOf(op)](c, op)
	for _, l := range c.program.launches[firstLaunch:] {
		l.merged, l.Order.Side = c.ops[firstOp:c.at+1], c.side
	}
}

func (d *device) newCompiler(ops []compute.Op) *compiler {
	return &compiler{device: d, ops: ops, program: &program{device: d}, tilingsUsed: map[tilingUse]bool{}}
}

func (c *compiler) finish() (*program, error) {
	for i := range c.scratches {
		if s := &c.scratches[i]; c.err == nil && s.peak > 0 {
			s.memory = c.scratchBuffer(i, 4*s.peak)
		}
	}
	if c.err == nil {
		c.fail(c.program.bind())
	}
	if c.err != nil {
		c.program.Release()
		return nil, c.err
	}
	return c.program, nil
}

// noteOperand refuses what would make a kernel go out of bounds, and notes the buffers that a run changes.
func (c *compiler) noteOperand(t *compute.Tensor, access compute.Access) {
	b, ours := t.Buffer.(*buffer)
	switch {
	case !ours:
		c.fail(errForeignBuffer)
	case t.Offset < 0 || t.Stride < t.C || (t.Offset+t.Span())*t.Type.Size() > b.Bytes():
		c.fail(fmt.Errorf("a tensor of %v at element %d lies outside its buffer of %d bytes", t.Shape, t.Offset, b.Bytes()))
	case t.Span() > math.MaxInt32 && t.Type != compute.Uint8:
		c.fail(fmt.Errorf("a tensor of %v has more than 2^31 elements: use a smaller batch or more subdivisions", t.Shape))
	case access&compute.Writes != 0:
		c.program.changes = appendNew(c.program.changes, b)
	}
}

// fail keeps the first error, so that emitters need not return any.
func (c *compiler) fail(err error) { c.err = cmp.Or(c.err, err) }

// following returns the op after the one in hand, or nil. To merge it, advance c.at.
func (c *compiler) following() compute.Op {
	if c.at+1 < len(c.ops) {
		return c.ops[c.at+1]
	}
	return nil
}

// launch adds a launch of a kernel in one of package cl's files.
func (c *compiler) launch(file, kernel string) *launch {
	// Some drivers print their count of warnings, which -w prevents.
	recipe := launching.Recipe{File: file, Options: "-w"}
	l := &launch{Launch: launching.Launch{Recipe: recipe, Name: kernel}, specialize: c.hardware.GPU, op: c.at, label: kernel}
	c.program.launches = append(c.program.launches, l)
	return l.define("GROUP", c.groupSize).define("PTX", c.ptx()).define("ROLLED", !c.hardware.GPU)
}

// allocate returns zeroed memory that lasts as long as the program.
func (c *compiler) allocate(bytes int) *buffer {
	memory, err := c.context.NewBuffer(bytes)
	if err != nil {
		c.fail(err)
		return &buffer{}
	}
	c.program.owned = append(c.program.owned, memory)
	return &buffer{memory: memory}
}

// constant uploads a vector that lasts as long as the program.
func (c *compiler) constant(element compute.Type, data []byte) compute.Tensor {
	b := c.allocate(len(data))
	if c.err == nil {
		c.fail(c.context.Write(b.memory, 0, data))
	}
	return compute.Dense(b, 0, element, compute.Shape{N: 1, H: 1, W: 1, C: len(data) / element.Size()})
}
