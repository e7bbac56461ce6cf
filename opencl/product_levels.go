package opencl

import (
	"fmt"
	"slices"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/opencl/driver"
)

func init() { register((*compiler).levelWeights) }

// leveling is what conv_levels.cl needs beyond a product, whose source and factor have two bytes in each element.
type leveling struct {
	present                      bool
	wide, units, ranges, borders compute.Tensor
	whole, quads                 bool
	interior                     [6]int32
}

// levelAlign is the number of levels in the 16 bytes that the kernels load at once.
const levelAlign = 16

func (d *device) multipliesLevels(op *compute.Conv) bool {
	return op.Levels != nil && d.info.Inference.Arithmetic == compute.Int8
}

// takesLevels reports whether there is an 8-bit kernel for a convolution. A first layer is faster in conv_narrow.cl,
// and a connected one in a chain.
func (d *device) takesLevels(op *compute.Conv) bool {
	p := product{groups: 1, source: compute.Tensor{Shape: op.In.Shape, Type: compute.Float16}}
	p.y, p.x = forwardAxes(op.Window, op.Out.Shape)
	return d.tier.hasInt8() && op.Groups == 1 && op.In.C > narrowChannels && op.In.H*op.In.W > 1 && p.fitsMMA()
}

func (c *compiler) leveledProduct(op *compute.Conv, p product) {
	levels, filters := c.fitted(op.Levels, op.In.C), op.Out.C
	p.source = inPairs(c.levelsOf(op.In, levels))
	var ranges [4][]float32
	for i := range ranges {
		ranges[i] = make([]float32, filters)
	}
	if next := c.quantizingAt(c.at+1, op.Out); next != nil {
		c.at++
		ranges[0], ranges[1], p.out = c.fitted(&next.Levels, filters).Gains, next.Levels.Zeros, next.Out
		if !next.Last {
			p.levels.wide = op.Out
		}
	}
	if op.Residual.Type == compute.Uint8 {
		added := c.fitted(op.ResidualLevels, filters)
		ranges[2], ranges[3] = inverses(added.Gains), added.Zeros
	}
	l := &p.levels
	l.present, l.ranges, l.whole, l.quads = true, c.floats(ranges[:]...), filters%64 == 0, true
	for _, t := range []compute.Tensor{p.out, l.wide, p.residual} {
		if t.Present() {
			l.whole = l.whole && t.Type.Size() <= 2 && (t.Offset|t.Stride)*t.Type.Size()%16 == 0
			l.quads = l.quads && (t.Offset|t.Stride)%4 == 0
		}
	}
	c.tiled(c.withLeveledWeights(p, levels))
}

// levelsOf returns an input as aligned levels.
func (c *compiler) levelsOf(in compute.Tensor, levels *compute.Levels) compute.Tensor {
	if in.Type == compute.Uint8 && (in.Offset|in.Stride)%levelAlign == 0 {
		return in
	}
	held := compute.Tensor{Shape: in.Shape, Type: compute.Uint8, Stride: roundUp(in.C, levelAlign)}
	held.Buffer = c.allocate(held.Pixels() * held.Stride)
	if in.Type == compute.Uint8 {
		c.copy(&compute.Copy{In: in, Out: held, Scale: 1})
	} else {
		c.quantize(&compute.Quantize{In: in, Out: held, Levels: *levels})
	}
	return held
}

// inPairs returns aligned bytes as 16-bit elements. What follows the last channel meets weights of 0.
func inPairs(t compute.Tensor) compute.Tensor {
	t.Type, t.C, t.Offset, t.Stride = compute.Float16, roundUp(t.C, levelAlign)/2, t.Offset/2, t.Stride/2
	return t
}

func inverses(gains []float32) []float32 {
	all := make([]float32, len(gains))
	for i, gain := range gains {
		all[i] = 1 / gain
	}
	return all
}

// classes returns the first and the end of the taps that fall inside the source, for each grid position up to
// first and after last. Those from first to last are alike.
func (a axis) classes(size int) (spans [][2]int32, first, last int) {
	first = min(ceilDiv(max(-a.origin, 0), a.stride), a.grid-1)
	last = first
	for last+1 < a.grid && (last+1)*a.stride+a.origin+(a.taps-1)*a.spacing < size {
		last++
	}
	for i := range a.grid {
		if start := i*a.stride + a.origin; i <= first || i > last {
			spans = append(spans, [2]int32{int32(ceilDiv(max(-start, 0), a.spacing)), int32(min(ceilDiv(max(size-start, 0), a.spacing), a.taps))})
		}
	}
	return spans, first, last
}

