package lower

import (
	"maps"
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/onnx/internal/onnxpb"
)

func init() {
	maps.Copy(operators, map[string]operator{
		"Constant": (*node).constantOp,
		"Cast":     func(n *node) *value { return n.cast(n.in(0), onnxpb.Element(n.int("to", 0))) },
		"CastLike": func(n *node) *value {
			if like := n.in(1); like.known() && like.constant.whole {
				return n.cast(n.in(0), onnxpb.Element_INT64)
			}
			return n.asFloats(n.in(0))
		},
	})
	maps.Copy(constantOperators, map[string]operator{
		"ConstantOfShape": (*node).constantOfShapeOp, "Range": (*node).rangeOp, "Where": (*node).whereOp,
		"Mod": (*node).modOp, "ReduceProd": (*node).reduceProdOp, "CumSum": (*node).cumSumOp,
	})
	for name, holds := range map[string]func(a, b float64) bool{
		"Equal": func(a, b float64) bool { return a == b },
		"Less":  func(a, b float64) bool { return a < b }, "LessOrEqual": func(a, b float64) bool { return a <= b },
		"Greater": func(a, b float64) bool { return a > b }, "GreaterOrEqual": func(a, b float64) bool { return a >= b },
		"And": func(a, b float64) bool { return a != 0 && b != 0 }, "Or": func(a, b float64) bool { return a != 0 || b != 0 },
	} {
		constantOperators[name] = func(n *node) *value { return n.compare(n.in(0), n.in(1), holds) }
	}
	constantOperators["Not"] = func(n *node) *value {
		return n.compare(n.in(0), scalar(0), func(a, b float64) bool { return a == b })
	}
	for name, function := range map[string]func(float64) float64{"Round": math.RoundToEven, "Sin": math.Sin, "Cos": math.Cos} {
		constantOperators[name] = func(n *node) *value {
			return n.foldFloats(n.in(0), n.in(0), func(a, _ float32) float32 { return float32(function(float64(a))) })
		}
	}
}

func (n *node) constantOp() *value {
	switch floats, ints := n.attribute("value_floats"), n.attribute("value_ints"); {
	case floats != nil:
		return floatsValue(floats.GetFloats(), len(floats.GetFloats()))
	case ints != nil:
		return intsValue(ints.GetInts(), len(ints.GetInts()))
	case n.attribute("value_float") != nil:
		return scalar(n.float("value_float", 0))
	case n.attribute("value_int") != nil:
		return intsValue([]int64{n.attribute("value_int").GetI()})
	}
	return n.named(n.proto.GetOutput()[0]) // a tensor, which was decoded with the file
}

func (n *node) constantOfShapeOp() *value {
	fill := scalar(0)
	if tensor := n.attribute("value").GetT(); tensor != nil && len(tensor.GetExternalData()) == 0 {
		c, err := decode(tensor, nil)
		if err != nil {
			failf("its value: %v", err)
		}
		fill = n.reshape(constantValue(c))
	}
	return expand(fill, checked(n.ints(n.in(0))))
}

// cast leaves the model's tensors as they are: the device chooses their precision.
func (l *lowering) cast(x *value, to onnxpb.Element) *value {
	switch {
	case isFloat(to):
		return l.asFloats(x)
	case elementBytes[to] == 0:
		failf("a cast to the type %v is not supported", to)
	case !x.known():
		failf("a cast to %v is supported only for constants", to)
	case to == onnxpb.Element_BOOL:
		return l.compare(x, scalar(0), func(a, b float64) bool { return a != b })
	}
	whole := intsValue(l.int64s(x), x.dims()...)
	return l.foldInts(whole, whole, func(a, _ int64) int64 { return lowBits(a, to) })
}

func lowBits(x int64, of onnxpb.Element) int64 {
	switch of {
	case onnxpb.Element_UINT8:
		return int64(uint8(x))
	case onnxpb.Element_INT8:
		return int64(int8(x))
	case onnxpb.Element_INT32:
		return int64(int32(x))
	}
	return x
}

func (c *constant) at(i int) float64 {
	if c.whole {
		return float64(c.ints[i])
	}
	return float64(c.floats[i])
}

func (l *lowering) compare(a, b *value, holds func(a, b float64) bool) *value {
	dims := broadcastDims(a.dims(), b.dims())
	x, y, out := l.dense(expand(a, dims)), l.dense(expand(b, dims)), allocate[int64](l, elementCount(dims))
	for i := range out {
		if holds(x.at(i), y.at(i)) {
			out[i] = 1
		}
	}
	return intsValue(out, dims...)
}

