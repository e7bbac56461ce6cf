package host

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

// activation applies a compute.Activation to rows of values.
type activation struct {
	kind compute.Activation
	// A bent activation only multiplies negative values by a slope, which other routines do in
	// passing. For the others, that slope is 1.
	bent              bool
	slope             float32
	value, derivative func(*simd.Map) // nil for the rare functions that have no routine
	scalars           []float32
}

func (d *device) activation(kind compute.Activation) *activation {
	a := &activation{kind: kind, slope: 1}
	use := func(value, derivative func(*simd.Map), scalars ...float32) {
		a.value, a.derivative, a.scalars = value, derivative, scalars
	}
	switch s := d.set; kind {
	case compute.Linear, compute.Leaky, compute.ReLU, compute.Relie:
		a.bent, a.slope = true, kind.Slope(-1)
		use(s.Bent, s.BentSlope, a.slope)
	case compute.ReLU6:
		use(s.Bounded, s.BoundedSlope, 0, 0, 6)
	case compute.HardTan:
		use(s.Bounded, s.BoundedSlope, 0, -1, 1)
	case compute.LHTan:
		use(s.Bounded, s.BoundedSlope, 0.001, 0, 1)
	case compute.Logistic:
		use(s.Sigmoid, s.SigmoidSlope, 1, 1, 0)
	case compute.Loggy:
		use(s.Sigmoid, s.SigmoidSlope, 1, 2, -1)
	case compute.Tanh:
		use(s.Sigmoid, s.SigmoidSlope, 2, 2, -1)
	case compute.Swish:
		use(s.Swish, s.GatedSlope, 1, 0)
	case compute.GELU:
		use(s.Gated, s.GatedSlope, 2*0.797885, 2*0.035677)
	case compute.Mish:
		use(s.Mish, s.MishSlope)
	case compute.HardSigmoid:
		use(s.HardSigmoid, nil)
	case compute.HardSwish:
		use(s.HardSwish, nil)
	case compute.ExactGELU:
		use(s.ExactGELU, nil)
	}
	return a
}

func (a *activation) linear() bool { return a.kind == compute.Linear }

// apply returns where the values are: in out, or for Linear still in x.
func (a *activation) apply(w *worker, rows, count int, out, x operand) operand {
	switch {
	case a.linear():
		return x
	case a.value != nil:
		w.with(a.scalars...).apply(a.value, rows, count, out, x)
	default:
		for i := range rows {
			to := row(out, i, count)
			for c, value := range row(x, i, count) {
				to[c] = a.kind.Apply(value)
			}
		}
	}
	return out
}

// carryBack multiplies delta by the slope at x. It returns out, or for Linear delta itself.
func (a *activation) carryBack(w *worker, rows, count int, out, delta, x operand) operand {
	switch {
	case a.linear():
		return delta
	case a.derivative != nil:
		w.with(a.scalars...).apply(a.derivative, rows, count, out, delta, x)
	default:
		for i := range rows {
			to, from := row(out, i, count), row(delta, i, count)
			for c, value := range row(x, i, count) {
				to[c] = from[c] * a.kind.Slope(value)
			}
		}
	}
	return out
}

// addThen applies the activation to x + residual.
func (a *activation) addThen(w *worker, rows, count int, out, x, residual operand) {
	w.with(a.slope).apply(w.AddBent, rows, count, out, x, residual)
	if !a.bent {
		a.apply(w, rows, count, out, out)
	}
}
