package host

import "github.com/darknet/darknet/compute"

func init() {
	accelerate(fastCopy)
	accelerate(fastFill)
	accelerate(fastUpsample)
	accelerate(fastDownsample)
}

func fastCopy(d *device, op *compute.Copy) (string, kernel) {
	if op.In.Type != compute.Float32 || op.Out.Type != compute.Float32 {
		return "", nil
	}
	in, out := viewOf(op.In), viewOf(op.Out)
	return "copy", d.ranges(out.Pixels(), out.C, func(w *worker, _ *compute.Step, first, end int) {
		if op.Keep == 0 {
			w.deliver(end-first, out.C, out.from(first), in.from(first), op.Scale, false)
		} else {
			w.with(op.Scale, op.Keep).apply(w.Blend, end-first, out.C, out.from(first), in.from(first), out.from(first))
		}
	})
}

func fastFill(d *device, op *compute.Fill) (string, kernel) {
	if op.Out.Type != compute.Float32 {
		return "", nil
	}
	return "fill", d.fill(viewOf(op.Out), op.Value)
}

func (d *device) fill(out view, value float32) kernel {
	return d.ranges(out.Pixels(), out.C, func(w *worker, _ *compute.Step, first, end int) {
		w.with(value).apply(w.Fill, end-first, out.C, out.from(first))
	})
}

// eachRow spreads the rows of all of a tensor's images over the threads.
func (d *device) eachRow(v *view, work int, do func(w *worker, n, y int)) kernel {
	return d.ranges(v.N*v.H, v.W*v.C*work, func(w *worker, _ *compute.Step, first, end int) {
		for i := first; i < end; i++ {
			do(w, i/v.H, i%v.H)
		}
	})
}

func fastUpsample(d *device, op *compute.Upsample) (string, kernel) {
	in, out, factor := viewOf(op.In), viewOf(op.Out), op.Factor
	if out.H != in.H*factor || out.W != in.W*factor {
		return "", nil
	}
	return "upsample", d.eachRow(&out, 1, func(w *worker, n, y int) {
		for x := range factor {
			w.deliver(in.W, in.C, out.every(factor, (n*out.H+y)*out.W+x), in.from((n*in.H+y/factor)*in.W), op.Scale, op.Accumulate)
		}
	})
}

func fastDownsample(d *device, op *compute.Downsample) (string, kernel) {
	in, out, factor := viewOf(op.In), viewOf(op.Out), op.Factor
	if in.H < out.H*factor || in.W < out.W*factor {
		return "", nil
	}
	return "downsample", d.eachRow(&out, factor*factor, func(w *worker, n, y int) {
		for cell := range factor * factor {
			from := in.every(factor, (n*in.H+y*factor+cell/factor)*in.W+cell%factor)
			w.deliver(out.W, out.C, out.from((n*out.H+y)*out.W), from, op.Scale, op.Accumulate || cell > 0)
		}
	})
}
