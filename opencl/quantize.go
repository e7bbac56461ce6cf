package opencl

import (
	"errors"
	"slices"

	"github.com/darknet/darknet/compute"
)

func init() { register((*compiler).quantize) }

func (c *compiler) quantize(op *compute.Quantize) {
	const pixelsEach = 4
	width := vectorWidth(op.In, op.Out)
	c.launch("quantize.cl", "quantize").define("WIDTH", width).define("PIXELS", pixelsEach).tensor("in", op.In).tensor("out", op.Out).
		args(bufferArgument{c.floats(c.fitted(&op.Levels, op.In.C).Gains, op.Levels.Zeros).Buffer}, op.In.Pixels()).divisor(op.In.C / width).
		over(ceilDiv(op.In.Pixels(), pixelsEach) * op.In.C / width)
}

// fitted returns levels for so many channels, which after a failure are of no use.
func (c *compiler) fitted(levels *compute.Levels, channels int) *compute.Levels {
	if levels != nil && len(levels.Gains) == channels && len(levels.Zeros) == channels {
		return levels
	}
	c.fail(errors.New("the levels do not fit the channels"))
	return &compute.Levels{Gains: make([]float32, channels), Zeros: make([]float32, channels)}
}

// floats uploads some vectors as one constant.
func (c *compiler) floats(parts ...[]float32) compute.Tensor {
	return c.constant(compute.Float32, compute.Bytes(slices.Concat(parts...)))
}

// quantizingAt returns the op at a place if it takes the levels of a result.
func (c *compiler) quantizingAt(at int, result compute.Tensor) *compute.Quantize {
	if at < len(c.ops) {
		if op, is := c.ops[at].(*compute.Quantize); is && op.In == result {
			return op
		}
	}
	return nil
}
