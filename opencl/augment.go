package opencl

import "github.com/darknet/darknet/compute"

func init() {
	register((*compiler).crop)
	register((*compiler).dropBlock)
}

func (c *compiler) crop(op *compute.Crop) {
	settings := *op
	c.launch("augment.cl", "crop").tensor("in", op.In).tensor("out", op.Out).
		args(op.Out.Len()).divisor(op.Out.C).args(op.In.H, op.In.W).divisor(op.Out.H, op.Out.W).
		args(op.Scale, op.Bias, op.Random, op.Flip, op.Angle, op.Saturation, op.Exposure, op.Shift).
		stepBits(func(step compute.Step) uint32 { return uint32(settings.Stream(step)) }).
		stepBits(func(step compute.Step) uint32 { return uint32(step.FirstImage) }).
		over(op.Out.Len())
}

func (c *compiler) dropBlock(op *compute.DropBlock) {
	const elementsPerItem = 8
	settings, in := *op, op.In
	c.launch("augment.cl", "drop_block").tensor("in", in).tensor("out", op.Out).
		divisor(in.C).args(in.H).divisor(in.W).args(op.Accumulate).
		stepBits(func(step compute.Step) uint32 { stream, _, _ := settings.At(step); return uint32(stream) }).
		stepBits(func(step compute.Step) uint32 { return uint32(step.FirstImage) }).
		stepBits(func(step compute.Step) uint32 { _, side, _ := settings.At(step); return uint32(side) }).
		stepBits(func(step compute.Step) uint32 { _, _, threshold := settings.At(step); return threshold }).
		groups(c.groupSize, ceilDiv(in.H*in.W*in.C, elementsPerItem*c.groupSize), in.N)
}
