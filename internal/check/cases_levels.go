package check

import "github.com/darknet/darknet/compute"

func init() {
	for name, in := range map[string]compute.Shape{"c19": shape(2, 3, 5, 19), "c24": shape(3, 3, 1, 24)} {
		register(everyLayout(Case{Name: "quantize/" + name, Inference: true, Build: func(b *Builder) { b.Add(quantize(b, b.Tensor(in), false)) }})...)
	}
	uneven := compute.Window{Height: 3, Width: 2, StrideY: 2, StrideX: 1, PadY: 4, PadX: 1, Dilation: 2}
	for name, c := range map[string]Convolution{
		"whole":  {shape(2, 7, 5, 64), 128, square(3, 1, 1), 1},
		"ragged": {shape(2, 6, 9, 27), 75, uneven, 1},
	} {
		register(Case{Name: "conv-bytes/" + name + "/last", Inference: true, Build: c.InBytes})
		register(Case{Name: "conv-bytes/" + name + "/linear", Inference: true, Build: c.AsResNet})
		register(everyLayout(Case{Name: "conv-bytes/" + name, Inference: true, Build: c.BesideBytes})...)
	}
	first := Convolution{shape(2, 9, 8, 3), 40, square(3, 1, 1), 1}
	register(Case{Name: "conv-bytes/first", Inference: true, Build: first.IntoBytes})
	register(Case{Name: "quantize/moved", Inference: true, Layout: View, Build: func(b *Builder) {
		in, pooled, repeated, picked := bytesOf(b, shape(2, 6, 4, 16)), bytesOf(b, shape(2, 3, 2, 16)), bytesOf(b, shape(2, 6, 4, 16)), bytesOf(b, shape(2, 1, 2, 24))
		table := make([]int32, 48)
		for i := range table {
			if table[i] = int32(i/24*80 + i%24); i%24 >= 16 {
				table[i] = -1
			}
		}
		b.Add(&compute.MaxPool{Window: square(2, 2, 0), In: in, Out: pooled}, &compute.Upsample{In: pooled, Out: repeated, Factor: 2, Scale: 1},
			&compute.Gather{In: repeated, Out: picked, Table: table, Scale: 1})
	}})
}

// levels leave some values from -1 to 1 beyond them.
func levels(b *Builder, channels int) *compute.Levels {
	l := new(compute.Levels)
	for range channels {
		l.Gains, l.Zeros = append(l.Gains, 30+200*b.Rand.Float32()), append(l.Zeros, float32(b.Rand.IntN(256)))
	}
	return l
}

// bytesOf returns a tensor of levels.
func bytesOf(b *Builder, s compute.Shape) compute.Tensor {
	return b.Tensor(s, Between(0, 255.9), func(a *array) {
		if a.whole.Type = compute.Uint8; b.layout != Odd {
			a.whole.Offset, a.whole.Stride = 2*a.whole.Offset, 2*a.whole.Stride
		}
	})
}

func quantize(b *Builder, in compute.Tensor, last bool) *compute.Quantize {
	return &compute.Quantize{In: in, Out: bytesOf(b, in.Shape), Levels: *levels(b, in.C), Last: last}
}

// Leveled is Fused in 8 bits, where the device has those.
func (c Convolution) Leveled(b *Builder) {
	op := c.fused(b)
	op.Levels = levels(b, c.In.C)
	b.Add(op)
}

// InBytes is Leveled with the input, the residual and the result as levels, where the device keeps those.
func (c Convolution) InBytes(b *Builder) { c.withBytes(b, true) }

// AsResNet is InBytes with its one activation after the residual.
func (c Convolution) AsResNet(b *Builder) {
	c.InBytes(b)
	b.ops[len(b.ops)-2].(*compute.Conv).Activation = compute.Linear
}

// BesideBytes is InBytes with a wide residual, and with the wide result as well.
func (c Convolution) BesideBytes(b *Builder) { c.withBytes(b, false) }

func (c Convolution) withBytes(b *Builder, only bool) {
	op := c.fused(b)
	op.Levels = levels(b, c.In.C)
	if b.Format.Quantizes {
		op.In = bytesOf(b, c.In)
	}
	if b.Format.Quantizes && only {
		op.Residual, op.ResidualLevels = bytesOf(b, c.Out()), levels(b, c.Filters)
	}
	b.Add(op, quantize(b, op.Out, only))
}

// IntoBytes is Activated with only the levels of its result kept.
func (c Convolution) IntoBytes(b *Builder) {
	c.Activated(b)
	b.Add(quantize(b, b.ops[len(b.ops)-1].(*compute.Conv).Out, true))
}
