package simd

import (
	"math"
	"unsafe"

	"github.com/darknet/darknet/compute"
)

func (m *Map) row(operand, row int) []float32 {
	return unsafe.Slice(at(m.Operands[operand].Data, row*m.Operands[operand].Stride), m.Count)
}

// place is one element of all operands.
type place struct {
	*Map
	row, column int
}

func (p place) at(operand int) *float32 {
	return at(p.Operands[operand].Data, p.row*p.Operands[operand].Stride+p.column)
}

func (p place) get(operand int) float32 { return *p.at(operand) }

func (p place) normal(first int) float32 {
	return (p.get(first)-p.get(first+1))*p.get(first+2) + p.get(first+3)
}

func everywhere(do func(p place)) func(*Map) {
	return func(m *Map) {
		for row := range m.Rows {
			for column := range m.Count {
				do(place{m, row, column})
			}
		}
	}
}

// yields returns the routine that stores a value in operand 0.
func yields(value func(p place) float32) func(*Map) {
	return everywhere(func(p place) { *p.at(0) = value(p) })
}

func bentSlope(x, slope float32) float32 {
	if x > 0 {
		return 1
	}
	return slope
}

func logistic(x float32) float32 { return compute.Logistic.Apply(x) }

// distort uses that a primary lacks nothing within a sixth of a turn of its own hue, and the whole
// chroma from a third of a turn away.
func distort(p place) {
	r, g, b := p.get(0), p.get(1), p.get(2)
	value := max(r, g, b)
	chroma := value - min(r, g, b)
	hue := 4*chroma + r - g
	switch value {
	case r:
		hue = g - b
	case g:
		hue = 2*chroma + b - r
	}
	turns := float64(hue/max(chroma, 1e-30)/6 + p.Scalars[0])
	for c := range 3 {
		away := turns - float64(c)/3
		lack := min(max(float32(6*math.Abs(away-math.Round(away))-1), 0), 1)
		*p.at(c) = min(max(p.Scalars[2]*(value-p.Scalars[1]*chroma*lack), 0), 1)
	}
}

