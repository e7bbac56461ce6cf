package opencl

import "github.com/darknet/darknet/compute"

func init() {
	register((*compiler).moments)
	register((*compiler).fold)
	register((*compiler).normalize)
	register((*compiler).normalizeBackward)
}

func (c *compiler) moments(op *compute.Moments) {
	in := op.In
	grid := c.columns(in.Pixels(), in.C, vectorWidth(in))
	s, origin := c.newSums(grid.rows, in.Shape), c.scratch(in.C)
	grid.launch(c.launch("moments.cl", "moment_sums"), 1).
		tensor("in", in).args(in.Pixels(), in.C, grid.laneBits).pointer(s.pairs, origin)
	c.finishMoments(op, s, origin)
}

// finishMoments turns sums into moments, within the Normalize that reads them if that comes next.
func (c *compiler) finishMoments(op *compute.Moments, s sums, origin compute.Tensor) {
	var l *launch
	if next, is := c.following().(*compute.Normalize); is && next.Mean == op.Mean && next.Variance == op.Variance {
		s = c.fewRows(s)
		c.at++
		l = c.normalizeForward(next, s)
	} else {
		l = c.totals("finish_moments", s).pointer(op.Mean, op.Variance)
	}
	l.pointer(origin, op.RollingMean, op.RollingVariance).args(op.RollingRate)
}

func (c *compiler) fold(op *compute.Fold) {
	c.launch("column_totals.cl", "fold").args(op.Mean.Len()).
		pointer(op.Mean, op.Variance, op.Scale, op.Bias, op.OutScale, op.OutBias).
		over(op.Mean.Len())
}

func (c *compiler) normalize(op *compute.Normalize) {
	var absent compute.Tensor
	c.normalizeForward(op, sums{}).pointer(absent, absent, absent).args(float32(0))
}

// normalizeForward leaves the MOMENTS_ARGUMENTS to its caller.
func (c *compiler) normalizeForward(op *compute.Normalize, s sums) *launch {
	grid := c.columns(op.Out.Pixels(), op.Out.C, vectorWidth(op.In, op.Residual, op.Out))
	return c.normalizePass("normalize_forward", op, op.Out.Shape, grid, s).
		define("BACKWARD", false).tensor("out", op.Out)
}

func (c *compiler) normalizeBackward(op *compute.NormalizeBackward) {
	writes := op.InDelta.Present() || op.ResidualDelta.Present()
	normalized := op.Forward.Mean.Present()
	if !normalized && !op.ScaleDelta.Present() && !op.BiasDelta.Present() {
		c.deltaPass(op, sums{}, sums{}, writes, false)
		return
	}
	_, grid := c.deltaGrid(op)
	s := c.newSums(grid.rows, op.Forward.In.Shape)
	c.deltaPass(op, sums{}, s, writes && !normalized, true)
	if writes && normalized {
		c.deltaPass(op, c.fewRows(s), sums{}, true, false)
		return
	}
	c.totals("finish_deltas", s).pointer(op.Forward.Variance, op.ScaleDelta, op.BiasDelta).accumulates(op.AccumulateParameters)
}

// deltaGrid returns the grid of a backward pass, and what it reads of the forward one.
func (c *compiler) deltaGrid(op *compute.NormalizeBackward) (compute.Normalize, columns) {
	forward, out := op.Forward, op.OutDelta
	if forward.After == compute.Linear {
		forward.Residual = compute.Tensor{}
	}
	width := vectorWidth(forward.In, forward.Residual, out, op.InDelta, op.ResidualDelta)
	if forward.Pool {
		width = min(width, 4) // four cells of 8 channels take too many registers
	}
	return forward, c.columns(out.Pixels(), out.C, width)
}

// deltaPass emits one launch of the backward kernel, which may be given sums, and may leave some.
func (c *compiler) deltaPass(op *compute.NormalizeBackward, from, into sums, writes, backwards bool) {
	forward, grid := c.deltaGrid(op)
	l := c.normalizePass("normalize_backward", &forward, op.OutDelta.Shape, grid, from).
		define("BACKWARD", true).define("SUMS", into.rows > 0).define("WRITES", writes).
		tensor("out_delta", op.OutDelta).tensor("in_delta", op.InDelta).tensor("residual_delta", op.ResidualDelta).
		setting("ADD_IN", bit(writes && op.AccumulateIn)).setting("ADD_RESIDUAL", bit(writes && op.AccumulateResidual)).
		args(backwards).pointer(into.pairs, op.ScaleDelta, op.BiasDelta).accumulates(op.AccumulateParameters)
	if !writes {
		l.label = "normalize_sums"
	}
}

// normalizePass starts a launch of normalize.cl with its FORWARD_ARGUMENTS.
func (c *compiler) normalizePass(kernel string, op *compute.Normalize, out compute.Shape, grid columns, s sums) *launch {
	// With more pixels in flight, a compute unit's registers would not hold two work-groups.
	ahead := 2
	switch forward := kernel == "normalize_forward"; {
	case !c.hardware.GPU, forward && op.Pool:
		ahead = 1
	case forward:
		ahead = 4
	}
	dropout := op.Dropout
	l := grid.launch(c.launch("normalize.cl", kernel), 1).define("POOL", op.Pool).define("AHEAD", ahead).
		tensor("in", op.In).tensor("residual", op.Residual).pointer(op.Mean, op.Variance, op.Scale, op.Bias).sums(s).
		args(out.Pixels(), out.C, grid.laneBits).divisor(out.W, out.H*out.W).
		setting("ACTIVATION", int(op.Activation)).setting("AFTER", int(op.After)).
		setting("RESIDUAL", bit(op.Residual.Present())).setting("DROPOUT", bit(dropout.Probability > 0)).
		args(dropout.Threshold(), 1/(1-dropout.Probability))
	if dropout.Probability == 0 {
		return l.args(0, 0)
	}
	return l.stepBits(func(step compute.Step) uint32 { return uint32(dropout.Stream(step)) }).
		stepBits(func(step compute.Step) uint32 { return uint32(step.FirstImage) })
}
