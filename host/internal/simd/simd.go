// Package simd holds the vector routines of the host device: for AVX-512, AVX2 and NEON in
// assembly, and their twins in Go, which are also their specification.
//
// Routines check nothing. Strides and offsets count float32 elements, and counts are at least 1.
// A routine writes only the elements that it names, but may read up to Slack elements past them.
package simd

//go:generate go run -C generate .

// Slack is the number of elements that must be readable after the end of every operand.
const Slack = 32

// Set is the routines of one instruction set.
type Set struct {
	Name  string
	Lanes int // floats in a vector
	// Tiles is ordered by Columns. A product goes to the first tile that is wide enough.
	Tiles    []Tile
	Winograd [2]Winograd
	Sliders  []Slider
	Maps
	// RoundPairs sets element i of operand 0 to elements 2i and 2i+1 of operand 1, as bfloat16.
	// It and Tile.MultiplyPairs are nil where the CPU cannot multiply those.
	RoundPairs func(*Map)
	// Level has out, x, gain, zero, and a Count that is a multiple of LevelRun. Out is bytes: the levels of
	// compute.Levels, less 128 if SignedLevels. It and Tile.MultiplyQuads are nil where the CPU cannot multiply those.
	Level        func(*Map)
	SignedLevels bool
	// SlowQuads says that Tile.MultiplyQuads is only twice as fast as Multiply, for want of an instruction.
	SlowQuads bool
}

// LevelRun is the number of values that Level takes at a time.
const LevelRun = 16

// Sets lists what this CPU can run, fastest first. The last is the twins.
func Sets() []*Set { return append(assemblySets(), &twins) }

// Widest returns the tile with the most columns.
func (s *Set) Widest() *Tile { return &s.Tiles[len(s.Tiles)-1] }

// TileFor returns the tile for a product with at most Widest().Columns columns.
func (s *Set) TileFor(columns int) *Tile {
	for i := range s.Tiles {
		if s.Tiles[i].Columns >= columns {
			return &s.Tiles[i]
		}
	}
	return nil
}

// Tile is the product routines that keep one shape of sums in registers.
type Tile struct {
	Rows, Columns int
	// Multiply sums A[RowOffsets[m] + DepthOffsets[k]] * B[k*BStride + n] over k.
	Multiply func(*Product)
	// Depthwise sums A[RowOffsets[m] + DepthOffsets[k] + n] * B[k*BStride + n] over k.
	Depthwise func(*Product)
	// MultiplyPairs is Multiply where each element of A and B is two bfloat16 terms.
	MultiplyPairs func(*Product)
	// MultiplyQuads is Multiply where each element of A is four levels, and of B four signed bytes. The
	// first two of those sum to at most 128 in size, as do the last two.
	MultiplyQuads func(*Product)

	multiplyQuadsVNNI func(*Product) //nolint:unused // takes its place on some x86 processors
}

// Product is a matrix product whose left factor is addressed through two tables. With pixels in one
// table and a filter's cells in the other, it is a convolution or its weight delta, with no copy
// of the input for each cell. The sum for row m and column n goes to C[m*CStride + n].
type Product struct {
	A, B, C                  *float32
	RowOffsets, DepthOffsets *int32
	Rows, Columns, Depth     int
	BStride, CStride         int
	Accumulate               bool // add C to the sum, before the epilogue
	Epilogue
	ResidualStride int
	// Ahead is fetched into the cache meanwhile: AheadStep bytes, at most 128, for each k of each
	// tile of rows. It is never read.
	Ahead     *float32
	AheadStep int
	Later     [2]Fetch
	// Beside fetches the columns of C and Residual that follow the tile's.
	Beside bool

	state [15]int //nolint:unused // the assembly keeps its counters here
}

// Fetch is memory that is fetched into the cache, some lines for each tile of rows. It is never read.
type Fetch struct {
	Data  *float32
	Lines int
}

// Epilogue turns the sum for column n into
//
//	bend(bend(sum*Scale[n] + Bias[n], Slope) + residual, AfterSlope)
//
// where bend multiplies negative values by a slope from 0 to 1. Without Residual it stops after
// the first bend, and without Scale it does nothing.
type Epilogue struct {
	Scale, Bias, Residual *float32
	Slope, AfterSlope     float32
	// Ceiling, unless it is 0, keeps the result of the first bend between 0 and itself. A Transform has none.
	Ceiling float32
}

// Winograd is the transforms of F(Size x Size, 3x3), which convolves a tile with (Size+2)^2
// products, one for each point.
type Winograd struct {
	Size int
	// Input takes (Size+2)^2 pixels to points, and Filter takes 3x3 weights there.
	// Output takes the sums of their products to Size^2 pixels. The last row of points, whatever
	// it holds, reaches only the last row of pixels, and likewise the last column.
	Input, Filter, Output func(*Transform)
	// Delta and FilterDelta are the transposes of Output and Filter.
	Delta, FilterDelta func(*Transform)
}

