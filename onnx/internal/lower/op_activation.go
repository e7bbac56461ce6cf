package lower

import (
	"maps"
	"math"

	"github.com/darknet/darknet/compute"
)

func init() {
	for name, activation := range map[string]compute.Activation{
		"Relu": compute.ReLU, "Sigmoid": compute.Logistic, "Tanh": compute.Tanh, "HardSwish": compute.HardSwish, "Mish": compute.Mish,
	} {
		operators[name] = func(n *node) *value { return n.activate(activation, n.in(0)) }
	}
	maps.Copy(operators, map[string]operator{
		"LeakyRelu": (*node).leakyReluOp, "Clip": (*node).clipOp, "HardSigmoid": (*node).hardSigmoidOp, "Softplus": (*node).softplusOp,
		"Elu":  func(n *node) *value { return n.elu(n.float("alpha", 1), 1) },
		"Selu": func(n *node) *value { return n.elu(n.float("alpha", 1.67326319), n.float("gamma", 1.05070102)) },
		"Swish": func(n *node) *value {
			alpha := n.float("alpha", 1)
			if alpha == 0 {
				return n.scaled(n.in(0), 0.5)
			}
			return n.scaled(n.activate(compute.Swish, n.scaled(n.in(0), alpha)), 1/alpha)
		},
		"Gelu": func(n *node) *value {
			if n.choice("approximate", "none", "tanh") == "tanh" {
				return n.activate(compute.GELU, n.in(0))
			}
			return n.activate(compute.ExactGELU, n.in(0))
		},
	})
}

func (l *lowering) scaled(x *value, by float32) *value {
	if by == 1 {
		return x
	}
	return l.binary(compute.Product, x, scalar(by))
}

func (l *lowering) activate(activation compute.Activation, x *value) *value {
	if x.known() && x.constant.whole && activation == compute.ReLU {
		return l.binary(compute.Larger, x, intsValue([]int64{0}))
	}
	if x.known() {
		return l.foldFloats(x, x, func(a, _ float32) float32 { return activation.Apply(a) })
	}
	o := x.ownOrder()
	m, op := l.arranged(x, o), compute.Normalize{Activation: activation}
	if m.step.kind == "shortcut" {
		op = compute.Normalize{After: activation} // the stage that follows a sum
	}
	return l.normalize(activation.String(), op, nil, nil, m).all().value(o, x.rank())
}

// near allows for a constant that an exporter has rounded.
func near(x float32, want float64) bool { return math.Abs(float64(x)-want) <= 1e-6*math.Abs(want) }

func (n *node) leakyReluOp() *value {
	alpha := n.float("alpha", 0.01)
	for _, activation := range []compute.Activation{compute.Leaky, compute.Relie} {
		if near(alpha, float64(activation.Slope(-1))) {
			return n.activate(activation, n.in(0))
		}
	}
	return n.binary(compute.Sloped, n.in(0), scalar(alpha))
}

func (n *node) clipOp() *value {
	bound := func(name string, input int) *value {
		if n.attribute(name) != nil {
			return scalar(n.float(name, 0))
		}
		return n.optional(input)
	}
	return n.clip(n.in(0), bound("min", 1), bound("max", 2))
}

// clip takes nil for no bound.
func (l *lowering) clip(x, low, high *value) *value {
	is := func(bound *value, want float32) bool {
		return !x.known() && bound != nil && bound.known() && l.number(bound) == want
	}
	switch {
	case is(low, 0) && is(high, 6):
		return l.activate(compute.ReLU6, x)
	case is(low, 0):
		x = l.activate(compute.ReLU, x)
	case low != nil:
		x = l.binary(compute.Larger, x, low)
	}
	if high != nil {
		x = l.binary(compute.Smaller, x, high)
	}
	return x
}

func (n *node) hardSigmoidOp() *value {
	x, alpha, beta := n.in(0), n.float("alpha", 0.2), n.float("beta", 0.5)
	if !near(alpha, 1.0/6) || beta != 0.5 {
		x = n.binary(compute.Sum, n.scaled(x, 6*alpha), scalar(6*beta-3))
	}
	return n.activate(compute.HardSigmoid, x)
}

// reread returns the first input for an operator that reads it more than once.
func (n *node) reread() *value {
	x := n.in(0).seenAs(n.in(0).view)
	x.sole = false
	return x
}

func (n *node) elu(alpha, gamma float32) *value {
	if alpha == 1 {
		return n.scaled(n.activate(compute.ELU, n.in(0)), gamma)
	}
	return n.scaled(n.binary(compute.Sloped, n.activate(compute.ELU, n.in(0)), scalar(alpha)), gamma)
}

// softplusOp takes max(x, 0) + ln(1 + exp(-|x|)), which cannot overflow.
func (n *node) softplusOp() *value {
	x := n.reread()
	power := n.unary(compute.Exponential, n.binary(compute.Smaller, x, n.negated(x)))
	return n.binary(compute.Sum, n.activate(compute.ReLU, x), n.unary(compute.Logarithm, n.binary(compute.Sum, power, scalar(1))))
}
