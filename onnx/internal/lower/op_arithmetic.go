package lower

import (
	"maps"
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
	"github.com/darknet/darknet/onnx/internal/onnxpb"
)

func init() {
	for name, function := range map[string]compute.Function{
		"Add": compute.Sum, "Sum": compute.Sum, "Sub": compute.Difference, "Mul": compute.Product, "Div": compute.Quotient,
		"Pow": compute.Power, "Max": compute.Larger, "Min": compute.Smaller, "PRelu": compute.Sloped,
	} {
		operators[name] = func(n *node) *value {
			all := n.inputs()
			if fused := n.recognise(); fused != nil {
				return fused
			}
			for _, next := range all[1:] {
				all[0] = n.binary(function, all[0], next)
			}
			return all[0]
		}
	}
	for name, function := range map[string]compute.Function{
		"Sqrt": compute.SquareRoot, "Exp": compute.Exponential, "Log": compute.Logarithm, "Erf": compute.ErrorFunction, "Floor": compute.Floor,
	} {
		operators[name] = func(n *node) *value { return n.unary(function, n.in(0)) }
	}
	maps.Copy(operators, map[string]operator{
		"Neg":        func(n *node) *value { return n.negated(n.in(0)) },
		"Abs":        func(n *node) *value { return n.binary(compute.Sloped, n.in(0), intsValue([]int64{-1})) },
		"Ceil":       func(n *node) *value { return n.negated(n.unary(compute.Floor, n.negated(n.in(0)))) },
		"Reciprocal": func(n *node) *value { return n.binary(compute.Quotient, scalar(1), n.in(0)) },
	})
}

func (l *lowering) negated(x *value) *value {
	return l.binary(compute.Product, x, intsValue([]int64{-1}))
}

func (l *lowering) unary(function compute.Function, x *value) *value {
	if x.known() {
		return l.foldFloats(x, x, function.Apply)
	}
	return l.elementwise(function, nil, x)
}

var wholeFunctions = map[compute.Function]func(a, b int64) int64{
	compute.Sum:        func(a, b int64) int64 { return a + b },
	compute.Difference: func(a, b int64) int64 { return a - b },
	compute.Product:    func(a, b int64) int64 { return a * b },
	compute.Quotient:   func(a, b int64) int64 { return a / divisor(b) },
	compute.Power:      func(a, b int64) int64 { return int64(math.Pow(float64(a), float64(b))) },
	compute.Larger:     func(a, b int64) int64 { return max(a, b) },
	compute.Smaller:    func(a, b int64) int64 { return min(a, b) },
	compute.Sloped:     func(a, b int64) int64 { return max(a, 0) + min(a, 0)*b },
}

// binary prefers the forms that can become part of a convolution.
func (l *lowering) binary(function compute.Function, a, b *value) *value {
	if a.known() && b.known() {
		if a.constant.whole && b.constant.whole {
			return l.foldInts(a, b, wholeFunctions[function])
		}
		result := l.foldFloats(a, b, function.Apply)
		if function == compute.Power && a.constant.whole { // a power has its base's type
			return l.cast(result, onnxpb.Element_INT64)
		}
		return result
	}
	if a.known() && (function == compute.Sum || function == compute.Product) {
		a, b = b, a
	}
	if b.known() && b.len() > 0 {
		switch {
		case function == compute.Difference:
			function, b = compute.Sum, l.negated(b)
		case function == compute.Quotient:
			function, b = compute.Product, l.binary(function, scalar(1), b)
		case function == compute.Power && b.len() == 1 && b.rank() <= a.rank() && l.number(b) == 2:
			function, b = compute.Product, a
		}
	}
	dims := broadcastDims(a.dims(), b.dims())
	a, b = expand(a, dims), expand(b, dims)
	var result *value
	switch {
	case elementCount(dims) == 0:
		return floatsValue(nil, dims...)
	case b.known() && (function == compute.Sum || function == compute.Product):
		result = l.byChannel(function, a, b)
	case function == compute.Sum:
		result = l.shortcut(a, b)
	}
	if result == nil {
		result = l.elementwise(function, nil, a, b)
	}
	return result
}

