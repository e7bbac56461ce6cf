package opencl

import "github.com/darknet/darknet/compute"

func init() {
	register((*compiler).localForward)
	register((*compiler).localBackward)
	register((*compiler).localWeightDelta)
}

// local starts a kernel of local.cl that makes count results.
func (c *compiler) local(kernel string, w compute.Window, in, weights, out compute.Tensor, count int) *launch {
	width := vectorWidth(in, weights)
	return c.launch("local.cl", kernel).define("WIDTH", width).tensor("in", in).tensor("weights", weights).tensor("out", out).
		args(count).divisor(in.C/width).window(w, in.Shape, out.Shape).divisor(out.N, out.C)
}

func (c *compiler) localForward(op *compute.Local) {
	c.teams(c.local("local_forward", op.Window, op.In, op.Weights, op.Out, op.Out.Len()), op.Out.Len(), op.In.C/vectorWidth(op.In, op.Weights))
}

func (c *compiler) localBackward(op *compute.LocalBackward) {
	count := op.InDelta.Len() / vectorWidth(op.InDelta, op.Weights)
	c.local("local_backward", op.Window, op.InDelta, op.Weights, op.OutDelta, count).args(op.Accumulate).over(count)
}

func (c *compiler) localWeightDelta(op *compute.LocalWeightDelta) {
	count := op.WeightDelta.Len() / vectorWidth(op.In, op.WeightDelta)
	c.local("local_weight_delta", op.Window, op.In, op.WeightDelta, op.OutDelta, count).
		divisor(op.Height, op.Width).accumulates(false).over(count)
}
