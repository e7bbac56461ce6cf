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

// multiplyRows takes factors that have every channel.
func multiplyRows(op *compute.Multiply) *rowOp {
	factor := viewOf(op.Factor)
	if !op.In.Present() || factor.C != op.Out.C {
		return nil
	}
	return &rowOp{input: op.In, output: op.Out, reach: sameRow, work: mapWork, build: simply("multiply", func(w *worker, at *strips, y, end int) {
		routine := w.Times
		if op.Accumulate {
			routine = w.AddTimes
		}
		for ; y < end; y++ {
			w.apply(routine, op.Out.W, op.Out.C, at.out.from(y, 0), at.in.from(y, 0), repeatedRow(&factor, at.image, y))
		}
	})}
}

func fastMultiply(d *device, op *compute.Multiply) (string, kernel) {
	if rows := multiplyRows(op); rows != nil {
		return d.alone(rows)
	}
	return "", nil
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
