package lower

import (
	"math"
	"slices"
)

// value is an ONNX tensor: a view of a constant's elements, or of a step's output.
type value struct {
	view
	constant *constant
	step     *step

	// sole says that nothing else reads the step's output, so the step may take on more work.
	sole bool
	// unpadded and pads are set if Pad made the value by adding zeros, which a Conv can do instead.
	unpadded *value
	pads     []int
	copies   map[string]matrix // in other orders
}

func (v *value) known() bool { return v.constant != nil }

// seenAs returns another view of the same elements.
func (v *value) seenAs(other view) *value {
	return &value{view: other, constant: v.constant, step: v.step, sole: v.sole}
}

func constantValue(c *constant) *value { return &value{view: rowMajor(c.dims), constant: c} }

func floatsValue(values []float32, dims ...int) *value {
	return constantValue(&constant{dims: dims, floats: values})
}

func intsValue(values []int64, dims ...int) *value {
	return constantValue(&constant{dims: dims, whole: true, ints: values})
}

func scalar(x float32) *value { return floatsValue([]float32{x}) }

// dense returns a constant's elements in row order, which the caller must not change.
func (l *lowering) dense(v *value) *constant {
	if !v.known() {
		failf("a shape, size or weight depends on the input's values, which is not supported")
	}
	from, runs := v.constant, axis(slices.Concat(v.axes...)).simplified()
	c := &constant{dims: v.dims(), whole: from.whole}
	if v.len() == from.len() && (len(runs) == 0 || len(runs) == 1 && runs[0].step.Channels == 1) {
		c.floats, c.ints = from.floats, from.ints
	} else if c.whole {
		c.ints = allocate[int64](l, v.len())
		collect(c.ints, from.ints, v.start.Channels, runs)
	} else {
		c.floats = allocate[float32](l, v.len())
		collect(c.floats, from.floats, v.start.Channels, runs)
	}
	return c
}

func (l *lowering) floats(v *value) []float32 {
	c := l.dense(v)
	if !c.whole {
		return c.floats
	}
	l.charge(c.len())
	return converted[float32](c.ints)
}

func (l *lowering) int64s(v *value) []int64 {
	c := l.dense(v)
	if c.whole {
		return c.ints
	}
	l.charge(2 * c.len())
	return converted[int64](c.floats)
}

// ints returns sizes or places. Those that stand for "the end" still do.
func (l *lowering) ints(v *value) []int {
	l.charge(2 * v.len())
	return narrowed(l.int64s(v))
}

// farthest leaves room for sums in 32 bits.
const farthest = math.MaxInt32 / 2

func narrowed(values []int64) []int {
	all := make([]int, len(values))
	for i, x := range values {
		all[i] = int(min(max(x, -farthest), farthest))
	}
	return all
}

// number returns a constant that has one element.
func (l *lowering) number(v *value) float32 {
	if v.len() != 1 {
		failf("it needs one value, not %v", v.dims())
	}
	return l.floats(v)[0]
}

// asFloats makes a constant fit to meet the model's tensors.
func (l *lowering) asFloats(v *value) *value {
	if v.known() && v.constant.whole {
		return floatsValue(l.floats(v), v.dims()...)
	}
	return v
}

func checked(dims []int) []int {
	if elementCount(dims) < 0 {
		failf("a tensor of %v is negative, or has more than %d axes or %d values", dims[:min(len(dims), maxRank+1)], maxRank, maxElements)
	}
	return dims
}

// unbroken returns the same tensor with one run for each axis.
func (l *lowering) unbroken(v *value) *value {
	if v.known() {
		return constantValue(l.dense(v))
	}
	return l.laidOut(v, v.ownOrder().unbroken(v.dims()))
}

func (l *lowering) reshape(v *value, dims ...int) *value {
	if elementCount(checked(dims)) != v.len() {
		failf("%v cannot become %v", v.dims(), dims)
	}
	if reshaped, ok := v.reshaped(dims); ok {
		return v.seenAs(reshaped)
	}
	if v.known() {
		return l.unbroken(v).seenAs(rowMajor(dims))
	}
	return l.laidOut(v, order{channels: whole(v.dims(), axesFrom(0, v.rank())...)}).seenAs(rowMajor(dims))
}

func transpose(v *value, axes ...int) *value {
	if !slices.Equal(slices.Sorted(slices.Values(axes)), axesFrom(0, v.rank())) {
		failf("%v is not an order of %d axes", axes, v.rank())
	}
	moved := view{start: v.start}
	for _, at := range axes {
		moved.axes = append(moved.axes, v.axes[at])
	}
	return v.seenAs(moved)
}

// slice takes count places of an axis, which are known to lie on it.
func (l *lowering) slice(v *value, at, first, count, stride int) *value {
	part, ok := v.sliced(at, first, count, stride)
	if !ok {
		v = l.unbroken(v)
		part, _ = v.sliced(at, first, count, stride)
	}
	if part.len() == 0 && !v.known() {
		return floatsValue(nil, part.dims()...)
	}
	return v.seenAs(part)
}

// broadcastDims returns the dimensions that tensors have in common by NumPy's rule.
func broadcastDims(all ...[]int) (dims []int) {
	for _, next := range all {
		dims = append(slices.Repeat([]int{1}, max(len(next)-len(dims), 0)), dims...)
		for i, size := range next {
			if common := &dims[len(dims)-len(next)+i]; *common == 1 {
				*common = size
			} else if size != 1 && size != *common {
				failf("tensors of %v do not fit each other", all)
			}
		}
	}
	return checked(dims)
}

// expand repeats a value to exactly these dimensions.
func expand(v *value, dims []int) *value {
	if own := v.dims(); slices.Equal(own, dims) {
		return v
	} else if !slices.Equal(broadcastDims(own, dims), dims) {
		failf("a tensor of %v does not fit one of %v", own, dims)
	}
	return v.seenAs(v.broadcast(dims))
}

// onAxis stands a vector along one axis of a tensor, for broadcasting.
func (l *lowering) onAxis(vector *value, at, rank int) *value {
	dims := slices.Repeat([]int{1}, rank)
	dims[at] = vector.len()
	return l.reshape(vector, dims...)
}
