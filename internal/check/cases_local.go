package check

import "github.com/darknet/darknet/compute"

func init() {
	register(everyLayout(Case{Name: "local/padded", Build: localCase(Convolution{In: shape(9, 3, 4, 5), Filters: 3, Window: square(3, 1, 1)})})...)
	register(everyLayout(Case{Name: "local/stride2", Build: localCase(Convolution{In: shape(2, 5, 6, 70), Filters: 2, Window: square(3, 2, 0)})})...)
	register(Case{Name: "local/large", Large: true, Build: localCase(Convolution{In: shape(8, 7, 7, 512), Filters: 64, Window: square(3, 1, 1)})})
}

func localCase(c Convolution) func(*Builder) {
	return func(b *Builder) {
		out := c.Out()
		filters := shape(out.H*out.W*out.C, c.Window.Height, c.Window.Width, c.In.C)
		in, weights, delta := b.Tensor(c.In), b.Parameter(filters), b.Tensor(out)
		b.Add(
			&compute.Local{Window: c.Window, In: in, Weights: weights, Out: b.Tensor(out)},
			&compute.LocalBackward{Window: c.Window, OutDelta: delta, Weights: weights, InDelta: b.Tensor(c.In), Accumulate: b.Accumulate},
			&compute.LocalWeightDelta{Window: c.Window, In: in, OutDelta: delta, WeightDelta: b.Parameter(filters)},
		)
	}
}
