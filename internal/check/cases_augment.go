package check

import "github.com/darknet/darknet/compute"

func init() {
	register(everyLayout(Case{Name: "crop/centre", Build: cropCase(5, false)})...)
	register(everyLayout(Case{Name: "crop/random", Build: cropCase(3, true)})...)
	register(Case{Name: "crop/random-grey", Build: cropCase(1, true)})
	register(everyLayout(Case{Name: "dropblock/side3", Build: func(b *Builder) {
		s := shape(3, 6, 7, 70)
		b.Add(&compute.DropBlock{In: b.Tensor(s), Out: b.Tensor(s), Probability: 0.3, Side: 4.5, RampSteps: 4, Layer: 2, Accumulate: b.Accumulate})
	}})...)
}

func cropCase(channels int, random bool) func(*Builder) {
	return func(b *Builder) {
		b.Add(&compute.Crop{
			In: b.Tensor(shape(4, 9, 12, channels), Between(0, 1)), Out: b.Tensor(shape(4, 6, 7, channels)), Scale: 2, Bias: -1,
			Random: random, Flip: true, Angle: 0.5, Saturation: 1.5, Exposure: 1.3, Shift: 0.2, Layer: 1,
		})
	}
}
