package host

import (
	"math"

	"github.com/darknet/darknet/compute"
)

func init() { implement(plainUpdate) }

// adamCorrections returns what Adam divides its two moments by.
func adamCorrections(op *compute.Update, step *compute.Step) (first, second float32) {
	t := float64(step.Number)
	return float32(1 - math.Pow(float64(op.Momentum), t)), float32(1 - math.Pow(float64(op.Beta2), t))
}

func plainUpdate(d *device, op *compute.Update) kernel {
	w, deltas := elements[float32](op.Values), elements[float32](op.Deltas)
	u, v, fault := elements[float32](op.Velocity), elements[float32](op.Second), elements[int32](op.Fault)
	batch := float32(op.Batch)
	return d.each(len(op.Segments), func(step *compute.Step, s int) {
		if fault != nil && fault[0] != 0 {
			return
		}
		segment := op.Segments[s]
		rate := step.Rate * segment.RateScale
		first, second := adamCorrections(op, step)
		for i := segment.Offset; i < segment.Offset+segment.Count; i++ {
			g := deltas[i] - segment.Decay*batch*w[i]
			switch op.Optimizer {
			case compute.Adam:
				u[i] = op.Momentum*u[i] + (1-op.Momentum)*g
				v[i] = op.Beta2*v[i] + (1-op.Beta2)*g*g
				w[i] += rate * u[i] / first / (float32(math.Sqrt(float64(v[i]/second))) + op.Epsilon)
			case compute.Nesterov:
				u[i] += g
				w[i] += rate / batch * (g + op.Momentum*u[i])
				u[i] *= op.Momentum
			default:
				u[i] += g
				w[i] += rate / batch * u[i]
				u[i] *= op.Momentum
			}
		}
	})
}
