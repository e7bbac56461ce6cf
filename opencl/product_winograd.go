package opencl

import (
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
)

func init() { register((*compiler).winogradWeights) }

// The values of STAGE in conv_winograd.cl.
const (
	sourceStage = iota
	deltaStage
	resultStage
	weightStage
	weightDeltaStage
)

// algorithms are the values of tiling.Winograd that products may choose among. Tests narrow them.
var algorithms = []int{0, 2, 4}

// pointwise returns the products of Winograd's algorithm, one group for each point. Its tensors have no buffers yet.
func (p product) pointwise(side int) product {
	points := (side + 2) * (side + 2)
	tiles := p.source.N * ceilDiv(p.y.grid, side) * ceilDiv(p.x.grid, side)
	ofTiles := func(channels int) compute.Tensor {
		return compute.Dense(nil, 0, compute.Float32, compute.Shape{N: 1, H: 1, W: tiles, C: points * channels})
	}
	ofWeights := func(weights compute.Tensor) compute.Tensor {
		return compute.Dense(nil, 0, compute.Float32, compute.Shape{N: points * weights.N, H: 1, W: 1, C: weights.C})
	}
	q := product{pass: p.pass, window: onePixel, groups: points, source: ofTiles(p.source.C), factor: ofWeights(p.factor), out: ofTiles(p.out.C)}
	if p.pass == weightsPass {
		q.factor, q.out = ofTiles(p.factor.C), ofWeights(p.out)
	}
	q.y, q.x = forwardAxes(onePixel, q.source.Shape)
	return q
}

// suitsWinograd reports whether a product is a plain 3x3 one, whose points take a small share of the device's memory.
func (d *device) suitsWinograd(p product, side int) bool {
	const fewestChannels = 8
	w := p.window
	if w.Height != 3 || w.Width != 3 || w.StrideY*w.StrideX*w.Dilation*p.groups != 1 || min(p.source.C, p.otherChannels()) < fewestChannels {
		return false
	}
	q := p.pointwise(side)
	values := int64(q.source.Len()) + int64(q.factor.Len()) + int64(q.out.Len())
	// Inference keeps the points of every layer's weights.
	kept := int64(q.groups) * int64(p.source.C) * int64(p.otherChannels())
	return values <= min(d.hardware.Memory/64, d.hardware.MaxBuffer/8, math.MaxInt32) && kept <= d.hardware.Memory/512
}

// winogradEstimate returns about how many nanoseconds the transforms and the products take.
func (d *device) winogradEstimate(p product, t tiling) float64 {
	const transformTime, operandTime = 0.15, 0.21 // for moving a value on one compute unit
	q := p.pointwise(t.Winograd)
	t.Winograd = 0
	moved, launches := p.source.Len()+q.source.Len()+p.out.Len()+q.out.Len(), 2
	if p.pass != forwardPass || p.moments != nil {
		moved, launches = moved+p.factor.Len()+q.factor.Len(), 3
	}
	units := float64(d.hardware.ComputeUnits)
	// With few tiles, the products wait for their weights.
	products := math.Hypot(d.estimate(q, t), operandTime*float64(q.source.Len()+q.factor.Len()+q.out.Len())/units)
	return products + tiers[t.Tier].costs.launch*float64(launches) + transformTime*float64(moved)/units
}

func (c *compiler) winogradProduct(p product, t tiling) {
	side, q := t.Winograd, p.pointwise(t.Winograd)
	t.Winograd = 0
	place := func(form compute.Tensor) compute.Tensor { return c.scratch(form.Len()).Reshaped(form.Shape) }
	overTiles := func(l *launch, of compute.Tensor) *launch {
		count := q.source.Pixels() * of.C
		l.args(count).divisor(of.C, ceilDiv(p.x.grid, side), ceilDiv(p.y.grid, side)).args(of.H, of.W).over(count)
		return l
	}
	pointsOf := func(stage int, from, form compute.Tensor, originY, originX int) compute.Tensor {
		points := place(form)
		overTiles(c.winogradLaunch("winograd_tiles", stage, side).tensor("source", from).tensor("points", points), from).args(originY, originX)
		return points
	}

	q.source, q.out = pointsOf(sourceStage, p.source, q.source, p.y.origin, p.x.origin), place(q.out)
	weights := func(to compute.Tensor) compute.Op {
		return &weightPoints{weights: p.factor, points: to, side: side, reversed: p.pass == backwardPass}
	}
	switch {
	case p.pass == weightsPass:
		q.factor = pointsOf(deltaStage, p.factor, q.factor, 0, 0)
	case p.pass == backwardPass || slices.ContainsFunc(c.ops, isWeightDelta):
		// Weights that change in every step are not worth keeping.
		q.factor = place(q.factor)
		c.winogradWeights(weights(q.factor).(*weightPoints))
	default:
		q.factor = c.shadowed(p.factor, q.factor, weights)
	}
	c.tiled(q, t)
	if p.pass == weightsPass {
		c.overFilters("winograd_weight_deltas", weightDeltaStage, side, p.out, q.out).accumulates(p.accumulate)
		return
	}
	l := c.winogradLaunch("winograd_results", resultStage, side).
		tensor("points", q.out).tensor("out", p.out).tensor("residual", p.residual).pointer(p.scale, p.bias)
	c.lastStage(overTiles(l, p.out), p)
}

func isWeightDelta(op compute.Op) bool {
	_, is := op.(*compute.ConvWeightDelta)
	return is
}

// weightPoints is the transform of 3x3 weights, as an op so that a shadow can be made by it.
type weightPoints struct {
	weights, points compute.Tensor
	side            int
	reversed        bool
}

func (op *weightPoints) Operands(visit compute.Visitor) {
	visit(&op.weights, compute.Reads)
	visit(&op.points, compute.Writes)
}

func (c *compiler) winogradWeights(op *weightPoints) {
	c.overFilters("winograd_weights", weightStage, op.side, op.weights, op.points).args(op.reversed)
}

func (c *compiler) overFilters(kernel string, stage, side int, weights, points compute.Tensor) *launch {
	count := weights.N * weights.C
	l := c.winogradLaunch(kernel, stage, side).tensor("weights", weights).tensor("points", points).args(count).divisor(weights.C).args(weights.N)
	l.over(count)
	return l
}

func (c *compiler) winogradLaunch(kernel string, stage, side int) *launch {
	return c.launch("conv_winograd.cl", kernel).define("STAGE", stage).define("SIDE", side)
}
