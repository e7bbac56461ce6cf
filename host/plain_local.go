package host

import "github.com/darknet/darknet/compute"

func init() {
	implement(plainLocal)
	implement(plainLocalBackward)
	implement(plainLocalWeightDelta)
}

func plainLocal(d *device, op *compute.Local) kernel {
	in, weights, out := viewOf(op.In), viewOf(op.Weights), viewOf(op.Out)
	return d.each(weights.N, func(_ *compute.Step, filter int) {
		_, y, x := out.place(filter / out.C)
		for n := range out.N {
			var sum float32
			for cell := range op.Cells() {
				if inY, inX := covered(&op.Window, cell, y, x); in.inside(inY, inX) {
					sum += localProduct(in.at(n, inY, inX), weights.pixel(filter*op.Cells()+cell))
				}
			}
			out.at(n, y, x)[filter%out.C] = sum
		}
	})
}

// localProduct keeps four sums, so that no addition waits for the one before it.
func localProduct(a, b []float32) float32 {
	var s0, s1, s2, s3 float32
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0, s1, s2, s3 = s0+a[0]*b[0], s1+a[1]*b[1], s2+a[2]*b[2], s3+a[3]*b[3]
	}
	for i := range a {
		s0 += a[i] * b[i]
	}
	return s0 + s1 + s2 + s3
}

func plainLocalBackward(d *device, op *compute.LocalBackward) kernel {
	in, weights, out := viewOf(op.InDelta), viewOf(op.Weights), viewOf(op.OutDelta)
	return d.eachCovering(&op.Window, &in, &out, op.Accumulate, func(pixel []float32, cell, n, y, x int) {
		for f, delta := range out.at(n, y, x) {
			for c, weight := range weights.pixel(((y*out.W+x)*out.C+f)*op.Cells() + cell) {
				pixel[c] += delta * weight
			}
		}
	})
}

func plainLocalWeightDelta(d *device, op *compute.LocalWeightDelta) kernel {
	in, weights, out := viewOf(op.In), viewOf(op.WeightDelta), viewOf(op.OutDelta)
	return d.each(weights.Pixels(), func(step *compute.Step, row int) {
		filter, to := row/op.Cells(), weights.pixel(row)
		if !step.Accumulate {
			clear(to)
		}
		_, y, x := out.place(filter / out.C)
		if inY, inX := covered(&op.Window, row%op.Cells(), y, x); in.inside(inY, inX) {
			for n := range out.N {
				delta := out.at(n, y, x)[filter%out.C]
				for c, value := range in.at(n, inY, inX) {
					to[c] += delta * value
				}
			}
		}
	})
}