// Transform maps a square of cells to another, for Count channels. Cell i starts at In[InOffsets[i]]
// or Out[OutOffsets[i]]. A pixel with a negative offset reads as 0, or is not written.
type Transform struct {
	In, Out               *float32
	InOffsets, OutOffsets *int32
	Count                 int
	Scratch               *[TransformScratch]float32
	Epilogue              // for Output alone
	ResidualOffsets       *int32
	Accumulate            bool // for FilterDelta alone: add to Out

	state [2]int //nolint:unused // the assembly keeps its counters here
}

// TransformScratch is the room that a transform needs between its two passes.
const TransformScratch = 36 * 16

// Slider is the depthwise convolution with windows of one width and stride, in spans of some pixels.
type Slider struct {
	Width, Stride, Pixels int
	Slide                 func(*Slide)
}

// Slide is one output row of a depthwise convolution. For pixel x of a span and channel c,
// Out[span.Out + x*OutStride + c] is the sum, over the window's rows i and columns j, of
//
//	In[RowOffsets[i] + span.In + (x*Stride + j)*InStride + c] * Weights[c/Lanes*WeightStride + (i*Width + j)*Lanes + c%Lanes]
type Slide struct {
	In, Weights, Out                  *float32
	Spans                             *Span
	SpanCount, Rows, Count            int
	RowOffsets                        [SlideRows]int32
	InStride, WeightStride, OutStride int
	Epilogue                          // without Residual

	state [2]int //nolint:unused // the assembly keeps its counters here
}

// SlideRows is the height of the tallest window.
const SlideRows = 8

// Span is the pixels that a Slider sums at a time. Of their input's columns x*Stride + j, it reads
// those from First to End, which leave out at most Width/2 on each side.
type Span struct{ In, Out, First, End int32 }

// Operand is rows of floats. With Stride 0, all rows are the same.
type Operand struct {
	Data   *float32
	Stride int
}

// Map is an elementwise function of Rows rows of Count elements.
// An output may be the very same memory as an input.
type Map struct {
	Operands    [9]Operand
	Rows, Count int
	Scalars     [6]float32
	Key         uint32

	state [3]int //nolint:unused // the assembly keeps its counters here
}

// Maps is the elementwise routines. Each comment names the operands in order, then the scalars.
type Maps struct {
	Fill     func(*Map) // out; s: out = s
	Copy     func(*Map) // out, a: out = a
	Scale    func(*Map) // out, a; s: out = s*a
	Widen    func(*Map) // out, a; s: out = s*a, where a is bytes
	Blend    func(*Map) // out, a, b; s, t: out = s*a + t*b
	Times    func(*Map) // out, a, b: out = a*b
	AddTimes func(*Map) // out, a, b: out += a*b
	Distort  func(*Map) // red, green, blue; hue, saturation, exposure: as compute.Patch says
	AddBent  func(*Map) // out, a, b; slope: out = bend(a + b)

	// With normal = (x - mean)*scale + bias:
	Normalize      func(*Map) // out, x, mean, scale, bias; slope: out = bend(normal)
	NormalizeSlope func(*Map) // out, delta, x, mean, scale, bias; slope: out = delta * bend'(normal)
	NormalizeDelta func(*Map) // out, g, factor, x, mean, scale, bias: out = g*factor + normal
	Moments        func(*Map) // sum, squares, x, origin: adds x - origin, and its square
	Sums           func(*Map) // sum, weighted, g, x, mean: adds g, and g*(x - mean)

	Largest       func(*Map) // out, a, b
	LargestOfFour func(*Map) // out, a, b, c, d
	Contest       func(*Map) // best, winner, x; cell: where x > best, they become x and cell
	// Unpool has four outputs, delta, four values; slope. The output of the first largest value
	// gets delta * bend'(value), and the others 0.
	Unpool func(*Map)
	// Dropout has out, a, counter, lift; s, threshold. The integers counter and lift give the draw
	// hash(Key + counter)*lift >> 16, and out = s*a unless the draw is below the threshold.
	Dropout func(*Map)

	// An activation has out, x, and its slope has out, delta, x: out = delta * f'(x).
	Bent, BentSlope                   func(*Map) // slope
	Bounded, BoundedSlope             func(*Map) // slope outside, low, high
	Sigmoid, SigmoidSlope             func(*Map) // s, t, u: t*logistic(s*x) + u
	Gated, GatedSlope                 func(*Map) // s, t: x * logistic(s*x + t*x^3)
	Swish, Mish, MishSlope            func(*Map)
	HardSigmoid, HardSwish, ExactGELU func(*Map)

	Exp         func(*Map) // out, x; s, t: out = exp((x - s)*t), of an argument kept within 80 of 0
	Power       func(*Map) // out, x; s: out = x^s, where x is positive and normal, and the result as for Exp
	Standardize func(*Map) // out, x, scale, bias; s, t: out = (x - s)*t*scale + bias

	// With g = delta + decay*w:
	Momentum func(*Map) // w, u, delta; decay, s, t, momentum: u += g; w += s*u + t*g; u *= momentum
	Adam     func(*Map) // w, u, delta, v; decay, rate, beta1, beta2, v's correction, epsilon
}