// elementwise lays its result out like the operand that repeats the least. prepare is assemble's.
func (l *lowering) elementwise(function compute.Function, prepare func(*graph.Pass, compute.Shape) compute.Tensor, operands ...*value) *value {
	distinct := func(v *value) int {
		if v.known() {
			return 0
		}
		return axis(slices.DeleteFunc(slices.Concat(v.axes...), func(r run) bool { return r.step == move{} })).size()
	}
	main := slices.MaxFunc(operands, func(a, b *value) int { return distinct(a) - distinct(b) })
	o := main.ownOrder()
	s := l.assemble("elementwise", shapeFor(o, main.step), prepare, l.transfer(function, o, o.view(main.rank()), operands...))
	return s.all().value(o, main.rank())
}

// normalize adds a compute.Normalize, which the planner merges with its neighbours.
func (l *lowering) normalize(kind string, op compute.Normalize, scale, bias []float32, inputs ...matrix) *step {
	scales, biases := l.vector(scale), l.vector(bias)
	s := &step{kind: kind, shape: inputs[0].shape(), inputs: inputs, params: []*graph.Param{scales, biases}}
	return l.addOp(s, func(p *graph.Pass, in []compute.Tensor, out compute.Tensor) compute.Op {
		own := op
		own.In, own.Out, own.Scale, own.Bias = in[0], out, p.Param(scales), p.Param(biases)
		if len(in) > 1 {
			own.Residual = regrouped(in[1], out.Shape)
		}
		return &own
	})
}

// rescalable makes a step that ends in Scale*x + Bias, and lets later such steps become part of it.
func rescalable(scale, bias []float32, build func(scale, bias []float32) *step) *step {
	s := build(scale, bias)
	s.scale, s.bias = scale, bias
	s.rescaled = func(scale, bias []float32) *step { return rescalable(scale, bias, build) }
	return s
}

// byChannel adds or multiplies by a constant that is the same for all of x's pixels, or returns nil.
func (l *lowering) byChannel(function compute.Function, x, c *value) *value {
	o := x.ownOrder()
	pixels, samePixels := c.refine(o.pixels)
	channels, sameChannels := c.refine(o.channels)
	m, inPlace := x.inPlace(o)
	if !samePixels || !sameChannels || !inPlace || slices.ContainsFunc(c.runs(pixels), func(r run) bool { return r.step != move{} }) {
		return nil
	}
	vector := l.floats(c.seenAs(view{c.start, []axis{c.runs(channels)}}))
	scale, bias, build := []float32(nil), []float32(nil), func(scale, bias []float32) *step {
		return l.normalize("affine", compute.Normalize{}, scale, bias, m)
	}
	if s := m.step; x.sole && s.rescaled != nil && m == s.all() {
		scale, bias, build = s.scale, s.bias, s.rescaled
	}
	combined := func(old []float32) []float32 {
		if old == nil {
			return vector
		}
		return l.foldFloats(floatsValue(old, len(old)), floatsValue(vector, len(vector)), function.Apply).constant.floats
	}
	if function == compute.Product {
		scale = combined(scale)
	}
	if function == compute.Sum || bias != nil {
		bias = combined(bias)
	}
	return rescalable(scale, bias, build).all().value(o, x.rank())
}

// shortcut adds two tensors that lie alike, or returns nil.
func (l *lowering) shortcut(a, b *value) *value {
	if b.sole && (!a.sole || b.step.number > a.step.number) {
		a, b = b, a // the sum can then join the step that makes a
	}
	o := a.ownOrder()
	first, firstInPlace := a.inPlace(o)
	second, secondInPlace := b.inPlace(o)
	if !firstInPlace || !secondInPlace {
		return nil
	}
	return l.normalize("shortcut", compute.Normalize{}, nil, nil, first, second).all().value(o, a.rank())
}
