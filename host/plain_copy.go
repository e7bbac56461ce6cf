package host

import "github.com/darknet/darknet/compute"

func init() {
	implement(plainCopy)
	implement(plainFill)
	implement(plainGather)
	implement(plainUpsample)
	implement(plainDownsample)
}

func plainCopy(d *device, op *compute.Copy) kernel {
	in, out := elements[uint8](op.In), elements[uint8](op.Out)
	return d.each(op.Out.Pixels(), func(_ *compute.Step, p int) {
		for c := range op.Out.C {
			to := out[(p*op.Out.Stride+c)*op.Out.Type.Size():]
			value := op.Scale * op.In.Type.Get(in[(p*op.In.Stride+c)*op.In.Type.Size():])
			if op.Keep != 0 {
				value += op.Keep * op.Out.Type.Get(to)
			}
			op.Out.Type.Put(to, value)
		}
	})
}

func plainFill(d *device, op *compute.Fill) kernel {
	out := elements[uint8](op.Out)
	return d.each(op.Out.Pixels(), func(_ *compute.Step, p int) {
		for c := range op.Out.C {
			op.Out.Type.Put(out[(p*op.Out.Stride+c)*op.Out.Type.Size():], op.Value)
		}
	})
}

func plainGather(d *device, op *compute.Gather) kernel {
	in, out := viewOf(op.In), viewOf(op.Out)
	return d.each(out.Pixels(), func(_ *compute.Step, p int) {
		n, pixel := p/(out.H*out.W), out.pixel(p)
		for c, from := range op.Table[p%(out.H*out.W)*out.C:][:out.C] {
			var value float32
			if from >= 0 {
				value = op.Scale * *in.element(n, int(from))
			}
			put(&pixel[c], value, op.Accumulate)
		}
	})
}

func plainUpsample(d *device, op *compute.Upsample) kernel {
	in, out := viewOf(op.In), viewOf(op.Out)
	return d.each(out.Pixels(), func(_ *compute.Step, p int) {
		n, y, x := out.place(p)
		pixel := out.pixel(p)
		if !in.inside(y/op.Factor, x/op.Factor) {
			if !op.Accumulate {
				clear(pixel)
			}
			return
		}
		for c, value := range in.at(n, y/op.Factor, x/op.Factor) {
			put(&pixel[c], op.Scale*value, op.Accumulate)
		}
	})
}

func plainDownsample(d *device, op *compute.Downsample) kernel {
	in, out := viewOf(op.In), viewOf(op.Out)
	return d.each(out.Pixels(), func(_ *compute.Step, p int) {
		n, y, x := out.place(p)
		for c := range out.C {
			var sum float32
			for inY := y * op.Factor; inY < min((y+1)*op.Factor, in.H); inY++ {
				for inX := x * op.Factor; inX < min((x+1)*op.Factor, in.W); inX++ {
					sum += in.at(n, inY, inX)[c]
				}
			}
			put(&out.pixel(p)[c], op.Scale*sum, op.Accumulate)
		}
	})
}
