package opencl

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/opencl/driver"
)

func init() {
	register((*compiler).maxPool)
	register((*compiler).maxPoolBackward)
	register((*compiler).averagePool)
	register((*compiler).averagePoolBackward)
}

// window adds the window of window.cl.
func (l *launch) window(w compute.Window, in, out compute.Shape) *launch {
	words := []uint32{uint32(w.Height), uint32(w.Width), uint32(w.PadY), uint32(w.PadX), uint32(w.Dilation)}
	for _, size := range []int{w.StrideY, w.StrideX, in.H, in.W, out.H, out.W} {
		words = append(words, divisorWords(size)...)
	}
	return l.args(driver.Bytes(words))
}

// pool starts a kernel of pool.cl.
func (c *compiler) pool(kernel string, in, out, winners compute.Tensor) *launch {
	width := vectorWidth(in, out, winners)
	if !winners.Present() {
		winners.Type = compute.Uint8 // so that training and inference share a program
	}
	l := c.launch("pool.cl", kernel).define("WIDTH", width).
		tensor("in", in).tensor("out", out).tensor("winners", winners).args(out.Len() / width).divisor(out.C / width)
	l.over(out.Len() / width)
	return l
}

func (c *compiler) maxPool(op *compute.MaxPool) {
	if inPyramid(op) {
		c.maxPoolPyramid(op)
		return
	}
	c.pool("max_pool", op.In, op.Out, op.Winners).window(op.Window, op.In.Shape, op.Out.Shape)
}

// pyramidPlane lets two planes of eight channels fit the 32 KB of local memory that OpenCL promises.
const pyramidPlane = 484

func inPyramid(op *compute.MaxPool) bool {
	w := op.Window
	return !op.Winners.Present() && op.Out.Shape == op.In.Shape && op.In.H*op.In.W <= pyramidPlane && w.Height >= 5 &&
		w == compute.Window{Height: w.Height, Width: w.Height, StrideY: 1, StrideX: 1, PadY: w.PadY, PadX: w.PadY, Dilation: 1}
}

// maxPoolPyramid also takes up to two following pools of the same input.
func (c *compiler) maxPoolPyramid(op *compute.MaxPool) {
	l := c.launch("pool_pyramid.cl", "max_pool_pyramid")
	outs := []compute.Tensor{op.Out, op.Out, op.Out}
	sizes, pads := []uint32{uint32(op.Height), 0, 0, 0}, []uint32{uint32(op.PadY), 0, 0, 0}
	count := 1
	for ; count < len(outs); count++ {
		next, isPool := c.following().(*compute.MaxPool)
		if !isPool || !inPyramid(next) || next.In != op.In || next.Out.Type != op.Out.Type {
			break
		}
		outs[count], sizes[count], pads[count] = next.Out, uint32(next.Height), uint32(next.PadY)
		c.at++
	}
	width := vectorWidth(op.In, outs[0], outs[1], outs[2])
	l.define("WIDTH", width).define("PLANE", pyramidPlane).
		tensor("in", op.In).tensor("out", outs[0]).tensor("second", outs[1]).tensor("third", outs[2]).
		args(driver.Bytes(sizes), driver.Bytes(pads)).divisor(op.In.C/width).args(op.In.H).divisor(op.In.W).
		groups(c.groupSize, op.In.N*op.In.C/width, count)
}

func (c *compiler) maxPoolBackward(op *compute.MaxPoolBackward) {
	c.pool("max_pool_backward", op.OutDelta, op.InDelta, op.Winners).
		window(op.Window, op.InDelta.Shape, op.OutDelta.Shape).args(op.Accumulate)
}

func isGlobal(w compute.Window, in, out compute.Shape) bool {
	return out.H*out.W == 1 && w.PadY == 0 && w.PadX == 0 && w.Dilation == 1 && w.Height >= in.H && w.Width >= in.W
}

func (c *compiler) averagePool(op *compute.AveragePool) {
	if isGlobal(op.Window, op.In.Shape, op.Out.Shape) {
		c.sumPixels(compute.Tensor{}, op.In, op.Out, 1/float32(op.In.H*op.In.W)).args(false)
		return
	}
	c.pool("average_pool", op.In, op.Out, compute.Tensor{}).window(op.Window, op.In.Shape, op.Out.Shape)
}

func (c *compiler) averagePoolBackward(op *compute.AveragePoolBackward) {
	if in := op.InDelta; isGlobal(op.Window, in.Shape, op.OutDelta.Shape) {
		c.scaledProduct(&compute.Multiply{Factor: op.OutDelta, Out: in, Accumulate: op.Accumulate}, 1/float32(in.H*in.W))
		return
	}
	c.pool("average_pool_backward", op.OutDelta, op.InDelta, compute.Tensor{}).
		window(op.Window, op.InDelta.Shape, op.OutDelta.Shape).args(op.Accumulate)
}
