package host

import (
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
)

func init() { accelerate(fastSoftmax) }

// fastSoftmax takes images that are a row of many pixels, as attention and box distributions have. A chunk of short
// pixels shares one largest value, and a pixel that lies too far below it is done again by itself.
func fastSoftmax(d *device, op *compute.Softmax) (string, kernel) {
	in, out := viewOf(op.In), viewOf(op.Out)
	area := in.H * in.W
	if in.H > 1 || area == 1 || op.Groups != 1 || op.Temperature <= 0 {
		return "", nil
	}
	const leastSum = 1e-15
	size := ceilDiv(chunkElements, in.C)
	if in.C > 4*lineFloats {
		size = 1
	}
	chunks := ceilDiv(area, size)
	d.needScratch(max(in.C, lineFloats))
	powers := func(w *worker, start, pixels int) {
		w.with(w.largest(pixels, in.C, in.from(start)), 1/op.Temperature).apply(w.Exp, pixels, in.C, out.from(start), in.from(start))
	}
	return "softmax", d.ranges(in.N*chunks, 4*size*in.C, func(w *worker, _ *compute.Step, first, end int) {
		for chunk := first; chunk < end; chunk++ {
			start, pixels := chunk/chunks*area+chunk%chunks*size, min(size, area-chunk%chunks*size)
			powers(w, start, pixels)
			for p := start; p < start+pixels; p++ {
				sum := total(out.pixel(p))
				if sum < leastSum {
					powers(w, p, 1)
					sum = total(out.pixel(p))
				}
				w.with(1/sum).apply(w.Scale, 1, in.C, out.from(p), out.from(p))
			}
		}
	})
}

// largest uses scratch for a row, or for a cache line if that is longer.
func (w *worker) largest(rows, count int, values operand) float32 {
	best := everyRow(w.scratch)
	w.with(-math.MaxFloat32).apply(w.Fill, 1, max(count, lineFloats), best)
	w.apply(w.Largest, rows, count, best, best, values)
	for ; count > lineFloats; count -= count / 2 {
		w.apply(w.Largest, 1, count/2, best, best, everyRow(w.scratch[count-count/2:]))
	}
	return slices.Max(w.scratch[:count])
}
