package opencl

import (
	"math"

	"github.com/darknet/darknet/compute"
)

// costs are a tier's times in nanoseconds on one compute unit. They were fitted to what `darknet tune
// --json` measured on an H100 and an H200 for classifiers and detectors. Only the order that they give matters.
type costs struct {
	product, load, step float64 // of a multiply-add, of an operand's element, and of the rest of a step
	store               float64 // of a 16-bit result
	// A work-group cannot go faster than this share of its steps' cost, plus its waits.
	alone, stepWait, startWait float64
	launch                     float64 // of one more
}

// costly is 1 for the activations beyond the plainest, most of which take an exponential.
func (p product) costly() float64 { return float64(bit(p.activation > compute.ReLU6)) }

// estimate returns about how many nanoseconds a product takes in a tiling.
func (d *device) estimate(p product, t tiling) float64 {
	if t.Winograd > 0 {
		return d.winogradEstimate(p, t)
	}
	k, units := tiers[t.Tier].costs, d.hardware.ComputeUnits
	m, n, depth := p.size(t.unit(p.pass))
	steps := float64(ceilDiv(ceilDiv(depth, t.D), t.Splits))
	perUnit := ceilDiv(ceilDiv(m, t.M)*ceilDiv(n, t.N)*p.groups*t.Splits, units)
	area := float64(t.M * t.N)

	if t.Tier == portable {
		// Its costs are those of a work-group of 128.
		k.step, k.alone = k.step*float64(t.items())/128, k.alone*128/float64(t.items())
	}
	step := float64(t.D)*(k.product*area+k.load*float64(t.M+t.N)) + k.step
	if t.Halo {
		// The narrower a tile, the more of its step was the copying of pixels.
		step *= 0.62 + 0.18*float64(t.N/64)
	}
	last := k.store * area * float64(1+bit(p.pass == weightsPass))
	if t.Tier != portable {
		last *= 1 + 0.45*p.costly() + 0.35*float64(bit(p.residual.Present()))
	}
	busy := float64(perUnit) * (steps*step + last)
	waiting := float64(ceilDiv(perUnit, t.Resident)) * (steps*(k.alone*step+k.stepWait) + last + k.startWait)
	// The longer of the two decides, but not sharply.
	total := math.Cbrt(busy*busy*busy + waiting*waiting*waiting)
	if t.Tier == wgmma && t.Teams > 1 {
		// One team stores while another multiplies, as fast as the tensor cores, the second cache or the copying allows.
		products, stores := steps*max(float64(t.D)*max(0.000272*area, 0.0151*float64(t.M+t.N)), 127), 0.63*last
		total = float64(perUnit-1)*math.Hypot(products, stores) + products + stores + 190
	}
	if t.Tier == portable {
		total *= d.taste.penalty(t)
	}
	if t.Splits > 1 {
		const partialSum = 0.18
		total += k.launch*float64(1+bit(p.moments != nil || p.takesDeltaSums())) + partialSum*float64(t.Splits*p.out.Len())/float64(units)
	}
	return total
}
