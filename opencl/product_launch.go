package opencl

import (
	"github.com/darknet/darknet/compute"
)

// product emits the launches of a product, in the tiling that suits it best.
func (c *compiler) product(p product) {
	switch {
	case p.isDepthwise():
		c.depthwise(p)
	case tiers[c.tier].halves:
		c.adaptedProduct(p)
	default:
		c.tiled(p, c.bestTiling(p))
	}
}

func (c *compiler) tiled(p product, t tiling) {
	if t.Winograd > 0 {
		c.winogradProduct(p, t)
		return
	}
	emit := tiers[t.Tier].emit
	if t.Splits == 1 {
		emit(c, p, t)
		return
	}
	partial := c.partial(p, t.Splits)
	emit(c, partial, t)
	c.finishProduct(p, partial.out, t.Splits)
}

// partial returns the product without its last stage, writing one float32 result for each split.
func (c *compiler) partial(p product, splits int) product {
	out := c.scratch(splits * p.out.Len()).Reshaped(p.out.Shape)
	return product{pass: p.pass, y: p.y, x: p.x, window: p.window, groups: p.groups, source: p.source, factor: p.factor, out: out}
}

func (c *compiler) finishProduct(p product, partial compute.Tensor, splits int) {
	if p.pass == weightsPass {
		all := compute.Shape{N: 1, H: 1, W: 1, C: p.out.Len()}
		p.out, partial = p.out.Reshaped(all), partial.Reshaped(all)
	}
	width := vectorWidth(partial, p.out, p.residual)
	count := p.out.Len() / width
	// Several work-items share a sum while there are too few sums to fill the device.
	rows := 1
	for 8*rows <= splits && rows*count < 1024*c.hardware.ComputeUnits && 8*rows < c.groupSize {
		rows *= 2
	}
	lanes := c.groupSize / rows
	l := c.launch("conv_finish.cl", "conv_finish").define("WIDTH", width).
		tensor("partial", partial).tensor("out", p.out).tensor("residual", p.residual).pointer(p.scale, p.bias).
		args(splits, p.out.Pixels()).divisor(p.out.C / width).args(log2(lanes))
	c.lastStage(l, p).groups(c.groupSize, ceilDiv(count, lanes))
}

// lastStage adds the arguments ACTIVATION, AFTER and accumulate.
func (c *compiler) lastStage(l *launch, p product) *launch {
	l.setting("ACTIVATION", int(p.activation)).setting("AFTER", int(p.after))
	if c.accumulatesByStep(p) {
		return l.accumulates(p.accumulate)
	}
	return l.args(p.accumulate)
}

func (c *compiler) accumulatesByStep(p product) bool {
	return p.pass == weightsPass && p.out.Buffer != &c.scratchMemory().buffer
}

// productLaunch starts a launch with the CONV_ARGUMENTS of conv_geometry.cl.
func (c *compiler) productLaunch(kernel string, p product, geometry []byte) *launch {
	l := c.launch(kernel+".cl", kernel).define("PASS_KIND", int(p.pass)).
		tensor("source", p.source).tensor("factor", p.factor).tensor("out", p.out).tensor("residual", p.residual).
		pointer(p.scale, p.bias).args(geometry)
	return c.lastStage(l, p)
}

func (c *compiler) tiledLaunch(p product, t tiling) *launch {
	l := c.productLaunch(t.kernel(), p, p.geometry(t.unit(p.pass), t.D, t.Splits)).
		define("TILE_M", t.M).define("TILE_N", t.N).define("TILE_D", t.D).define("ITEM_M", t.ItemM).define("ITEM_N", t.ItemN).define("TEAMS", t.Teams)
	l.label = t.String()
	return l
}

// vectors reports whether the left operand, the right one and the result have their runs of four whole and aligned.
func (p product) vectors() (left, right, out bool) {
	whole := func(t compute.Tensor, groups int) bool { return (t.Offset|t.Stride|t.C/groups)%4 == 0 }
	if p.pass == weightsPass {
		return whole(p.factor, p.groups), whole(p.source, p.groups), whole(p.out, 1)
	}
	return whole(p.source, p.groups), whole(p.factor, 1), whole(p.out, p.groups) && (!p.residual.Present() || whole(p.residual, p.groups))
}

func (c *compiler) portableProduct(p product, t tiling) {
	if t.Halves {
		p = c.withRoundedWeights(p)
	}
	left, right, out := p.vectors()
	if !c.hardware.GPU {
		// Two programs a pass are quicker to build than eight.
		all := left && right && out
		left, right, out = all, all, all
	}
	m, n, _ := p.size(t.unit(p.pass))
	c.tiledLaunch(p, t).define("HALVES", t.Halves).
		define("POINTWISE", c.largeTiles && p.isPointwise()).define("LEFT_VECTORS", left).define("RIGHT_VECTORS", right).define("OUT_VECTORS", out).
		groups(t.items(), ceilDiv(n, t.N)*ceilDiv(m, t.M), 1, p.groups*t.Splits)
}
