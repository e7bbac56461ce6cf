package lower

import (
	"maps"
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() {
	for name, reduce := range map[string]func(l *lowering, x *value, axes []int) *value{
		"ReduceMean": (*lowering).mean, "ReduceSum": (*lowering).sum, "ReduceMax": (*lowering).largest, "ReduceL2": (*lowering).length,
		"ReduceMin": func(l *lowering, x *value, axes []int) *value { return l.negated(l.largest(l.negated(x), axes)) },
	} {
		operators[name] = func(n *node) *value {
			x, axes := n.ranked(0, 0, maxRank), n.reducedAxes()
			result := reduce(n.lowering, x, axes)
			if dims := result.dims(); n.int("keepdims", 1) == 0 {
				for _, at := range slices.Backward(axes) {
					dims = slices.Delete(dims, at, at+1)
				}
				return n.reshape(result, dims...)
			}
			return result
		}
	}
	maps.Copy(operators, map[string]operator{
		"GlobalAveragePool":  func(n *node) *value { return n.mean(n.in(0), n.spatialAxes()) },
		"GlobalMaxPool":      func(n *node) *value { return n.largest(n.in(0), n.spatialAxes()) },
		"Softmax":            func(n *node) *value { return n.softmax(n.in(0), n.softmaxAxes()) },
		"LogSoftmax":         (*node).logSoftmaxOp,
		"LRN":                (*node).responseNormOp,
		"BatchNormalization": (*node).batchNormOp, "LayerNormalization": (*node).layerNormOp, "InstanceNormalization": (*node).instanceNormOp,
	})
}

func (n *node) spatialAxes() []int { return axesFrom(2, n.ranked(0, 3, maxRank).rank()) }

func (n *node) reducedAxes() []int {
	axes, rank := n.list("axes", 1), n.in(0).rank()
	if len(axes) == 0 && n.int("noop_with_empty_axes", 0) == 0 {
		return axesFrom(0, rank)
	}
	return axesOf(axes, rank)
}

// pooled reduces axes by a pool over whole images, whose pixels they become.
func (l *lowering) pooled(x *value, axes []int, kind string) *value {
	own := x.ownOrder()
	kept := order{without(own.pixels, axes), without(own.channels, axes)}
	if len(kept.channels) == 0 {
		kept = order{channels: kept.pixels}
	}
	reduced := slices.DeleteFunc(own.digits(), func(d digit) bool { return !slices.Contains(axes, d.axis) })
	if len(reduced) == 0 {
		return x
	}
	m := l.arranged(x, order{slices.Concat(kept.pixels, reduced), kept.channels})
	shape, images := compute.Shape{N: count(kept.pixels), H: 1, W: 1, C: m.channels}, m.shape()
	if images.N != shape.N {
		images = compute.Shape{N: shape.N, H: 1, W: count(reduced)}
	}
	window := compute.Window{Height: images.H, Width: images.W, StrideY: 1, StrideX: 1, Dilation: 1}
	s := l.addOp(&step{kind: kind, shape: shape, inputs: []matrix{m}}, func(p *graph.Pass, in []compute.Tensor, out compute.Tensor) compute.Op {
		if in[0].Type == compute.Float32 {
			out = p.Float32(out)
		}
		return poolOp(kind, window, regrouped(in[0], batched(p, images)), out)
	})
	return s.all().value(kept, x.rank())
}

// folded reduces axes of a constant.
func (l *lowering) folded(x *value, axes []int, function compute.Function) *value {
	for _, at := range axes {
		result := l.slice(x, at, 0, 1, 1)
		for i := 1; i < x.axes[at].size(); i++ {
			l.charge(stepElements)
			result = l.binary(function, result, l.slice(x, at, i, 1, 1))
		}
		x = result
	}
	return x
}

func (l *lowering) mean(x *value, axes []int) *value {
	if x.known() && x.constant.whole {
		return l.binary(compute.Quotient, l.sum(x, axes), intsValue([]int64{int64(count(whole(x.dims(), axes...)))}))
	}
	if x.known() {
		return l.scaled(l.sum(x, axes), 1/float32(count(whole(x.dims(), axes...))))
	}
	return l.pooled(x, axes, averagePool)
}

func (l *lowering) sum(x *value, axes []int) *value {
	if x.known() {
		return l.folded(x, axes, compute.Sum)
	}
	return l.scaled(l.mean(x, axes), float32(count(whole(x.dims(), axes...))))
}

func (l *lowering) largest(x *value, axes []int) *value {
	if x.known() {
		return l.folded(x, axes, compute.Larger)
	}
	return l.pooled(x, axes, maxPool)
}

// length keeps the squares in float32, since they would overflow 16 bits.
func (l *lowering) length(x *value, axes []int) *value {
	wide := func(p *graph.Pass, shape compute.Shape) compute.Tensor { return p.NewDense(compute.Float32, shape) }
	root := l.unary(compute.SquareRoot, l.mean(l.elementwise(compute.Product, wide, x, x), axes))
	return l.scaled(root, float32(math.Sqrt(float64(count(whole(x.dims(), axes...))))))
}

func (n *node) softmaxAxes() []int {
	rank := n.ranked(0, 1, maxRank).rank()
	if n.opset < 13 {
		return axesFrom(wrapped(n.int("axis", 1), rank), rank)
	}
	return []int{wrapped(n.int("axis", -1), rank)}
}

func (l *lowering) softmax(x *value, axes []int) *value {
	o := x.along(axes...)
	m := l.arranged(x, o)
	s := l.addOp(&step{kind: "softmax", shape: m.shape(), inputs: []matrix{m}}, func(p *graph.Pass, in []compute.Tensor, out compute.Tensor) compute.Op {
		rows := batched(p, compute.Shape{N: 1, H: 1, W: count(o.pixels)})
		return &compute.Softmax{In: regrouped(in[0], rows), Out: regrouped(out, rows), Groups: 1, Temperature: 1}
	})
	return s.all().value(o, x.rank())
}

func (n *node) logSoftmaxOp() *value {
	x, axes := n.reread(), n.softmaxAxes()
	x = n.binary(compute.Difference, x, n.largest(x, axes))
	return n.binary(compute.Difference, x, n.unary(compute.Logarithm, n.sum(n.unary(compute.Exponential, x), axes)))
}

// standardize gives the values along some axes a mean of 0 and a variance of 1.
func (l *lowering) standardize(x *value, axes []int, epsilon float32) *value {
	o := x.along(axes...)
	m := l.arranged(x, o)
	return rescalable(nil, nil, func(scale, bias []float32) *step {
		scales, biases := l.vector(scale), l.vector(bias)
		s := &step{kind: "layer_norm", shape: m.shape(), inputs: []matrix{m}, params: []*graph.Param{scales, biases}}
		return l.addOp(s, func(p *graph.Pass, in []compute.Tensor, out compute.Tensor) compute.Op {
			return &compute.LayerNorm{In: in[0], Out: out, Scale: p.Param(scales), Bias: p.Param(biases), Epsilon: epsilon}
		})
	}).all().value(o, x.rank())
}

// affine returns scale*x + bias, where either may be nil. With fresh, nothing else reads x.
func (l *lowering) affine(x *value, fresh bool, scale, bias *value) *value {
	if fresh {
		x.sole = x.step != nil
	}
	if scale != nil {
		x = l.binary(compute.Product, x, scale)
		x.sole = x.step != nil
	}
	if bias != nil {
		x = l.binary(compute.Sum, x, bias)
	}
	return x
}

func (n *node) layerNormOp() *value {
	x := n.ranked(0, 1, maxRank)
	axes := axesFrom(wrapped(n.int("axis", -1), x.rank()), x.rank())
	return n.affine(n.standardize(x, axes, n.float("epsilon", 1e-5)), true, n.in(1), n.optional(2))
}

func (n *node) instanceNormOp() *value {
	x := n.standardize(n.in(0), n.spatialAxes(), n.float("epsilon", 1e-5))
	return n.affine(x, true, n.onAxis(n.in(1), 1, x.rank()), n.onAxis(n.in(2), 1, x.rank()))
}

func (n *node) batchNormOp() *value {
	// Before operator set 14, the outputs for the statistics are what asks for training.
	if n.int("training_mode", 0) != 0 || slices.ContainsFunc(n.proto.GetOutput()[1:], func(name string) bool { return name != "" }) {
		failf(inTrainingMode)
	}
	x := n.ranked(0, 2, maxRank)
	deviation := n.unary(compute.SquareRoot, n.binary(compute.Sum, n.in(4), scalar(n.float("epsilon", 1e-5))))
	scale := n.binary(compute.Quotient, n.in(1), deviation)
	bias := n.binary(compute.Difference, n.in(2), n.binary(compute.Product, n.in(3), scale))
	if n.int("spatial", 1) == 0 && scale.rank() > 1 { // in operator sets 7 and 8, each place may have its own
		return n.affine(x, false, scale, bias)
	}
	return n.affine(x, false, n.onAxis(scale, 1, x.rank()), n.onAxis(bias, 1, x.rank()))
}

// responseNormOp adds the squares of neighbouring channels as shifted views.
func (n *node) responseNormOp() *value {
	n.ranked(0, 3, maxRank)
	x, size := n.reread(), n.int("size", 0)
	if size < 1 || size > maxWindow {
		failf("size cannot be %d", size)
	}
	pads, channels := make([]int, 2*x.rank()), x.dims()[1]
	pads[1], pads[x.rank()+1] = (size-1)/2, size/2
	squares := n.pad(n.binary(compute.Product, x, x), pads, 0)
	sum := n.slice(squares, 1, 0, channels, 1)
	for i := 1; i < size; i++ {
		sum = n.binary(compute.Sum, sum, n.slice(squares, 1, i, channels, 1))
	}
	base := n.affine(sum, false, scalar(n.float("alpha", 1e-4)/float32(size)), scalar(n.float("bias", 1)))
	return n.binary(compute.Product, x, n.binary(compute.Power, base, scalar(-n.float("beta", 0.75))))
}