func (l *lowering) foldFloats(a, b *value, function func(a, b float32) float32) *value {
	dims := broadcastDims(a.dims(), b.dims())
	x, y, out := l.floats(expand(a, dims)), l.floats(expand(b, dims)), allocate[float32](l, elementCount(dims))
	for i := range out {
		out[i] = function(x[i], y[i])
	}
	return floatsValue(out, dims...)
}

func (l *lowering) foldInts(a, b *value, function func(a, b int64) int64) *value {
	dims := broadcastDims(a.dims(), b.dims())
	x, y, out := l.int64s(expand(a, dims)), l.int64s(expand(b, dims)), allocate[int64](l, elementCount(dims))
	for i := range out {
		out[i] = function(x[i], y[i])
	}
	return intsValue(out, dims...)
}

func divisor(b int64) int64 {
	if b == 0 {
		failf("it divides a whole number by 0")
	}
	return b
}

func (n *node) modOp() *value {
	a, b, truncates := n.in(0), n.in(1), n.int("fmod", 0) != 0
	if !n.dense(a).whole {
		return n.foldFloats(a, b, func(a, b float32) float32 {
			rest := float32(math.Mod(float64(a), float64(b)))
			if truncates || rest == 0 || rest < 0 == (b < 0) {
				return rest
			}
			return rest + b
		})
	}
	return n.foldInts(a, b, func(a, b int64) int64 {
		if rest := a % divisor(b); truncates || rest == 0 || rest < 0 == (b < 0) {
			return rest
		}
		return a%b + b
	})
}

// like returns numbers as a constant of another's type.
func (l *lowering) like(other *constant, dims []int, number func(i int) float64) *value {
	c := &constant{dims: checked(dims), whole: other.whole}
	if c.whole {
		c.ints = allocate[int64](l, elementCount(dims))
	} else {
		c.floats = allocate[float32](l, elementCount(dims))
	}
	for i := range c.ints {
		c.ints[i] = int64(number(i))
	}
	for i := range c.floats {
		c.floats[i] = float32(number(i))
	}
	return constantValue(c)
}

func (n *node) rangeOp() *value {
	start := n.dense(n.reshape(n.in(0)))
	first, end, stride := start.at(0), n.dense(n.reshape(n.in(1))).at(0), n.dense(n.reshape(n.in(2))).at(0)
	count := max(math.Ceil((end-first)/stride), 0)
	if !(count <= maxElements) {
		failf("it would have more than %d values", maxElements)
	}
	return n.like(start, []int{int(count)}, func(i int) float64 { return first + float64(i)*stride })
}

func (n *node) whereOp() *value {
	dims := broadcastDims(n.in(0).dims(), n.in(1).dims(), n.in(2).dims())
	condition, a, b := n.dense(expand(n.in(0), dims)), n.dense(expand(n.in(1), dims)), n.dense(expand(n.in(2), dims))
	if a.whole && b.whole {
		return intsValue(choose(n.lowering, condition, a.ints, b.ints), dims...)
	}
	return floatsValue(choose(n.lowering, condition, n.floats(constantValue(a)), n.floats(constantValue(b))), dims...)
}

func choose[T float32 | int64](l *lowering, condition *constant, a, b []T) []T {
	out := allocate[T](l, len(a))
	for i := range out {
		if out[i] = b[i]; condition.at(i) != 0 {
			out[i] = a[i]
		}
	}
	return out
}

func (n *node) reduceProdOp() *value {
	if len(n.reducedAxes()) == 0 {
		return n.in(0)
	}
	x := n.dense(n.ranked(0, 1, 1))
	return n.like(x, slices.Repeat([]int{1}, min(max(n.int("keepdims", 1), 0), 1)), func(int) float64 {
		product := 1.0
		for i := range x.len() {
			product *= x.at(i)
		}
		return product
	})
}

func (n *node) cumSumOp() *value {
	x := n.ranked(0, 1, maxRank)
	if n.int("exclusive", 0) != 0 || n.int("reverse", 0) != 0 {
		failf("exclusive and reverse are not supported")
	}
	at := wrapped(n.ints(n.reshape(n.in(1), 1))[0], x.rank())
	sums := []*value{n.slice(x, at, 0, 1, 1)}
	for i := 1; i < x.axes[at].size(); i++ {
		n.charge(stepElements)
		sums = append(sums, n.binary(compute.Sum, sums[i-1], n.slice(x, at, i, 1, 1)))
	}
	return n.concat(at, sums...)
}
