package onnx

import "github.com/darknet/darknet/compute"

func (t *translator) activate(x string, a compute.Activation) string {
	leaky := func(x string, slope float32) string {
		return t.with("LeakyRelu", []string{x}, floatAttribute("alpha", slope))
	}
	// tilted has one slope between two bounds and another outside.
	tilted := func(low, high, inside, outside, bias float32) string {
		return t.op("Add", t.affine(t.clip(x, low, high), inside-outside, bias), t.affine(x, outside, 0))
	}
	switch a {
	case compute.Linear:
		return x
	case compute.Leaky:
		return leaky(x, 0.1)
	case compute.Relie:
		return leaky(x, 0.01)
	case compute.Ramp:
		return t.affine(leaky(x, 0.1/1.1), 1.1, 0)
	case compute.ReLU:
		return t.op("Relu", x)
	case compute.ReLU6:
		return t.clip(x, 0, 6)
	case compute.HardTan:
		return t.clip(x, -1, 1)
	case compute.LHTan:
		return tilted(0, 1, 1, 0.001, 0)
	case compute.PLSE:
		return tilted(-4, 4, 0.125, 0.01, 0.5)
	case compute.Logistic:
		return t.op("Sigmoid", x)
	case compute.Loggy:
		return t.affine(t.op("Sigmoid", x), 2, -1)
	case compute.Tanh:
		return t.op("Tanh", x)
	case compute.ELU:
		return t.op("Elu", x)
	case compute.SELU:
		return t.with("Selu", []string{x}, floatAttribute("alpha", 1.6732), floatAttribute("gamma", 1.0507))
	case compute.GELU:
		return t.op("Mul", x, t.op("Sigmoid", t.op("Mul", x, t.affine(t.op("Mul", x, x), 2*0.035677, 2*0.797885))))
	case compute.Swish:
		return t.op("Mul", x, t.op("Sigmoid", x))
	case compute.Mish:
		return t.op("Mul", x, t.op("Tanh", t.op("Softplus", x)))
	case compute.HardMish:
		return t.op("Mul", x, t.clip(t.affine(x, 0.5, 1), 0, 1))
	case compute.Stair:
		half := t.op("Floor", t.affine(x, 0.5, 0))
		return t.op("Add", half, t.op("Relu", t.op("Sub", x, t.affine(half, 2, 1))))
	}
	t.failf("the activation %v cannot be exported", a)
	return x
}
