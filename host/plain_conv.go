package host

import "github.com/darknet/darknet/compute"

func init() {
	implement(plainConv)
	implement(plainConvBackward)
	implement(plainConvWeightDelta)
}

// covered returns the input pixel under a cell of an output pixel's window.
func covered(w *compute.Window, cell, y, x int) (inY, inX int) {
	return y*w.StrideY - w.PadY + cell/w.Width*w.Dilation, x*w.StrideX - w.PadX + cell%w.Width*w.Dilation
}

// covering returns the output pixel whose window has an input pixel under a cell, if there is one.
func covering(w *compute.Window, out *view, cell, inY, inX int) (y, x int, ok bool) {
	y, x = inY+w.PadY-cell/w.Width*w.Dilation, inX+w.PadX-cell%w.Width*w.Dilation
	ok = y%w.StrideY == 0 && x%w.StrideX == 0
	y, x = y/w.StrideY, x/w.StrideX
	return y, x, ok && out.inside(y, x)
}

func plainConv(d *device, op *compute.Conv) kernel {
	in, round := dequantized(op.In, op.Levels)
	residual, widen := dequantized(op.Residual, op.ResidualLevels)
	out := viewOf(op.Out)
	weights, scale, bias := elements[float32](op.Weights), elements[float32](op.Scale), elements[float32](op.Bias)
	depth, filters, cells := in.C/op.Groups, out.C/op.Groups, op.Cells()
	if d.int8 && op.Levels != nil {
		var level kernel
		in, weights, level = plainLeveled(op, in)
		round = sequence(round, level)
	}
	return sequence(round, widen, d.each(out.Pixels(), func(_ *compute.Step, p int) {
		n, y, x := out.place(p)
		for f := range out.C {
			var sum float64
			for cell := range cells {
				if inY, inX := covered(&op.Window, cell, y, x); in.inside(inY, inX) {
					pixel := in.at(n, inY, inX)[f/filters*depth:]
					for c, weight := range weights[(f*cells+cell)*depth:][:depth] {
						sum += float64(weight) * float64(pixel[c])
					}
				}
			}
			value := op.Activation.Apply(valueOr(scale, f, 1)*float32(sum) + valueOr(bias, f, 0))
			if residual.present() {
				value += residual.pixel(p)[f]
			}
			out.pixel(p)[f] = op.After.Apply(value)
		}
	}))
}

func plainConvBackward(d *device, op *compute.ConvBackward) kernel {
	in, out, weights := viewOf(op.InDelta), viewOf(op.OutDelta), elements[float32](op.Weights)
	depth, filters, cells := in.C/op.Groups, out.C/op.Groups, op.Cells()
	return d.each(in.Pixels(), func(_ *compute.Step, p int) {
		n, inY, inX := in.place(p)
		for c := range in.C {
			first, within := c/depth*filters, c%depth
			var sum float64
			for cell := range cells {
				if y, x, ok := covering(&op.Window, &out, cell, inY, inX); ok {
					for f, delta := range out.at(n, y, x)[first:][:filters] {
						sum += float64(delta) * float64(weights[((first+f)*cells+cell)*depth+within])
					}
				}
			}
			put(&in.pixel(p)[c], float32(sum), op.Accumulate)
		}
	})
}

func plainConvWeightDelta(d *device, op *compute.ConvWeightDelta) kernel {
	in, out, deltas := viewOf(op.In), viewOf(op.OutDelta), elements[float32](op.WeightDelta)
	depth, filters, cells := in.C/op.Groups, out.C/op.Groups, op.Cells()
	return d.each(out.C*cells*depth, func(step *compute.Step, i int) {
		f, cell := i/(cells*depth), i/depth%cells
		c := f/filters*depth + i%depth
		top, left := covered(&op.Window, cell, 0, 0)
		var sum float64
		for n := range out.N {
			for y := range out.H {
				for x := range out.W {
					if inY, inX := top+y*op.StrideY, left+x*op.StrideX; in.inside(inY, inX) {
						sum += float64(in.at(n, inY, inX)[c]) * float64(out.at(n, y, x)[f])
					}
				}
			}
		}
		put(&deltas[i], float32(sum), op.Accumulate || step.Accumulate)
	})
}
