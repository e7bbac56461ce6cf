package opencl

import "github.com/darknet/darknet/compute"

func init() {
	register(func(c *compiler, op *compute.Multiply) { c.scaledProduct(op, 1) })
	register((*compiler).factorDelta)
}

// multiplying starts a kernel of multiply.cl.
func (c *compiler) multiplying(kernel string, width int, in, factor, out compute.Tensor) *launch {
	if !in.Present() {
		in.Type = factor.Type // one program fewer
	}
	return c.launch("multiply.cl", kernel).define("WIDTH", width).tensor("in", in).tensor("factor", factor).tensor("out", out)
}

func (c *compiler) scaledProduct(op *compute.Multiply, scale float32) {
	factor, out := op.Factor, op.Out
	width := vectorWidth(op.In, factor, out)
	if factor.C == 1 {
		width = vectorWidth(op.In, out)
	}
	c.multiplying("multiply", width, op.In, factor, out).args(out.Len()/width).divisor(out.C/width, out.H*out.W).
		args(bit(factor.N > 1)*factor.H*factor.W, factor.H*factor.W > 1, factor.C == 1, scale, op.Accumulate).
		over(out.Len() / width)
}

// factorDelta sums over one axis at a time: pixels, images, channels.
func (c *compiler) factorDelta(op *compute.FactorDelta) {
	in, terms, always, parameter := op.In, op.OutDelta, op.Accumulate, op.Parameter
	for {
		next := terms.Shape
		switch want := op.Delta.Shape; {
		case next.H*next.W > want.H*want.W:
			next.H, next.W = 1, 1
		case next.N > want.N:
			next.N = 1
		case next.C > want.C:
			next.C = 1
		}
		sums := op.Delta
		last := next.Len() <= sums.Len()
		if !last {
			sums = c.scratch(next.Len()).Reshaped(next)
		}
		var l *launch
		if sums.C < terms.C {
			l = c.multiplying("sum_channels", 1, in, terms, sums).args(terms.Pixels(), terms.C)
		} else {
			l = c.sumPixels(in, terms, sums, 1)
		}
		l.stepBits(func(step compute.Step) uint32 {
			return uint32(bit(last && (always || parameter && step.Accumulate)))
		})
		if sums.C < terms.C {
			c.teams(l, terms.Pixels(), terms.C)
		}
		if last {
			return
		}
		in, terms = compute.Tensor{}, sums
	}
}

// sumPixels sums in*terms over each image's pixels, or over the images, whichever out has fewer of.
// The caller adds whether to accumulate.
func (c *compiler) sumPixels(in, terms, out compute.Tensor, scale float32) *launch {
	width := vectorWidth(in, terms, out)
	count, each := out.Len()/width, terms.Pixels()/out.Pixels()
	pixelStep, termStep := each, 1
	if out.N < terms.N {
		pixelStep, termStep = 1, out.Pixels()
	}
	// Wide rows read whole cache lines; narrow ones share long sums among more work-groups.
	groupBits := bitsFor(c.groupSize)
	columnBits := min(max(min(bitsFor(out.C/width), 4), groupBits-bitsFor(ceilDiv(each, 4))), groupBits)
	for columnBits > 1 && count>>columnBits < c.hardware.ComputeUnits && each > 8*c.groupSize>>columnBits {
		columnBits--
	}
	l := c.multiplying("sum_pixels", width, in, terms, out).args(count).divisor(out.C/width).args(columnBits, each, pixelStep, termStep, scale)
	l.groups(c.groupSize, ceilDiv(count, 1<<columnBits))
	return l
}
