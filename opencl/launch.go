package opencl

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/darknet/darknet/compute"
	launching "github.com/darknet/darknet/internal/launch"
	"github.com/darknet/darknet/opencl/driver"
)

// launch is a kernel as an op's emitter describes it. Its methods add arguments in the kernel's order.
type launch struct {
	launching.Launch
	specialize bool
	op         int
	merged     []compute.Op // that the launch and its neighbours stand for
	label      string       // the name in a profile
	values     []any
	perStep    []stepArgument
	// A chain has steps, whose times it leaves in state.
	steps []*chainStep
	state *buffer
}

// stepArgument is a 32-bit argument that is set anew when a run's Step changes it.
type stepArgument struct {
	index int
	bits  func(compute.Step) uint32
	last  uint32
}

// define sets a macro to a number, a bool (as 0 or 1) or a word.
// Each distinct set of macros is one more program to build.
func (l *launch) define(name string, value any) *launch {
	if on, isBool := value.(bool); isBool {
		value = bit(on)
	}
	l.Text += fmt.Sprintf("#define %s %v\n", name, value)
	return l
}

// setting adds what the kernel declares as SETTING(name). Only a GPU gets a program for each value:
// elsewhere building one costs more than it saves.
func (l *launch) setting(name string, value int) *launch {
	if l.specialize {
		return l.define(name, value).args(value)
	}
	return l.define(name, name+"_argument").args(value)
}

// args adds values as driver.Kernel.SetArg takes them.
func (l *launch) args(values ...any) *launch {
	l.values = append(l.values, values...)
	return l
}

// tensor adds what the kernel declares as TENSOR(name).
// Every kernel in a file is compiled, so all its tensors' types must be defined.
func (l *launch) tensor(name string, t compute.Tensor) *launch {
	return l.define(name+"_TYPE", t.Type).pointer(t).args(t.Stride)
}

// pointer adds each tensor's buffer, null if it is absent, and its offset in elements as a ulong.
func (l *launch) pointer(tensors ...compute.Tensor) *launch {
	for _, t := range tensors {
		l.args(bufferArgument{t.Buffer}, uint64(t.Offset))
	}
	return l
}

// bufferArgument is resolved late, as scratch memory is allocated when all its uses are known.
type bufferArgument struct{ compute.Buffer }

// resolved returns the arguments with their buffers' memory.
func (l *launch) resolved() []any {
	values := slices.Clone(l.values)
	for i, value := range values {
		if argument, isBuffer := value.(bufferArgument); isBuffer {
			values[i] = (*driver.Buffer)(nil)
			if b, present := argument.Buffer.(*buffer); present {
				values[i] = b.memory
			}
		}
	}
	return values
}

// divisor adds a divisor of tensor.cl for each value.
func (l *launch) divisor(values ...int) *launch {
	for _, value := range values {
		l.args(driver.Bytes(divisorWords(value)))
	}
	return l
}

func divisorWords(value int) []uint32 {
	d := uint64(max(value, 1))
	shift := bits.Len64(d - 1)
	return []uint32{uint32(d), uint32((1<<shift-d)<<32/d + 1), uint32(shift)}
}

// stepBits adds a uint or int that depends on the step.
func (l *launch) stepBits(value func(compute.Step) uint32) *launch {
	l.perStep = append(l.perStep, stepArgument{index: len(l.values), bits: value})
	return l.args(uint32(0))
}

// stepFloat adds a float that depends on the step.
func (l *launch) stepFloat(value func(compute.Step) float32) *launch {
	return l.stepBits(func(step compute.Step) uint32 { return math.Float32bits(value(step)) })
}

// accumulates adds an int that is 1 if always is set, and under Step.Accumulate.
func (l *launch) accumulates(always bool) *launch {
	return l.stepBits(func(step compute.Step) uint32 { return uint32(bit(always || step.Accumulate)) })
}

// over runs at least count work-items along one axis, in work-groups of any size.
func (l *launch) over(count int) { l.Global = driver.Range{count} }

// longestAxis is the most work-groups that every device takes along a grid's second and third axes.
const longestAxis = 1<<16 - 1

// groups runs a grid of work-groups, each of size work-items along the first axis.
func (l *launch) groups(size int, grid ...int) {
	copy(l.Global[:], grid)
	l.Global[0] *= size
	l.Local = driver.Range{size}
}

// vectorWidth is the WIDTH at which the tensors that are present can all be loaded and stored:
// enough for 16 bytes of a 16-bit type or of float32, or for 8 levels, or else 1.
func vectorWidth(tensors ...compute.Tensor) int {
	sizes, narrow, wide := 0, false, false
	for _, t := range tensors {
		if t.Present() {
			sizes |= t.C | t.Offset | t.Stride
			narrow, wide = narrow || t.Type.Size() == 2, wide || t.Type.Size() == 4
		}
	}
	switch {
	case (narrow || !wide) && sizes%8 == 0:
		return 8
	case sizes%4 == 0:
		return 4
	}
	return 1
}

func bit(on bool) int {
	if on {
		return 1
	}
	return 0
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func roundUp(a, multiple int) int { return ceilDiv(a, multiple) * multiple }
