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
	grid := c.columns(in.Pixels(), in.C, vectorWidth(in), 4, 4)
	sums, shift := c.scratch(2*grid.rows*in.C), c.scratch(in.C)
	c.launch("moments.cl", "moment_sums").define("WIDTH", grid.width).
		tensor("in", in).args(in.Pixels(), in.C, grid.laneBits).pointer(sums, shift).
		groups(c.groupSize, grid.rows, grid.across)
	c.finishMoments(op, sums, grid.rows, shift)
}

func (c *compiler) finishMoments(op *compute.Moments, sums compute.Tensor, rows int, shift compute.Tensor) {
	c.totals("finish_moments", sums, rows, op.In.C, op.In.Pixels()).
		pointer(shift, op.Mean, op.Variance, op.RollingMean, op.RollingVariance).args(op.RollingRate)
}

func (c *compiler) fold(op *compute.Fold) {
	c.launch("column_totals.cl", "fold").args(op.Mean.Len()).
		pointer(op.Mean, op.Variance, op.Scale, op.Bias, op.OutScale, op.OutBias).
		over(op.Mean.Len())
}

func (c *compiler) normalize(op *compute.Normalize) {
	l, _ := c.normalizePass("normalize_forward", op, op.Out.Shape, vectorWidth(op.In, op.Residual, op.Out), 4, 4)
	l.define("BACKWARD", false).tensor("out", op.Out)
}

func (c *compiler) normalizeBackward(op *compute.NormalizeBackward) {
	forward := op.Forward
	if forward.After == compute.Linear {
		forward.Residual = compute.Tensor{}
	}
	in, normalized := forward.In, forward.Mean.Present()
	width := vectorWidth(in, forward.Residual, op.OutDelta, op.InDelta, op.ResidualDelta)
	var corrections compute.Tensor
	pass := func(sums, writes bool) {
		l, grid := c.normalizePass("normalize_backward", &forward, op.OutDelta.Shape, width, 2, 3)
		var partial compute.Tensor
		if sums {
			l.label = "normalize_sums"
			partial = c.scratch(2 * grid.rows * in.C)
		}
		l.define("BACKWARD", true).define("SUMS", sums).define("WRITES", writes).
			tensor("out_delta", op.OutDelta).tensor("in_delta", op.InDelta).tensor("residual_delta", op.ResidualDelta).
			pointer(partial, corrections).
			setting("ADD_IN", bit(writes && op.AccumulateIn)).setting("ADD_RESIDUAL", bit(writes && op.AccumulateResidual))
		if sums {
			c.totals("finish_normalize_sums", partial, grid.rows, in.C, in.Pixels()).
				pointer(forward.Variance, op.ScaleDelta, op.BiasDelta, corrections).accumulates(op.AccumulateParameters)
		}
	}
	writes := op.InDelta.Present() || op.ResidualDelta.Present()
	if !normalized {
		pass(op.ScaleDelta.Present() || op.BiasDelta.Present(), writes)
		return
	}
	corrections = c.scratch(2 * in.C)
	pass(true, false)
	if writes {
		pass(false, true)
	}
}

// normalizePass starts a launch of normalize.cl with its FORWARD_ARGUMENTS.
func (c *compiler) normalizePass(kernel string, op *compute.Normalize, out compute.Shape, width, ahead, resident int) (*launch, columns) {
	if op.Pool || !c.hardware.GPU {
		ahead = 1
	}
	grid := c.columns(out.Pixels(), out.C, width, ahead, resident)
	dropout := op.Dropout
	l := c.launch("normalize.cl", kernel).define("WIDTH", width).define("POOL", op.Pool).define("AHEAD", ahead).
		tensor("in", op.In).tensor("residual", op.Residual).pointer(op.Mean, op.Variance, op.Scale, op.Bias).
		args(out.Pixels(), out.C, grid.laneBits).divisor(out.W, out.H*out.W).
		setting("ACTIVATION", int(op.Activation)).setting("AFTER", int(op.After)).
		setting("RESIDUAL", bit(op.Residual.Present())).setting("DROPOUT", bit(dropout.Probability > 0)).
		args(dropout.Threshold(), 1/(1-dropout.Probability))
	if dropout.Probability > 0 {
		l.stepBits(func(step compute.Step) uint32 { return uint32(dropout.Stream(step)) }).
			stepBits(func(step compute.Step) uint32 { return uint32(step.FirstImage) })
	} else {
		l.args(0, 0)
	}
	l.groups(c.groupSize, grid.rows, grid.across)
	return l, grid
}
