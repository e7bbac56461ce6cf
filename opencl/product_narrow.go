package opencl

import "github.com/darknet/darknet/compute"

// narrowChannels is the most that conv_narrow.cl reads of a pixel.
const narrowChannels = 4

// narrow reports whether conv_narrow.cl takes the product.
func (p product) narrow() bool {
	const mostTaps = 128
	if p.source.C > narrowChannels || p.taps() > mostTaps || p.groups > 1 || !p.fitsMMA() {
		return false
	}
	return p.pass == weightsPass || p.pass == forwardPass && p.staged() && p.out.C%8 == 0 && !p.hasResidual()
}

func (c *compiler) narrowProduct(p product) {
	across, depth := ceilDiv(p.otherChannels(), 32), 1
	if p.pass == weightsPass {
		depth = ceilDiv(p.taps(), 16)
	}
	// No more work-groups than run at once, so that there are few partial sums.
	lanes := min(ceilDiv(p.rows(), c.groupSize), max(2*c.hardware.ComputeUnits/(across*depth), 1))
	start := func(p product) *launch {
		l := c.productLaunch("conv_narrow", p, p.geometry(4, 1, 1)).define("CHANNELS", p.source.C)
		l.groups(c.groupSize, across, lanes, depth)
		return l
	}
	if p.pass == weightsPass {
		partial := c.partial(p, lanes)
		start(partial)
		c.finishProduct(p, partial.out, lanes)
		return
	}
	const mostAhead = 7
	steps := ceilDiv(p.taps(), 4)
	ahead := ceilDiv(steps, ceilDiv(steps, mostAhead))
	var levels compute.Tensor
	if next := c.quantizingAt(c.at+1, p.out); next != nil && next.Last && p.aligned(next.Out, 8) {
		c.at++
		p.out, levels = next.Out, c.floats(c.fitted(&next.Levels, p.out.C).Gains, next.Levels.Zeros)
	}
	l := start(c.withRoundedWeights(p)).define("STEPS", roundUp(steps, ahead)).define("AHEAD", ahead).define("AFFINE", p.affine()).
		define("QUANTIZES", levels.Present()).pointer(levels)
	c.withSums(l, p, lanes)
}
