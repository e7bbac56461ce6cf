package check

import "github.com/darknet/darknet/compute"

func init() {
	uneven := compute.Window{Height: 3, Width: 2, StrideY: 1, StrideX: 3, PadY: 2, PadX: 1, Dilation: 2}
	for name, build := range map[string]func(*Builder){
		"maxpool/2x2":         maxPoolCase(shape(2, 6, 8, 16), square(2, 2, 0), 3, 4),
		"maxpool/2x2-odd":     maxPoolCase(shape(2, 7, 5, 5), square(2, 2, 0), 4, 3),
		"maxpool/2x2-stride1": maxPoolCase(shape(1, 5, 5, 12), square(2, 1, 0), 5, 5),
		"maxpool/3x3-stride2": maxPoolCase(shape(2, 7, 9, 19), square(3, 2, 1), 4, 5),
		"maxpool/9x9":         maxPoolCase(shape(1, 6, 7, 9), square(9, 1, 4), 6, 7),
		"maxpool/17x17":       maxPoolCase(shape(1, 17, 18, 2), square(17, 9, 8), 2, 3),
		"maxpool/outside":     maxPoolCase(shape(1, 3, 3, 8), square(2, 2, 2), 4, 4),
		"maxpool/dilated":     maxPoolCase(shape(2, 5, 8, 3), uneven, 5, 3),
		"maxpool/pyramid":     pyramidCase(shape(1, 7, 6, 16)),
		"avgpool/global":      averagePoolCase(shape(3, 7, 7, 10), square(7, 1, 0), 1, 1),
		"avgpool/global-wide": averagePoolCase(shape(2, 9, 9, 77), square(9, 1, 0), 1, 1),
		"avgpool/3x3-stride2": averagePoolCase(shape(2, 7, 6, 19), square(3, 2, 1), 4, 3),
		"avgpool/2x2":         averagePoolCase(shape(1, 5, 4, 16), square(2, 2, 0), 3, 2),
		"avgpool/dilated":     averagePoolCase(shape(2, 5, 8, 3), uneven, 5, 3),
	} {
		register(everyLayout(Case{Name: name, Build: build})...)
	}
	register(
		Case{Name: "maxpool/large-2x2", Large: true, Build: maxPoolCase(shape(128, 28, 28, 128), square(2, 2, 0), 14, 14)},
		Case{Name: "maxpool/large-3x3", Large: true, Build: maxPoolCase(shape(16, 112, 112, 64), square(3, 2, 1), 56, 56)},
		Case{Name: "maxpool/large-pyramid", Large: true, Inference: true, Build: pyramidCase(shape(1, 13, 13, 512))},
		Case{Name: "avgpool/large-cifar", Large: true, Build: averagePoolCase(shape(128, 7, 7, 10), square(7, 1, 0), 1, 1)},
		Case{Name: "avgpool/large-resnet", Large: true, Build: averagePoolCase(shape(64, 8, 8, 2048), square(8, 1, 0), 1, 1)},
		Case{Name: "avgpool/large-squeeze", Large: true, Build: averagePoolCase(shape(1, 112, 112, 32), square(112, 1, 0), 1, 1)},
	)
}

func maxPoolCase(in compute.Shape, window compute.Window, height, width int) func(*Builder) {
	return func(b *Builder) {
		out, index := shape(in.N, height, width, in.C), compute.Uint8
		if window.Cells() > 256 {
			index = compute.Int32
		}
		// Few distinct values make ties, and most are negative so that padding with 0 would win.
		stream := compute.NewStream(2, 0, 0)
		coarse := Values(func(i int) float32 { return float32(stream.Bits(uint32(i))%61)/16 - 3 })
		winners := b.Tensor(out, As(index))
		b.Add(
			&compute.MaxPool{Window: window, In: b.Tensor(in, coarse), Out: b.Tensor(out), Winners: winners},
			&compute.MaxPoolBackward{Window: window, OutDelta: b.Tensor(out), Winners: winners, InDelta: b.Tensor(in), Accumulate: b.Accumulate},
		)
	}
}

// pyramidCase is YOLO's spatial pyramid in inference: three pools that write into one route.
func pyramidCase(s compute.Shape) func(*Builder) {
	return func(b *Builder) {
		in, joined := b.Tensor(s), b.Tensor(shape(s.N, s.H, s.W, 3*s.C))
		for i, size := range []int{5, 9, 13} {
			b.Add(&compute.MaxPool{Window: square(size, 1, size/2), In: in, Out: joined.Channels((2-i)*s.C, s.C)})
		}
	}
}

func averagePoolCase(in compute.Shape, window compute.Window, height, width int) func(*Builder) {
	return func(b *Builder) {
		out := shape(in.N, height, width, in.C)
		b.Add(
			&compute.AveragePool{Window: window, In: b.Tensor(in), Out: b.Tensor(out)},
			&compute.AveragePoolBackward{Window: window, OutDelta: b.Tensor(out), InDelta: b.Tensor(in), Accumulate: b.Accumulate},
		)
	}
}
