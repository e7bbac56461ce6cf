package check

import "github.com/darknet/darknet/compute"

func init() {
	for name, build := range map[string]func(*Builder){
		"copy/c3":       copyCase(shape(2, 5, 7, 3)),
		"copy/c24":      copyCase(shape(3, 3, 5, 24)),
		"copy/c37":      copyCase(shape(1, 9, 4, 37)),
		"copy/bytes":    copyBytes,
		"copy/route":    copyRoute,
		"fill/c19":      func(b *Builder) { b.Add(&compute.Fill{Out: b.Tensor(shape(2, 3, 5, 19)), Value: -1.5}) },
		"gather/c7":     gatherCase(shape(3, 4, 5, 7), shape(3, 2, 3, 29)),
		"gather/flat":   gatherCase(shape(2, 3, 3, 16), shape(2, 1, 1, 144)),
		"upsample/x2":   resampleCase(shape(2, 3, 5, 16), 2),
		"upsample/x3c5": resampleCase(shape(1, 4, 3, 5), 3),
	} {
		register(everyLayout(Case{Name: name, Build: build})...)
	}
	register(
		Case{Name: "copy/large", Large: true, Build: copyCase(shape(16, 52, 52, 256))},
		Case{Name: "gather/large", Large: true, Build: gatherCase(shape(16, 26, 26, 64), shape(16, 13, 13, 256))},
		Case{Name: "upsample/large", Large: true, Build: resampleCase(shape(16, 26, 26, 128), 2)},
		Case{Name: "upsample/yolo", Large: true, Inference: true, Build: resampleCase(shape(1, 26, 26, 128), 2)},
	)
}

func copyCase(s compute.Shape) func(*Builder) {
	return func(b *Builder) {
		op := &compute.Copy{In: b.Tensor(s), Out: b.Tensor(s), Scale: 0.75}
		if b.Accumulate {
			op.Keep = -0.5
		}
		b.Add(op)
	}
}

func copyBytes(b *Builder) {
	s := shape(2, 5, 6, 3)
	b.Add(&compute.Copy{In: b.Tensor(s, As(compute.Uint8), Between(0, 256)), Out: b.Tensor(s), Scale: 1.0 / 255})
}

// copyRoute writes neighbouring channels of one tensor, which a wide store would spoil.
func copyRoute(b *Builder) {
	joined := b.Tensor(shape(2, 3, 3, 21))
	b.Add(
		&compute.Copy{In: b.Tensor(shape(2, 3, 3, 10)), Out: joined.Channels(11, 10), Scale: 1},
		&compute.Copy{In: b.Tensor(shape(2, 3, 3, 11)), Out: joined.Channels(0, 11), Scale: 1},
	)
}

func gatherCase(in, out compute.Shape) func(*Builder) {
	return func(b *Builder) {
		table := make([]int32, out.Len()/out.N)
		for i := range table {
			if table[i] = int32(b.Rand.IntN(in.Len() / in.N)); i%11 == 3 {
				table[i] = -1
			}
		}
		b.Add(&compute.Gather{In: b.Tensor(in), Out: b.Tensor(out), Table: table, Scale: 1.5, Accumulate: b.Accumulate})
	}
}

func resampleCase(small compute.Shape, factor int) func(*Builder) {
	return func(b *Builder) {
		large := shape(small.N, small.H*factor, small.W*factor, small.C)
		b.Add(
			&compute.Upsample{In: b.Tensor(small), Out: b.Tensor(large), Factor: factor, Scale: 0.5, Accumulate: b.Accumulate},
			&compute.Downsample{In: b.Tensor(large), Out: b.Tensor(small), Factor: factor, Scale: 1.5, Accumulate: b.Accumulate},
		)
	}
}
