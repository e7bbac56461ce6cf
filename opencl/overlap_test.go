package opencl

import (
	"slices"
	"testing"

	"github.com/darknet/darknet/compute"
)

func TestTheMainQueueWaitsWhereItMeetsAWeightDelta(t *testing.T) {
	d := openTier(t, portable, Options{Precision: compute.FP32, overlap: true})
	memory, err := d.Alloc(4 << 10)
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Release()
	image := compute.Shape{N: 1, H: 2, W: 2, C: 4}
	in, delta, other := compute.Dense(memory, 0, compute.Float32, image), compute.Dense(memory, 16, compute.Float32, image), compute.Vector(memory, 32, 16)
	weights := compute.Dense(memory, 64, compute.Float32, compute.Shape{N: 4, H: 1, W: 1, C: 4})
	fill := func(out compute.Tensor) compute.Op { return &compute.Fill{Out: out} }
	weightDelta := &compute.ConvWeightDelta{Filter: compute.Filter{Window: window(1, 1, 0), Groups: 1}, In: in, OutDelta: delta, WeightDelta: weights}
	// So deep a product is split, and takes two launches and scratch memory.
	long := compute.Dense(memory, 128, compute.Float32, compute.Shape{N: 1, H: 1, W: 512, C: 1})
	splitDelta := &compute.ConvWeightDelta{Filter: weightDelta.Filter, In: long, OutDelta: long, WeightDelta: compute.Vector(memory, 96, 1)}
	read := func(from compute.Tensor) compute.Op {
		return &compute.Copy{In: from, Out: other.Reshaped(from.Shape), Scale: 1}
	}
	for name, c := range map[string]struct {
		ops    []compute.Op
		waiter int // for the weight delta; -1 if that must stay on the main queue
	}{
		"its input is overwritten": {[]compute.Op{fill(delta), weightDelta, read(delta), fill(in), fill(other)}, 3},
		"its result is read":       {[]compute.Op{fill(delta), weightDelta, read(weights), fill(other)}, 2},
		"the run ends":             {[]compute.Op{fill(delta), weightDelta, fill(other), fill(other)}, 3},
		"another ends the run":     {[]compute.Op{fill(delta), weightDelta, fill(other), splitDelta}, 3},
		"it comes first":           {[]compute.Op{weightDelta, fill(other)}, -1},
		"it comes last":            {[]compute.Op{fill(delta), weightDelta}, -1},
	} {
		t.Run(name, func(t *testing.T) {
			p, err := d.compile(c.ops)
			if err != nil {
				t.Fatal(err)
			}
			side := slices.IndexFunc(p.launches, func(l *launch) bool { return l.Order.Side })
			waiter := slices.IndexFunc(p.launches, func(l *launch) bool { return !l.Order.Side && l.Order.After != nil })
			if waiter != c.waiter || side < 0 != (waiter < 0) {
				t.Errorf("launch %d is on the side queue, and %d waits", side, waiter)
			} else if side >= 0 && (p.launches[waiter].Order.After != p.launches[side].Order.Done || p.launches[side].Order.After != p.launches[side-1].Order.Done) {
				t.Error("a launch waits for the wrong one")
			}
			if err := runOnce(p, nil); err != nil {
				t.Error(err)
			}
		})
	}
}
