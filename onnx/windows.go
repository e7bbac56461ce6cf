package onnx

import (
	"math"

	"github.com/darknet/darknet/compute"
)

// padAfter returns the padding at an axis's end that gives a window so many places, and is the same as
// at its start if that does. It is negative if there are more places even without any.
func padAfter(size, places, extent, stride, before int) int {
	least := (places-1)*stride + extent - before - size
	if before >= least && before < least+stride {
		return before
	}
	return max(least, min(least+stride-1, 0))
}

// slide adds a convolution or a pool, whose first input is in.
func (t *translator) slide(operator string, w compute.Window, in, out compute.Shape, inputs []string, more ...attribute) string {
	below := padAfter(in.H, out.H, (w.Height-1)*w.Dilation+1, w.StrideY, w.PadY)
	right := padAfter(in.W, out.W, (w.Width-1)*w.Dilation+1, w.StrideX, w.PadX)
	pads := []int{w.PadY, w.PadX, max(below, 0), max(right, 0)}
	if operator != "Conv" && (max(pads[0], pads[2]) >= w.Height || max(pads[1], pads[3]) >= w.Width) {
		if operator != "MaxPool" {
			t.failf("a pool with as much padding as size cannot be exported")
		}
		// Runtimes refuse so much padding in a pool.
		inputs[0] = t.op("Pad", inputs[0], t.ints(0, 0, pads[0], pads[1], 0, 0, pads[2], pads[3]), t.scalar(-math.MaxFloat32))
		clear(pads)
	}
	more = append(more, intsAttribute("kernel_shape", w.Height, w.Width), intsAttribute("strides", w.StrideY, w.StrideX), intsAttribute("pads", pads...))
	if w.Dilation > 1 {
		more = append(more, intsAttribute("dilations", w.Dilation, w.Dilation))
	}
	value := t.with(operator, inputs, more...)
	if below < 0 || right < 0 {
		value = t.slice(t.slice(value, 2, 0, out.H), 3, 0, out.W)
	}
	return value
}

func (t *translator) filters(values []float32, s compute.Shape) string {
	return t.floats(channelsFirst(values, s), s.N, s.C, s.H, s.W)
}

func (t *translator) conv(op *compute.Conv) {
	weights := t.constant(op.Weights)
	if op.Scale.Present() {
		size := len(weights) / op.Weights.N
		for filter, scale := range t.constant(op.Scale) {
			for i := range size {
				weights[filter*size+i] *= scale
			}
		}
	}
	inputs := []string{t.read(op.In), t.filters(weights, op.Weights.Shape)}
	if op.Bias.Present() {
		inputs = append(inputs, t.floats(t.constant(op.Bias), op.Bias.Len()))
	}
	value := t.slide("Conv", op.Window, op.In.Shape, op.Out.Shape, inputs, intAttribute("group", op.Groups))
	t.write(op.Out, t.epilogue(value, op.Activation, op.Residual, op.After), false)
}

func (t *translator) epilogue(value string, activation compute.Activation, residual compute.Tensor, after compute.Activation) string {
	value = t.activate(value, activation)
	if residual.Present() {
		value = t.op("Add", value, t.read(residual))
	}
	return t.activate(value, after)
}

func (t *translator) deconv(op *compute.ConvBackward) {
	in, out := op.OutDelta, op.InDelta
	below := (in.H-1)*op.StrideY + (op.Height-1)*op.Dilation + 1 - op.PadY - out.H
	right := (in.W-1)*op.StrideX + (op.Width-1)*op.Dilation + 1 - op.PadX - out.W
	value := t.with("ConvTranspose", []string{t.read(in), t.filters(t.constant(op.Weights), op.Weights.Shape)},
		intAttribute("group", op.Groups), intsAttribute("strides", op.StrideY, op.StrideX),
		intsAttribute("dilations", op.Dilation, op.Dilation),
		intsAttribute("pads", op.PadY, op.PadX, max(below, 0), max(right, 0)),
		intsAttribute("output_padding", max(-below, 0), max(-right, 0)))
	t.write(out, value, op.Accumulate)
}

func block(side int) compute.Window {
	return compute.Window{Height: side, Width: side, StrideY: side, StrideX: side, Dilation: 1}
}

func (t *translator) averagePool(w compute.Window, in compute.Tensor, out compute.Shape) string {
	if w.Height == in.H && w.Width == in.W && w.PadY == 0 && w.PadX == 0 && out.H*out.W == 1 {
		return t.op("GlobalAveragePool", t.read(in))
	}
	return t.slide("AveragePool", w, in.Shape, out, []string{t.read(in)})
}

// local gathers each output pixel's window, and multiplies it by that pixel's filters.
func (t *translator) local(op *compute.Local) {
	in, out := op.In.Shape, op.Out.Shape
	pixels, size := out.H*out.W, op.Cells()*in.C
	table := make([]int32, 0, pixels*size)
	for pixel := range pixels {
		for cell := range op.Cells() {
			y := pixel/out.W*op.StrideY - op.PadY + cell/op.Width*op.Dilation
			x := pixel%out.W*op.StrideX - op.PadX + cell%op.Width*op.Dilation
			for c := range in.C {
				if y < 0 || y >= in.H || x < 0 || x >= in.W {
					table = append(table, -1)
				} else {
					table = append(table, int32((y*in.W+x)*in.C+c))
				}
			}
		}
	}
	windows := t.reshape(t.rearranged(op.In, table, compute.Shape{H: 1, W: 1, C: len(table)}), pixels, size, 1)
	value := t.op("MatMul", t.floats(t.constant(op.Weights), pixels, out.C, size), windows)
	t.write(op.Out, t.transpose(t.reshape(value, out.H, out.W, out.C), 0, 3, 1, 2), false)
}