var mapTwins = Maps{
	Fill: yields(func(p place) float32 { return p.Scalars[0] }),
	Copy: func(m *Map) {
		for row := range m.Rows {
			copy(m.row(0, row), m.row(1, row))
		}
	},
	Scale: yields(func(p place) float32 { return p.Scalars[0] * p.get(1) }),
	Widen: yields(func(p place) float32 {
		return p.Scalars[0] * float32(*(*uint8)(unsafe.Add(unsafe.Pointer(at(p.Operands[1].Data, p.row*p.Operands[1].Stride)), p.column)))
	}),
	Blend:    yields(func(p place) float32 { return p.Scalars[0]*p.get(1) + p.Scalars[1]*p.get(2) }),
	Times:    yields(func(p place) float32 { return p.get(1) * p.get(2) }),
	AddTimes: yields(func(p place) float32 { return p.get(0) + p.get(1)*p.get(2) }),
	Distort:  everywhere(distort),
	AddBent:  yields(func(p place) float32 { return bend(p.get(1)+p.get(2), p.Scalars[0]) }),

	Normalize:      yields(func(p place) float32 { return bend(p.normal(1), p.Scalars[0]) }),
	NormalizeSlope: yields(func(p place) float32 { return p.get(1) * bentSlope(p.normal(2), p.Scalars[0]) }),
	NormalizeDelta: yields(func(p place) float32 { return p.get(1)*p.get(2) + p.normal(3) }),
	Moments: everywhere(func(p place) {
		distance := p.get(2) - p.get(3)
		*p.at(0) += distance
		*p.at(1) += distance * distance
	}),
	Sums: everywhere(func(p place) {
		*p.at(0) += p.get(2)
		*p.at(1) += p.get(2) * (p.get(3) - p.get(4))
	}),

	HardSigmoid: yields(func(p place) float32 { return compute.HardSigmoid.Apply(p.get(1)) }),
	HardSwish:   yields(func(p place) float32 { return compute.HardSwish.Apply(p.get(1)) }),
	ExactGELU:   yields(func(p place) float32 { return compute.ExactGELU.Apply(p.get(1)) }),
	Exp: yields(func(p place) float32 {
		return float32(math.Exp(float64(min(max((p.get(1)-p.Scalars[0])*p.Scalars[1], -80), 80))))
	}),
	Power:       yields(func(p place) float32 { return compute.Power.Apply(p.get(1), p.Scalars[0]) }),
	Standardize: yields(func(p place) float32 { return (p.get(1)-p.Scalars[0])*p.Scalars[1]*p.get(2) + p.get(3) }),

	Largest:       yields(func(p place) float32 { return max(p.get(1), p.get(2)) }),
	LargestOfFour: yields(func(p place) float32 { return max(p.get(1), p.get(2), p.get(3), p.get(4)) }),
	Contest: everywhere(func(p place) {
		if p.get(2) > p.get(0) {
			*p.at(0), *p.at(1) = p.get(2), p.Scalars[0]
		}
	}),
	Unpool: everywhere(func(p place) {
		winner := 0
		for cell := range 4 {
			if p.get(5+cell) > p.get(5+winner) {
				winner = cell
			}
		}
		delta := p.get(4) * bentSlope(p.get(5+winner), p.Scalars[0])
		for cell := range 4 {
			*p.at(cell) = 0
		}
		*p.at(winner) = delta
	}),
	Dropout: yields(func(p place) float32 {
		// The draw at the index before 0 is the hash of the stream itself.
		hash := compute.Stream(p.Key + math.Float32bits(p.get(2))).Bits(math.MaxUint32)
		if float32(hash*math.Float32bits(p.get(3))>>16) < p.Scalars[1] {
			return 0
		}
		return p.Scalars[0] * p.get(1)
	}),

	Bent:      yields(func(p place) float32 { return bend(p.get(1), p.Scalars[0]) }),
	BentSlope: yields(func(p place) float32 { return p.get(1) * bentSlope(p.get(2), p.Scalars[0]) }),
	Bounded: yields(func(p place) float32 {
		edge := min(max(p.get(1), p.Scalars[1]), p.Scalars[2])
		return edge + p.Scalars[0]*(p.get(1)-edge)
	}),
	BoundedSlope: yields(func(p place) float32 {
		if x := p.get(2); x > p.Scalars[1] && x < p.Scalars[2] {
			return p.get(1)
		}
		return p.get(1) * p.Scalars[0]
	}),
	Sigmoid: yields(func(p place) float32 { return p.Scalars[1]*logistic(p.Scalars[0]*p.get(1)) + p.Scalars[2] }),
	SigmoidSlope: yields(func(p place) float32 {
		return p.get(1) * p.Scalars[0] * p.Scalars[1] * compute.Logistic.Slope(p.Scalars[0]*p.get(2))
	}),
	Gated: yields(func(p place) float32 {
		x := p.get(1)
		return x * logistic(x*(p.Scalars[0]+p.Scalars[1]*x*x))
	}),
	GatedSlope: yields(func(p place) float32 {
		x := p.get(2)
		gate := logistic(x * (p.Scalars[0] + p.Scalars[1]*x*x))
		return p.get(1) * (gate + gate*(1-gate)*x*(p.Scalars[0]+3*p.Scalars[1]*x*x))
	}),
	Swish:     yields(func(p place) float32 { return p.get(1) * logistic(p.get(1)) }),
	Mish:      yields(func(p place) float32 { return compute.Mish.Apply(p.get(1)) }),
	MishSlope: yields(func(p place) float32 { return p.get(1) * compute.Mish.Slope(p.get(2)) }),

	Momentum: everywhere(func(p place) {
		g := p.get(2) + p.Scalars[0]*p.get(0)
		u := p.get(1) + g
		*p.at(0) += p.Scalars[1]*u + p.Scalars[2]*g
		*p.at(1) = u * p.Scalars[3]
	}),
	Adam: everywhere(func(p place) {
		s := &p.Scalars
		g := p.get(2) + s[0]*p.get(0)
		u, v := s[2]*p.get(1)+(1-s[2])*g, s[3]*p.get(3)+(1-s[3])*g*g
		*p.at(0) += s[1] * u / (float32(math.Sqrt(float64(v*s[4]))) + s[5])
		*p.at(1), *p.at(3) = u, v
	}),
}
