package host

import (
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
)

func init() {
	implement(plainSoftmax)
	implement(plainCost)
	implement(plainRecord)
}

func plainSoftmax(d *device, op *compute.Softmax) kernel {
	in, out := viewOf(op.In), viewOf(op.Out)
	length := in.C / op.Groups
	return d.each(in.Pixels()*op.Groups, func(_ *compute.Step, run int) {
		p, first := run/op.Groups, run%op.Groups*length
		softmax(out.pixel(p)[first:][:length], in.pixel(p)[first:][:length], op.Temperature)
	})
}

func softmax(to, from []float32, temperature float32) {
	largest := slices.Max(from)
	var sum float64
	for i, value := range from {
		to[i] = float32(math.Exp(float64((value - largest) / temperature)))
		sum += float64(to[i])
	}
	for i := range to {
		to[i] /= float32(sum)
	}
}

func plainCost(d *device, op *compute.Cost) kernel {
	prediction, truth, deltas := viewOf(op.Prediction), viewOf(op.Truth), viewOf(op.Delta)
	losses := elements[float32](op.Losses)
	return d.each(prediction.N, func(_ *compute.Step, n int) {
		var sum float64
		for i := range prediction.H * prediction.W * prediction.C {
			loss, delta := score(op.Measure, float64(*prediction.element(n, i)), float64(*truth.element(n, i)))
			sum += loss
			if deltas.present() {
				put(deltas.element(n, i), op.Scale*float32(delta), op.Accumulate)
			}
		}
		if losses != nil {
			losses[n] = float32(sum)
		}
	})
}

func score(measure compute.Measure, prediction, truth float64) (loss, delta float64) {
	difference, sign := truth-prediction, -1.0
	if difference > 0 {
		sign = 1
	}
	switch size := math.Abs(difference); {
	case measure == compute.CrossEntropy:
		return -truth * math.Log(max(prediction, 1e-37)), difference
	case measure == compute.Binary:
		return -truth*math.Log(max(prediction, 1e-37)) - (1-truth)*math.Log(max(1-prediction, 1e-37)), difference
	case measure == compute.Masked && truth == compute.NoTruth:
		return 0, 0
	case measure == compute.Absolute:
		return size, sign
	case measure == compute.Smooth && size >= 1:
		return 2*size - 1, sign
	}
	return difference * difference, difference
}

func plainRecord(_ *device, op *compute.Record) kernel {
	losses, history, fault := elements[float32](op.Losses), elements[float32](op.History), elements[int32](op.Fault)
	return func(step *compute.Step) {
		var sum float64
		for _, loss := range losses {
			sum += float64(loss)
		}
		put(&history[uint(step.Number)%uint(len(history))], op.Scale*float32(sum), step.Accumulate)
		if finite := math.Abs(sum) <= math.MaxFloat32; !finite && fault != nil && fault[0] == 0 {
			fault[0] = int32(step.Number)
		}
	}
}
