package host

import (
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
)

func init() {
	implement(plainCrop)
	implement(plainDropBlock)
}

func plainCrop(d *device, op *compute.Crop) kernel {
	in, out := viewOf(op.In), viewOf(op.Out)
	if op.Random {
		return d.each(out.Pixels(), func(step *compute.Step, p int) {
			n, y, x := out.place(p)
			cropAtRandom(op, &in, out.pixel(p), op.Stream(*step).Image(step.FirstImage+n), n, y, x)
		})
	}
	return d.each(out.Pixels(), func(_ *compute.Step, p int) {
		n, y, x := out.place(p)
		for c, value := range in.at(n, y+(in.H-out.H)/2, x+(in.W-out.W)/2) {
			out.pixel(p)[c] = op.Scale*value + op.Bias
		}
	})
}

func cropAtRandom(op *compute.Crop, in *view, to []float32, draws compute.Stream, n, y, x int) {
	factor := func(reach float32, draw uint32) float32 {
		f := 1 + draws.Uniform(draw)*(reach-1)
		if draws.Uniform(draw+1) > 0.5 {
			return 1 / f
		}
		return f
	}
	saturation, exposure := factor(op.Saturation, 4), factor(op.Exposure, 6)

	across := float64(x) + float64(draws.Uniform(0))*float64(in.W-op.Out.W)
	down := float64(y) + float64(draws.Uniform(1))*float64(in.H-op.Out.H)
	if op.Flip && draws.Uniform(2) > 0.5 {
		across = float64(in.W-1) - across
	}
	centreX, centreY := float64(in.W)/2, float64(in.H)/2
	sin, cos := math.Sincos(float64((2*draws.Uniform(3) - 1) * op.Angle))
	across, down = cos*(across-centreX)-sin*(down-centreY)+centreX, sin*(across-centreX)+cos*(down-centreY)+centreY

	clear(to)
	for corner := range 4 {
		column, row := math.Floor(across)+float64(corner%2), math.Floor(down)+float64(corner/2)
		if !in.inside(int(row), int(column)) {
			continue
		}
		pixel := in.at(n, int(row), int(column))
		weight := float32((1 - math.Abs(across-column)) * (1 - math.Abs(down-row)))
		for c, value := range pixel {
			if len(pixel) == 3 {
				brightest := slices.Max(pixel)
				value = brightest - saturation*(brightest-value)
			}
			to[c] += weight * (op.Scale*exposure*value + op.Bias + (draws.Uniform(uint32(8+c))-0.5)*op.Shift)
		}
	}
}

func plainDropBlock(d *device, op *compute.DropBlock) kernel {
	in, out := viewOf(op.In), viewOf(op.Out)
	return d.each(in.N, func(step *compute.Step, n int) {
		stream, side, threshold := op.At(*step)
		draws, elements := stream.Image(step.FirstImage+n), in.H*in.W*in.C
		kept := elements
		for c := range uint32(in.C) {
			if draws.Bits(3*c)>>8 < threshold {
				kept -= side * side
			}
		}
		scale := float32(elements) / float32(max(kept, 1))
		for c := range uint32(in.C) {
			dropped := draws.Bits(3*c)>>8 < threshold
			left, top := int(draws.Bits(3*c+1)%uint32(in.W-side+1)), int(draws.Bits(3*c+2)%uint32(in.H-side+1))
			for y := range in.H {
				for x := range in.W {
					value := scale * in.at(n, y, x)[c]
					if dropped && uint(x-left) < uint(side) && uint(y-top) < uint(side) {
						value = 0
					}
					put(&out.at(n, y, x)[c], value, op.Accumulate)
				}
			}
		}
	})
}