// withLeveledWeights returns a product whose factor is rounded and packed, and its tiling.
func (c *compiler) withLeveledWeights(p product, levels *compute.Levels) (product, tiling) {
	op := &packedLevels{weights: p.factor, levels: levels, whole: p.levels.whole}
	rows, firstY, lastY := p.y.classes(p.source.H)
	columns, firstX, lastX := p.x.classes(p.source.W)
	for _, y := range rows {
		for _, x := range columns {
			op.classes = append(op.classes, y[0], y[1], x[0], x[1])
		}
	}
	if slices.Max(levels.Zeros) == 0 || slices.Equal(op.classes, []int32{0, int32(p.y.taps), 0, int32(p.x.taps)}) {
		op.classes = nil
	}
	size := op.partsOf(compute.Tensor{})
	form := compute.Dense(nil, 0, compute.Float32, compute.Shape{N: 1, H: 1, W: 1, C: size})
	op.partsOf(c.shadowedAs(fmt.Sprint(*levels, op.whole, op.classes), p.factor, form, func(to compute.Tensor) compute.Op {
		op.partsOf(to)
		return op
	}))
	p.factor, p.levels.units, p.levels.borders = inPairs(op.packed), op.units, op.borders
	p.levels.interior = [...]int32{int32(firstY), int32(lastY), int32(firstX), int32(lastX), int32(len(columns)), int32(op.packed.N)}
	return p, c.bestTiling(p)
}

// packedLevels is level_weights.cl, as an op so that a shadow can be made by it.
type packedLevels struct {
	weights, packed, units, borders compute.Tensor
	levels                          *compute.Levels
	classes                         []int32
	whole                           bool
}

// partsOf lays the results out in a tensor's buffer, and returns the number of words that they take.
func (op *packedLevels) partsOf(all compute.Tensor) (words int) {
	shape := op.weights.Shape
	shape.N, shape.C = roundUp(shape.N, 64), roundUp(shape.C, levelAlign)
	op.packed = compute.Dense(all.Buffer, 0, compute.Uint8, shape)
	op.units = compute.Vector(all.Buffer, shape.Len()/4, 2*shape.N)
	op.borders = compute.Vector(all.Buffer, op.units.Offset+op.units.C, len(op.classes)/4*shape.N)
	if op.borders.Type = compute.Int32; op.classes == nil {
		op.borders.Buffer = nil
	}
	return op.borders.Offset + op.borders.C
}

func (op *packedLevels) Operands(visit compute.Visitor) {
	visit(&op.weights, compute.Reads)
	visit(&op.packed, compute.Writes)
}

func (c *compiler) levelWeights(op *packedLevels) {
	w := op.weights
	classes := c.constant(compute.Int32, compute.Bytes(append(op.classes, 0))) // no buffer is empty
	c.launch("level_weights.cl", "level_weights").define("WHOLE", op.whole).
		tensor("weights", w).args(bufferArgument{op.packed.Buffer}).pointer(op.units, op.borders).
		args(bufferArgument{c.floats(inverses(op.levels.Gains), op.levels.Zeros).Buffer}, bufferArgument{classes.Buffer}).
		args(len(op.classes)/4, w.N, w.H*w.W, w.W, w.C, op.packed.C).
		groups(c.groupSize, op.packed.N)
}

// withLevels adds the macro LEVELS, and with it the LEVEL_ARGUMENTS of conv_levels.cl.
func (l *launch) withLevels(p product) *launch {
	v := p.levels
	if l.define("LEVELS", v.present); !v.present {
		return l
	}
	return l.define("WHOLE", v.whole).define("QUADS", v.quads).define("WIDE", v.wide.Present()).
		define("ADDED", p.residual.Present()).define("BORDERS", v.borders.Present()).
		tensor("wide", v.wide).pointer(v.units, v.ranges, v.borders).args(driver.Bytes(v.interior[:]))
}
