package check

import (
	"math/rand/v2"

	"github.com/darknet/darknet/compute"
)

// Builder collects a case's tensors and ops. A tensor whose first use is to be overwritten starts
// as NaN; any other starts with uniform values from -1 to 1, unless an option says otherwise.
type Builder struct {
	Format     compute.Format
	Accumulate bool
	Step       compute.Step // Build may change it
	Rand       *rand.Rand   // seeded, for tables and settings

	layout Layout
	arrays []*array
	ops    []compute.Op
}

// array stands in for a buffer until the case is placed on a device.
type array struct {
	whole compute.Tensor
	id    int
	value func(i int) float32
	raw   []byte // replaces value
	// multiplied marks a convolution's operand, which is rounded to the device's arithmetic.
	multiplied   bool
	used, poison bool
}

// guard is the number of elements before and after each tensor that must stay as they are.
const guard = compute.BufferAlign

func (a *array) Bytes() int { return a.elements() * a.whole.Type.Size() }
func (a *array) Release()   {}

func (a *array) elements() int { return a.whole.Offset + a.whole.Pixels()*a.whole.Stride + guard }

// Option changes a new tensor.
type Option func(a *array)

// As gives a tensor another element type.
func As(element compute.Type) Option { return func(a *array) { a.whole.Type = element } }

// Between draws a tensor's values from another range.
func Between(low, high float32) Option {
	return func(a *array) {
		stream := compute.NewStream(1, a.id, 0)
		a.value = func(i int) float32 { return low + (high-low)*stream.Uniform(uint32(i)) }
	}
}

// Values sets element i, counted without gaps, to value(i).
func Values(value func(i int) float32) Option { return func(a *array) { a.value = value } }

// Tensor returns an activation or a delta, in the device's format and the case's layout.
func (b *Builder) Tensor(s compute.Shape, options ...Option) compute.Tensor {
	align := max(b.Format.ChannelAlign, 1)
	t := compute.Tensor{Shape: s, Type: b.Format.Type, Offset: guard, Stride: (s.C + align - 1) / align * align}
	switch turn := len(b.arrays); {
	case b.layout == View:
		unit := max(align, 8)
		t.Offset += unit
		t.Stride += unit * (1 + turn%3)
	case b.layout == Odd:
		t.Offset += 1 + turn%3
		t.Stride = s.C + 1 + turn%4
	case b.layout == Mixed && turn%2 == 0:
		t.Type, t.Stride = compute.Float32, s.C
	}
	return b.declare(t, options)
}

// Parameter returns a dense Float32 tensor, such as weights or their delta.
func (b *Builder) Parameter(s compute.Shape, options ...Option) compute.Tensor {
	return b.declare(compute.Dense(nil, guard, compute.Float32, s), options)
}

// Vector returns count Float32 values.
func (b *Builder) Vector(count int, options ...Option) compute.Tensor {
	return b.Parameter(shape(1, 1, 1, count), options...)
}

// Raw returns a vector of Uint8 or Int32 that holds the bytes given.
func (b *Builder) Raw(element compute.Type, data []byte) compute.Tensor {
	return b.Vector(len(data)/element.Size(), As(element), func(a *array) { a.raw = data })
}

// Add appends ops to the sequence.
func (b *Builder) Add(ops ...compute.Op) { b.ops = append(b.ops, ops...) }

func (b *Builder) declare(t compute.Tensor, options []Option) compute.Tensor {
	a := &array{whole: t, id: len(b.arrays)}
	a.whole.Buffer = a
	Between(-1, 1)(a)
	for _, option := range options {
		option(a)
	}
	b.arrays = append(b.arrays, a)
	return a.whole
}

func build(c Case, format compute.Format) *Builder {
	b := &Builder{
		Format: format, Accumulate: c.Accumulate, layout: c.Layout, Rand: rand.New(rand.NewPCG(1, 2)),
		Step: compute.Step{Seed: 0x5eed00000007, Number: 3, FirstImage: 5, Seen: 384, Rate: 0.01, Accumulate: c.Accumulate},
	}
	c.Build(b)
	for _, op := range b.ops {
		op.Operands(func(t *compute.Tensor, access compute.Access) {
			if a := arrayOf(*t); !a.used {
				a.used, a.poison = true, access == compute.Writes
			}
		})
		for _, t := range factors(op) {
			arrayOf(t).multiplied = true
		}
	}
	return b
}

func arrayOf(t compute.Tensor) *array { return t.Buffer.(*array) }

// factors returns the tensors that an op multiplies in the device's arithmetic.
func factors(op compute.Op) []compute.Tensor {
	switch op := op.(type) {
	case *compute.Conv:
		return []compute.Tensor{op.In, op.Weights}
	case *compute.ConvBackward:
		return []compute.Tensor{op.OutDelta, op.Weights}
	case *compute.ConvWeightDelta:
		return []compute.Tensor{op.In, op.OutDelta}
	}
	return nil
}

// contents returns an array's first bytes, stored as the type given.
func (a *array) contents(stored, arithmetic compute.Type) []byte {
	size := stored.Size()
	data := make([]byte, a.elements()*size)
	// A NaN that differs from array to array shows a gap that was copied into another gap.
	filler := [4]byte{byte(1 + a.id%63), 0, 0xc0, 0x7f}
	switch stored {
	case compute.BFloat16:
		filler = [4]byte{0xc0 | filler[0], 0x7f}
	case compute.Float16:
		filler[1] = 0x7e
	case compute.Uint8:
		filler[0] |= 0xc0
	}
	for filled := copy(data, filler[:size]); filled < len(data); filled *= 2 {
		copy(data[filled:], data[:filled])
	}
	switch {
	case a.raw != nil:
		copy(data[a.whole.Offset*size:], a.raw)
	case !a.poison:
		eachElement(a.whole, func(i, at int) {
			value := a.value(i)
			if a.multiplied {
				value = rounded(value, arithmetic)
			}
			stored.Put(data[at*size:], rounded(value, a.whole.Type))
		})
	}
	return data
}

// eachElement visits a tensor's elements by their number and their place in the buffer.
func eachElement(t compute.Tensor, visit func(i, at int)) {
	for pixel := range t.Pixels() {
		for c := range t.C {
			visit(pixel*t.C+c, t.Offset+pixel*t.Stride+c)
		}
	}
}

func isHalf(t compute.Type) bool { return t == compute.BFloat16 || t == compute.Float16 }

func rounded(value float32, to compute.Type) float32 {
	if !isHalf(to) {
		return value
	}
	var data [2]byte
	to.Put(data[:], value)
	return to.Get(data[:])
}
