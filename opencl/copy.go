package opencl

import "github.com/darknet/darknet/compute"

func init() { register((*compiler).copy) }

func (c *compiler) copy(op *compute.Copy) {
	width := vectorWidth(op.In, op.Out)
	count := op.Out.Len() / width
	c.launch("copy.cl", "copy").define("WIDTH", width).
		tensor("in", op.In).tensor("out", op.Out).
		args(count).divisor(op.Out.C/width).args(op.Scale, op.Keep).
		over(count)
}
