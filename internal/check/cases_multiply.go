package check

import "github.com/darknet/darknet/compute"

func init() {
	whole := shape(3, 5, 7, 19)
	for name, factor := range map[string]compute.Shape{
		"elements": whole, "image-channels": shape(3, 1, 1, 19), "pixels": shape(3, 5, 7, 1),
		"channels": shape(1, 1, 1, 19), "one": shape(1, 1, 1, 1),
	} {
		register(everyLayout(Case{Name: "multiply/" + name, Build: multiplyCase(whole, factor)})...)
	}
	register(everyLayout(Case{Name: "multiply/repeat", Build: func(b *Builder) {
		image := shape(1, whole.H, whole.W, whole.C)
		b.Add(
			&compute.Multiply{Factor: b.Parameter(image), Out: b.Tensor(whole), Accumulate: b.Accumulate},
			&compute.FactorDelta{OutDelta: b.Tensor(whole), Delta: b.Parameter(image), Parameter: true},
		)
	}})...)
	register(
		Case{Name: "multiply/large-squeeze", Large: true, Build: multiplyCase(shape(32, 56, 56, 96), shape(32, 1, 1, 96))},
		Case{Name: "multiply/large-channels", Large: true, Build: multiplyCase(shape(8, 52, 52, 128), shape(1, 1, 1, 128))},
	)
}

func multiplyCase(whole, factor compute.Shape) func(*Builder) {
	return func(b *Builder) {
		in := b.Tensor(whole, Between(-0.5, 1))
		b.Add(
			&compute.Multiply{In: in, Factor: b.Tensor(factor), Out: b.Tensor(whole), Accumulate: b.Accumulate},
			&compute.FactorDelta{In: in, OutDelta: b.Tensor(whole, Between(-0.5, 1)), Delta: b.Tensor(factor), Accumulate: b.Accumulate},
		)
	}
}
