package host

import (
	"errors"
	"math"
	"unsafe"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

// quad is the number of levels or 8-bit weights that take the place of one float.
const quad = 4

// levels is a compute.Levels in the form of the routines, which take whole runs.
type levels struct {
	gains, zeros []float32
	inverses     []float32 // of the gains
	blank        []float32 // a pixel of zeros, as levels
	bias         int       // what the routines take from each level
	// For each filter: its weights' unit, and the sum that an input of zeros gives.
	units, origins []float32
}

func checkLevels(op compute.Op) error {
	fit := func(l *compute.Levels, t compute.Tensor) bool {
		return l == nil && t.Type != compute.Uint8 || l != nil && len(l.Gains) == t.C && len(l.Zeros) == t.C
	}
	fits := true
	switch op := op.(type) {
	case *compute.Conv:
		fits = fit(op.Levels, op.In) && fit(op.ResidualLevels, op.Residual) && (op.Levels == nil || op.Groups == 1 || op.Weights.C%quad == 0)
	case *compute.Quantize:
		fits = fit(&op.Levels, op.In)
	}
	if !fits {
		return errors.New("the levels do not fit the channels")
	}
	return nil
}

func newLevels(op *compute.Conv, signed bool) *levels {
	count := roundUp(op.In.C, simd.LevelRun)
	l := &levels{
		gains: floats(count), zeros: floats(count), inverses: floats(count), blank: floats(count / quad),
		units: floats(op.Out.C), origins: floats(op.Out.C),
	}
	if signed {
		l.bias = 128
	}
	copy(l.zeros, op.Levels.Zeros)
	for c, gain := range op.Levels.Gains {
		l.gains[c], l.inverses[c], compute.Bytes(l.blank)[c] = gain, 1/gain, byte(int(l.zeros[c])-l.bias)
	}
	return l
}

// roundFilter gives the weights of one filter, whose first input channel is first, as multiples of the
// unit that it returns. Cell i goes to whole[i*stride:].
func (l *levels) roundFilter(whole []int8, stride int, weights []float32, first, depth int) (unit float32) {
	inverses, largest := l.inverses[first:][:depth], uint32(0)
	size := func(x float32) uint32 { return math.Float32bits(x) &^ (1 << 31) }
	for start := 0; start < len(weights); start += depth {
		cell := weights[start:][:depth]
		for c := 1; c < len(cell); c += 2 {
			even, odd := float32(cell[c-1]*inverses[c-1]), float32(cell[c]*inverses[c])
			largest = max(largest, size(even), size(odd), size(even+odd))
		}
		largest = max(largest, size(cell[depth-1]*inverses[depth-1]))
	}
	const rounder = 3 << 22 // leaves a whole number in the lowest bits
	unit = max(math.Float32frombits(largest)/127, 1e-30)
	perUnit := 1 / unit
	for i := range len(weights) / depth {
		to := whole[i*stride:][:depth]
		for c, weight := range weights[i*depth:][:depth] {
			to[c] = int8(math.Float32bits(float32(float32(weight*inverses[c])*perUnit) + rounder))
		}
	}
	return unit
}

// PrefersWide tells the planner of a convolution that Winograd's algorithm does faster than 8 bits do.
// One image decides, so that its answer is the same in any batch.
func (d *device) PrefersWide(op *compute.Conv) bool {
	one := op.Out.Shape
	one.N = 1
	return d.set != nil && d.set.SlowQuads && d.winogradFor(&op.Filter, op.In.C, one, true) != nil
}

// leveled is direct for a convolution that has levels.
func (d *device) leveled(c *convolution, op *compute.Conv) method {
	l, e := newLevels(op, d.set.SignedLevels), &c.epilogue
	scale, bias := vectorOr(op.Scale, op.Out.C, 1), vectorOr(op.Bias, op.Out.C, 0)
	e.scale, e.bias = floats(op.Out.C), floats(op.Out.C)
	joinUnits := func(*compute.Step) {
		for f, unit := range l.units[:op.Out.C] {
			e.scale[f] = scale[f] * unit
			e.bias[f] = bias[f] - e.scale[f]*l.origins[f]
		}
	}
	c.flatten()
	c.levels = l
	v := d.newDirect(c, ceilDiv(c.bank.depth, quad), false)
	d.needScratch(v.terms)
	pack := d.ranges(len(v.panels), v.terms*v.panels[0].Columns, v.packQuads)
	return d.multiplying("direct int8", v, sequence(d.keepPacked(&v.weights, c.bank.tensor, v.terms*v.panelsWidth, pack), joinUnits))
}

// packQuads does some panels.
func (v *directConv) packQuads(w *worker, _ *compute.Step, first, end int) {
	l, depth, stride := v.levels, v.bank.depth, quad*v.terms/len(v.taps)
	terms := w.scratch[:v.terms]
	whole := unsafe.Slice((*int8)(unsafe.Pointer(&terms[0])), quad*len(terms))
	clear(whole)
	for _, p := range v.panels[first:end] {
		to, zeros := v.weights.data()[p.before*v.terms:], l.zeros[p.input:][:depth]
		for n := range p.columns {
			l.units[p.first+n] = l.roundFilter(whole, stride, v.bank.weights[p.weights+n*v.bank.columnStride:][:v.bank.columnStride], p.input, depth)
			var origin int64
			for t := range v.taps {
				for c, weight := range whole[t*stride:][:depth] {
					origin += int64(weight) * (int64(zeros[c]) - int64(l.bias))
				}
			}
			l.origins[p.first+n] = float32(origin)
			for k := range terms {
				*(*[quad]byte)(unsafe.Pointer(&to[k*p.Columns+n])) = *(*[quad]byte)(unsafe.Pointer(&terms[k]))
			}
		}
	}
}

// plainLeveled returns the loops' input and weights as their levels and units make them, and the
// kernel that computes those.
func plainLeveled(op *compute.Conv, source view) (in view, weights []float32, round kernel) {
	l, given := newLevels(op, false), elements[float32](op.Weights)
	in = view{Shape: source.Shape, data: make([]float32, source.Len()), stride: source.C}
	size := op.Weights.Len() / op.Out.C
	weights, whole := make([]float32, op.Weights.Len()), make([]int8, size)
	return in, weights, func(*compute.Step) {
		for p := range in.Pixels() {
			for c, x := range source.pixel(p) {
				in.pixel(p)[c] = float32(simd.LevelOf(x, l.gains[c], l.zeros[c])) - l.zeros[c]
			}
		}
		for f := range op.Out.C {
			unit := l.roundFilter(whole, op.Weights.C, given[f*size:][:size], f/(op.Out.C/op.Groups)*op.Weights.C, op.Weights.C)
			for i, multiple := range whole {
				weights[f*size+i] = unit * float32(multiple)
			}
		}
	}
}
