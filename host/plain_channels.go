package host

import (
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
)

func init() {
	implement(plainChannelNorm)
	implement(plainChannelNormBackward)
	implement(plainResponseNorm)
	implement(plainResponseNormBackward)
}

// pixelNorm is a norm of one pixel: each channel becomes its part over the divisor.
type pixelNorm struct {
	norm           compute.Norm
	shift, divisor float64
}

func normOf(norm compute.Norm, pixel []float32) pixelNorm {
	n := pixelNorm{norm: norm, divisor: compute.ShareEpsilon}
	switch norm {
	case compute.UnitLength:
		var squares float64
		for _, x := range pixel {
			squares += float64(x) * float64(x)
		}
		if n.divisor = math.Sqrt(squares); squares == 0 {
			n.divisor = 1
		}
		return n
	case compute.ShiftedShare:
		n.shift = float64(slices.Max(pixel))
	case compute.ExponentialShare:
		n.shift = max(float64(slices.Max(pixel)), 0)
		n.divisor *= math.Exp(-n.shift)
	}
	for _, x := range pixel {
		n.divisor += n.part(x)
	}
	return n
}

func (n pixelNorm) part(x float32) float64 {
	switch n.norm {
	case compute.UnitLength:
		return float64(x)
	case compute.PositiveShare:
		return max(float64(x), 0)
	}
	return math.Exp(float64(x) - n.shift)
}

func plainChannelNorm(d *device, op *compute.ChannelNorm) kernel {
	in, out := viewOf(op.In), viewOf(op.Out)
	return d.each(in.Pixels(), func(_ *compute.Step, p int) {
		norm := normOf(op.Norm, in.pixel(p))
		for c, x := range in.pixel(p) {
			out.pixel(p)[c] = float32(norm.part(x) / norm.divisor)
		}
	})
}

func plainChannelNormBackward(d *device, op *compute.ChannelNormBackward) kernel {
	in, outDelta, inDelta := viewOf(op.In), viewOf(op.OutDelta), viewOf(op.InDelta)
	return d.each(in.Pixels(), func(_ *compute.Step, p int) {
		norm, deltas := normOf(op.Norm, in.pixel(p)), outDelta.pixel(p)
		var along float64 // the delta's product with the output
		for c, x := range in.pixel(p) {
			along += float64(deltas[c]) * norm.part(x) / norm.divisor
		}
		for c, x := range in.pixel(p) {
			var delta float64
			switch {
			case op.Norm == compute.UnitLength:
				delta = float64(deltas[c]) - along*float64(x)/norm.divisor
			case op.Norm != compute.PositiveShare:
				delta = (float64(deltas[c]) - along) * norm.part(x)
			case x > 0:
				delta = float64(deltas[c]) - along
			}
			put(&inDelta.pixel(p)[c], float32(delta/norm.divisor), op.Accumulate)
		}
	})
}

// responseBase is what a channel's factor is a power of.
func responseBase(r *compute.Response, pixel []float32, c int) float64 {
	var squares float64
	for _, x := range pixel[max(c-(r.Size-1)/2, 0):min(c+r.Size/2+1, len(pixel))] {
		squares += float64(x) * float64(x)
	}
	if middle := r.Size / 2; middle < len(pixel) {
		squares -= float64(pixel[middle]) * float64(pixel[middle])
	}
	return float64(r.Kappa) + float64(r.Alpha)*squares
}

func plainResponseNorm(d *device, op *compute.ResponseNorm) kernel {
	in, out := viewOf(op.In), viewOf(op.Out)
	return d.each(in.Pixels(), func(_ *compute.Step, p int) {
		pixel := in.pixel(p)
		for c, x := range pixel {
			out.pixel(p)[c] = x * float32(math.Pow(responseBase(&op.Response, pixel, c), -float64(op.Beta)))
		}
	})
}

func plainResponseNormBackward(d *device, op *compute.ResponseNormBackward) kernel {
	in, outDelta, inDelta := viewOf(op.In), viewOf(op.OutDelta), viewOf(op.InDelta)
	return d.each(in.Pixels(), func(_ *compute.Step, p int) {
		pixel, to := in.pixel(p), inDelta.pixel(p)
		if !op.Accumulate {
			clear(to)
		}
		for c, delta := range outDelta.pixel(p) {
			base := responseBase(&op.Response, pixel, c)
			direct := float64(delta) * math.Pow(base, -float64(op.Beta))
			to[c] += float32(direct)
			throughBase := -2 * op.Alpha * op.Beta * pixel[c] * float32(direct/base)
			for j := max(c-(op.Size-1)/2, 0); j <= min(c+op.Size/2, in.C-1); j++ {
				to[j] += throughBase * pixel[j]
			}
			if middle := op.Size / 2; middle < in.C {
				to[middle] -= throughBase * pixel[middle]
			}
		}
	})
}
