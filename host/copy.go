package host

import "github.com/darknet/darknet/compute"

func init() {
	accelerate(fastCopy)
	accelerate(fastFill)
	accelerate(fastGather)
	accelerate(fastUpsample)
	accelerate(fastDownsample)
}

func fastCopy(d *device, op *compute.Copy) (string, kernel) {
	if rows := byteRows(op); rows != nil {
		return d.alone(rows)
	}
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

// byteRows takes the copy of bytes to floats.
func byteRows(op *compute.Copy) *rowOp {
	if op.In.Type != compute.Uint8 || op.Out.Type != compute.Float32 || op.Keep != 0 {
		return nil
	}
	in := elements[uint8](op.In)
	pixels := 1 // in one run
	if op.In.IsDense() && op.Out.IsDense() {
		pixels = op.Out.W
	}
	return &rowOp{output: op.Out, work: 2, build: simply("copy bytes", func(w *worker, at *strips, y, end int) {
		for ; y < end; y++ {
			row := in[(at.image*op.Out.H+y)*op.Out.W*op.In.Stride:]
			for x := 0; x < op.Out.W; x += pixels {
				w.with(op.Scale).apply(w.Widen, 1, pixels*op.Out.C, at.out.from(y, x), bytesFrom(&row[x*op.In.Stride]))
			}
		}
	})}
}

// fastGather takes tables that move runs of channels together, as a shortcut between two sizes does.
func fastGather(d *device, op *compute.Gather) (string, kernel) {
	in, out := viewOf(op.In), viewOf(op.Out)
	type run struct{ to, from, count int } // places within an image; from is negative for zeros
	var runs []run
	for i, element := range op.Table {
		next := run{to: i/out.C*out.stride + i%out.C, from: -1, count: 1}
		if element >= 0 {
			next.from = int(element)/in.C*in.stride + int(element)%in.C
		}
		if i%out.C > 0 {
			if last := &runs[len(runs)-1]; last.from < 0 && next.from < 0 || last.from >= 0 && next.from == last.from+last.count {
				last.count++
				continue
			}
		}
		if runs = append(runs, next); len(runs) > len(op.Table)/4 {
			return "", nil
		}
	}
	return "gather runs", d.ranges(out.N*len(runs), len(op.Table)/len(runs), func(w *worker, _ *compute.Step, first, end int) {
		for i := first; i < end; i++ {
			n, r := i/len(runs), runs[i%len(runs)]
			to := out.data[n*out.H*out.W*out.stride+r.to:][:r.count]
			if r.from >= 0 {
				w.deliver(1, r.count, everyRow(to), everyRow(in.data[n*in.H*in.W*in.stride+r.from:]), op.Scale, op.Accumulate)
			} else if !op.Accumulate {
				clear(to)
			}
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
func (d *device) eachRow(v *view, work int, do func(w *worker, step *compute.Step, n, y int)) kernel {
	return d.ranges(v.N*v.H, v.W*v.C*work, func(w *worker, step *compute.Step, first, end int) {
		for i := first; i < end; i++ {
			do(w, step, i/v.H, i%v.H)
		}
	})
}

func fastUpsample(d *device, op *compute.Upsample) (string, kernel) {
	in, out, factor := viewOf(op.In), viewOf(op.Out), op.Factor
	if out.H != in.H*factor || out.W != in.W*factor {
		return "", nil
	}
	return "upsample", d.eachRow(&out, 1, func(w *worker, _ *compute.Step, n, y int) {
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
	return "downsample", d.eachRow(&out, factor*factor, func(w *worker, _ *compute.Step, n, y int) {
		for cell := range factor * factor {
			from := in.every(factor, (n*in.H+y*factor+cell/factor)*in.W+cell%factor)
			w.deliver(out.W, out.C, out.from((n*out.H+y)*out.W), from, op.Scale, op.Accumulate || cell > 0)
		}
	})
}
