package host

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

func init() { implement(plainQuantize) }

func plainQuantize(d *device, op *compute.Quantize) kernel {
	in, out := viewOf(op.In), elements[uint8](op.Out)
	return d.each(in.Pixels(), func(_ *compute.Step, p int) {
		for c, x := range in.pixel(p) {
			out[p*op.Out.Stride+c] = simd.LevelOf(x, op.Levels.Gains[c], op.Levels.Zeros[c])
		}
	})
}

// dequantized returns a view of the values that a tensor stands for, and the kernel that fills it.
func dequantized(t compute.Tensor, levels *compute.Levels) (view, kernel) {
	if t.Type != compute.Uint8 {
		return viewOf(t), func(*compute.Step) {}
	}
	stored, values := elements[uint8](t), view{Shape: t.Shape, data: make([]float32, t.Len()), stride: t.C}
	return values, func(*compute.Step) {
		for p := range t.Pixels() {
			for c, level := range stored[p*t.Stride:][:t.C] {
				values.pixel(p)[c] = (float32(level) - levels.Zeros[c]) / levels.Gains[c]
			}
		}
	}
}

// onLevels runs an op that moves levels on their values as floats. For any other op it returns no kernel.
func (d *device) onLevels(op compute.Op) (string, kernel) {
	switch op.(type) {
	case *compute.MaxPool, *compute.Upsample, *compute.Gather:
	default:
		return "", nil
	}
	var bytes []*compute.Tensor
	op.Operands(func(t *compute.Tensor, _ compute.Access) { bytes = append(bytes, t) })
	if len(bytes) != 2 || bytes[0].Type != compute.Uint8 || bytes[1].Type != compute.Uint8 {
		return "", nil
	}
	in, out := *bytes[0], *bytes[1]
	for _, t := range bytes {
		*t = compute.Dense(&buffer{data: compute.Bytes(make([]float32, t.Len()))}, 0, compute.Float32, t.Shape)
	}
	name, run := d.build(op)
	return name, sequence(plainCopy(d, &compute.Copy{In: in, Out: *bytes[0], Scale: 1}), run, plainCopy(d, &compute.Copy{In: *bytes[1], Out: out, Scale: 1}))
}
