package host

import "github.com/darknet/darknet/compute"

func init() {
	implement(plainMultiply)
	implement(plainFactorDelta)
}

func plainMultiply(d *device, op *compute.Multiply) kernel {
	in, factor, out := viewOf(op.In), viewOf(op.Factor), viewOf(op.Out)
	return d.each(out.Pixels(), func(_ *compute.Step, p int) {
		n, y, x := out.place(p)
		factors, to := factor.at(n%factor.N, y%factor.H, x%factor.W), out.pixel(p)
		var from []float32
		if in.present() {
			from = in.pixel(p)
		}
		for c := range to {
			put(&to[c], valueOr(from, c, 1)*factors[min(c, len(factors)-1)], op.Accumulate)
		}
	})
}

// plainFactorDelta steps along each axis by the factor's size: through all places where that is 1,
// and past the end at once where it is not.
func plainFactorDelta(d *device, op *compute.FactorDelta) kernel {
	in, out, delta := viewOf(op.In), viewOf(op.OutDelta), viewOf(op.Delta)
	area, deltaArea := out.H*out.W, delta.H*delta.W
	return d.each(delta.Len(), func(step *compute.Step, i int) {
		pixel, channel := i/delta.C, i%delta.C
		var sum float64
		for n := pixel / deltaArea; n < out.N; n += delta.N {
			for p := n*area + pixel%deltaArea; p < (n+1)*area; p += deltaArea {
				for c := channel; c < out.C; c += delta.C {
					term := float64(out.pixel(p)[c])
					if in.present() {
						term *= float64(in.pixel(p)[c])
					}
					sum += term
				}
			}
		}
		put(&delta.pixel(pixel)[channel], float32(sum), op.Accumulate || op.Parameter && step.Accumulate)
	})
}
