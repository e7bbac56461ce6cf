package opencl

import "github.com/darknet/darknet/compute"

// A forward pass is its backward kernel without a delta.
func init() {
	register((*compiler).channelNorm)
	register(func(c *compiler, op *compute.ChannelNorm) {
		c.channelNorm(&compute.ChannelNormBackward{Norm: op.Norm, In: op.In, InDelta: op.Out})
	})
	register((*compiler).responseNorm)
	register(func(c *compiler, op *compute.ResponseNorm) {
		c.responseNorm(&compute.ResponseNormBackward{Response: op.Response, In: op.In, InDelta: op.Out})
	})
}

func (c *compiler) acrossChannels(kernel string, in, delta, out compute.Tensor) *launch {
	if !delta.Present() {
		delta.Type = out.Type // one program fewer
	}
	return c.launch("channel_norm.cl", kernel).tensor("in", in).tensor("delta", delta).tensor("out", out)
}

func (c *compiler) channelNorm(op *compute.ChannelNormBackward) {
	l := c.acrossChannels("channel_norm", op.In, op.OutDelta, op.InDelta).args(op.In.Pixels(), op.In.C, int(op.Norm), op.Accumulate)
	c.teams(l, op.In.Pixels(), op.In.C)
}

func (c *compiler) responseNorm(op *compute.ResponseNormBackward) {
	c.acrossChannels("response_norm", op.In, op.OutDelta, op.InDelta).
		args(op.In.Len()).divisor(op.In.C).args(op.Size, op.Alpha, op.Beta, op.Kappa, op.Accumulate).
		over(op.In.Len())
}
