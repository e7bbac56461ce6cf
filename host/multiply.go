package host

import "github.com/darknet/darknet/compute"

func init() {
	accelerate(fastMultiply)
	accelerate(fastFactorDelta)
}

// repeatedRow returns a row of a tensor that is repeated along its images and pixels where it has only one.
func repeatedRow(v *view, n, y int) operand {
	row := v.from((n%v.N*v.H + y%v.H) * v.W)
	if v.W == 1 {
		row.Stride = 0
	}
	return row
}

// fastMultiply takes factors that have every channel.
func fastMultiply(d *device, op *compute.Multiply) (string, kernel) {
	in, factor, out := viewOf(op.In), viewOf(op.Factor), viewOf(op.Out)
	if !in.present() || factor.C != out.C {
		return "", nil
	}
	routine := d.set.Times
	if op.Accumulate {
		routine = d.set.AddTimes
	}
	return "multiply", d.eachRow(&out, 1, func(w *worker, _ *compute.Step, n, y int) {
		start := (n*out.H + y) * out.W
		w.apply(routine, out.W, out.C, out.from(start), in.from(start), repeatedRow(&factor, n, y))
	})
}

// fastFactorDelta takes factors that have every image and every channel.
func fastFactorDelta(d *device, op *compute.FactorDelta) (string, kernel) {
	in, out, delta := viewOf(op.In), viewOf(op.OutDelta), viewOf(op.Delta)
	if !in.present() || delta.N != out.N || delta.C != out.C {
		return "", nil
	}
	return "factor delta", d.eachRow(&delta, out.Len()/delta.Len(), func(w *worker, step *compute.Step, n, first int) {
		sums := repeatedRow(&delta, n, first)
		if accumulate := op.Accumulate || op.Parameter && step.Accumulate; !accumulate {
			w.with(0).apply(w.Fill, delta.W, delta.C, sums)
		}
		for y := first; y < out.H; y += delta.H {
			start := (n*out.H + y) * out.W
			w.apply(w.AddTimes, out.W, out.C, sums, in.from(start), out.from(start))
		}
	})
}
