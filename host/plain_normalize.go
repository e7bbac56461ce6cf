package host

import (
	"math"

	"github.com/darknet/darknet/compute"
)

func init() {
	implement(plainMoments)
	implement(plainFold)
	implement(plainNormalize)
	implement(plainNormalizeBackward)
}

// statistics is where a Moments op keeps its results.
type statistics struct {
	mean, variance, rollingMean, rollingVariance []float32
	rate                                         float32
	pixels                                       int
}

func statisticsOf(op *compute.Moments) *statistics {
	return &statistics{
		mean: elements[float32](op.Mean), variance: elements[float32](op.Variance),
		rollingMean: elements[float32](op.RollingMean), rollingVariance: elements[float32](op.RollingVariance),
		rate: op.RollingRate, pixels: op.In.Pixels(),
	}
}

// store takes a channel's mean and its sum of squared distances from it.
func (s *statistics) store(c int, mean, squares float64) {
	s.mean[c], s.variance[c] = float32(mean), float32(squares/float64(max(s.pixels-1, 1)))
	if s.rollingMean != nil {
		s.rollingMean[c] = (1-s.rate)*s.rollingMean[c] + s.rate*s.mean[c]
	}
	if s.rollingVariance != nil {
		s.rollingVariance[c] = (1-s.rate)*s.rollingVariance[c] + s.rate*s.variance[c]
	}
}

func plainMoments(d *device, op *compute.Moments) kernel {
	in, results := viewOf(op.In), statisticsOf(op)
	return d.each(in.C, func(_ *compute.Step, c int) {
		var mean, squares float64
		for p := range in.Pixels() {
			mean += float64(in.pixel(p)[c])
		}
		mean /= float64(in.Pixels())
		for p := range in.Pixels() {
			distance := float64(in.pixel(p)[c]) - mean
			squares += distance * distance
		}
		results.store(c, mean, squares)
	})
}

func inverseDeviation(variance float32) float32 {
	return float32(1 / math.Sqrt(float64(variance)+compute.Epsilon))
}

func plainFold(_ *device, op *compute.Fold) kernel {
	mean, variance := elements[float32](op.Mean), elements[float32](op.Variance)
	scale, bias := elements[float32](op.Scale), elements[float32](op.Bias)
	outScale, outBias := elements[float32](op.OutScale), elements[float32](op.OutBias)
	return func(*compute.Step) {
		for c := range outScale {
			outScale[c] = valueOr(scale, c, 1) * inverseDeviation(variance[c])
			outBias[c] = valueOr(bias, c, 0) - mean[c]*outScale[c]
		}
	}
}

// normalizer computes single elements of a Normalize.
type normalizer struct {
	*compute.Normalize
	in, residual                view
	mean, variance, scale, bias []float32
}

func normalizerOf(op *compute.Normalize, withResidual bool) *normalizer {
	z := &normalizer{
		Normalize: op, in: viewOf(op.In),
		mean: elements[float32](op.Mean), variance: elements[float32](op.Variance),
		scale: elements[float32](op.Scale), bias: elements[float32](op.Bias),
	}
	if withResidual {
		z.residual = viewOf(op.Residual)
	}
	return z
}

func (z *normalizer) inverse(c int) float32 {
	if z.variance == nil {
		return 1
	}
	return inverseDeviation(z.variance[c])
}

// stages returns the normalised input, Activation's input and After's input.
func (z *normalizer) stages(p, c int) (normal, first, second float32) {
	normal = (z.in.pixel(p)[c] - valueOr(z.mean, c, 0)) * z.inverse(c)
	first = valueOr(z.scale, c, 1)*normal + valueOr(z.bias, c, 0)
	second = z.Activation.Apply(first)
	if z.residual.present() {
		second += z.residual.pixel(p)[c]
	}
	return normal, first, second
}

// winner returns the input pixel that gives an output pixel its value, and that value.
func (z *normalizer) winner(out *view, q, c int) (pixel int, value float32) {
	if !z.Pool {
		_, _, second := z.stages(q, c)
		return q, z.After.Apply(second)
	}
	n, y, x := out.place(q)
	for cell := range 4 {
		p := (n*z.in.H+2*y+cell/2)*z.in.W + 2*x + cell%2
		_, _, second := z.stages(p, c)
		if candidate := z.After.Apply(second); cell == 0 || candidate > value {
			pixel, value = p, candidate
		}
	}
	return pixel, value
}

// dropped applies the dropout mask of an output element to a value.
func (z *normalizer) dropped(step *compute.Step, out *view, q, c int, value float32) float32 {
	if z.Dropout.Probability == 0 {
		return value
	}
	area := out.H * out.W
	if !z.Dropout.Keeps(z.Dropout.Stream(*step).Image(step.FirstImage+q/area), q%area*out.C+c) {
		return 0
	}
	return value * (1 / (1 - z.Dropout.Probability))
}

func plainNormalize(d *device, op *compute.Normalize) kernel {
	z, out := normalizerOf(op, true), viewOf(op.Out)
	return d.each(out.Pixels(), func(step *compute.Step, q int) {
		for c := range out.C {
			_, value := z.winner(&out, q, c)
			out.pixel(q)[c] = z.dropped(step, &out, q, c, value)
		}
	})
}

// deltas returns an input element's normalised value and the deltas at After's and Activation's inputs.
func (z *normalizer) deltas(step *compute.Step, outDelta *view, p, c int) (normal, atAfter, atActivation float32) {
	normal, first, second := z.stages(p, c)
	q := p
	if z.Pool {
		n, y, x := z.in.place(p)
		q = (n*outDelta.H+y/2)*outDelta.W + x/2
		if winner, _ := z.winner(outDelta, q, c); winner != p {
			return normal, 0, 0
		}
	}
	atAfter = z.dropped(step, outDelta, q, c, outDelta.pixel(q)[c]) * z.After.Slope(second)
	return normal, atAfter, atAfter * z.Activation.Slope(first)
}

func plainNormalizeBackward(d *device, op *compute.NormalizeBackward) kernel {
	z := normalizerOf(&op.Forward, op.Forward.After != compute.Linear)
	outDelta, inDelta, residualDelta := viewOf(op.OutDelta), viewOf(op.InDelta), viewOf(op.ResidualDelta)
	scaleDelta, biasDelta := elements[float32](op.ScaleDelta), elements[float32](op.BiasDelta)
	pixels := z.in.Pixels()
	return d.each(z.in.C, func(step *compute.Step, c int) {
		var sum, weighted float64
		for p := range pixels {
			normal, _, g := z.deltas(step, &outDelta, p, c)
			sum += float64(g)
			weighted += float64(g) * float64(normal)
		}
		for p := range pixels {
			normal, atAfter, g := z.deltas(step, &outDelta, p, c)
			if z.mean != nil {
				g = float32(float64(g) - (sum+float64(normal)*weighted)/float64(pixels))
			}
			if inDelta.present() {
				put(&inDelta.pixel(p)[c], valueOr(z.scale, c, 1)*z.inverse(c)*g, op.AccumulateIn)
			}
			if residualDelta.present() {
				put(&residualDelta.pixel(p)[c], atAfter, op.AccumulateResidual)
			}
		}
		if biasDelta != nil {
			put(&biasDelta[c], float32(sum), step.Accumulate || op.AccumulateParameters)
		}
		if scaleDelta != nil {
			put(&scaleDelta[c], float32(weighted), step.Accumulate || op.AccumulateParameters)
		}
	})
}
