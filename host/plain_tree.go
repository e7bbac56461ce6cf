package host

import (
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
)

func init() {
	implement(plainTreeSoftmax)
	implement(plainTreeCost)
}

func plainTreeSoftmax(d *device, op *compute.TreeSoftmax) kernel {
	in, out, starts := viewOf(op.In), viewOf(op.Out), compute.Siblings(op.Parents)
	return d.each(in.Pixels(), func(_ *compute.Step, p int) {
		for run, end := range starts[1:] {
			softmax(out.pixel(p)[starts[run]:end], in.pixel(p)[starts[run]:end], op.Temperature)
		}
	})
}

func plainTreeCost(d *device, op *compute.TreeCost) kernel {
	prediction, truth, delta := viewOf(op.Prediction), viewOf(op.Truth), viewOf(op.Delta)
	losses, starts := elements[float32](op.Losses), compute.Siblings(op.Parents)
	return d.each(prediction.N, func(_ *compute.Step, n int) {
		chances, deltas := prediction.pixel(n), delta.pixel(n)
		clear(deltas)
		losses[n] = 0
		largest := slices.Max(truth.pixel(n))
		for class := slices.Index(truth.pixel(n), largest); class >= 0 && largest > 0; class = int(op.Parents[class]) {
			next, _ := slices.BinarySearch(starts, int32(class+1))
			for sibling := starts[next-1]; sibling < starts[next]; sibling++ {
				deltas[sibling] = -chances[sibling]
			}
			deltas[class]++
			losses[n] -= float32(math.Log(max(float64(chances[class]), 1e-37)))
		}
	})
}
