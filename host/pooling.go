package host

import (
	"math"

	"github.com/darknet/darknet/compute"
)

func init() {
	accelerate(fastMaxPool)
	accelerate(fastMaxPoolBackward)
	accelerate(fastAveragePool)
	accelerate(fastAveragePoolBackward)
}

// sweep is the pixels of an output row for which one column of the window lies inside the input.
type sweep struct{ first, count, inX int }

func sweepsOf(w *compute.Window, in, out *view) []sweep {
	sweeps := make([]sweep, w.Width)
	for s := range sweeps {
		start := s*w.Dilation - w.PadX
		first, end := cellRange(start, w.StrideX, out.W, in.W)
		sweeps[s] = sweep{first, end - first, start + first*w.StrideX}
	}
	return sweeps
}

func fastMaxPool(d *device, op *compute.MaxPool) (string, kernel) {
	in, out, won := viewOf(op.In), viewOf(op.Out), winnersOf(op.Winners)
	halves := compute.Window{Height: 2, Width: 2, StrideY: 2, StrideX: 2, Dilation: 1}
	if op.Window == halves && !op.Winners.Present() && in.H >= 2*out.H && in.W >= 2*out.W {
		return "max pool 2x2", d.eachRow(&out, 4, func(w *worker, n, y int) {
			upper := (n*in.H + 2*y) * in.W
			w.apply(w.LargestOfFour, out.W, out.C, out.from((n*out.H+y)*out.W),
				in.every(2, upper), in.every(2, upper+1), in.every(2, upper+in.W), in.every(2, upper+in.W+1))
		})
	}
	sweeps := sweepsOf(&op.Window, &in, &out)
	if !op.Winners.Present() {
		return "max pool", d.separableMaxPool(op, &in, &out, sweeps)
	}
	d.needScratch(out.W * out.C)
	return "max pool with winners", d.eachRow(&out, op.Cells(), func(w *worker, n, y int) {
		start, top := (n*out.H+y)*out.W, y*op.StrideY-op.PadY
		firstRow, endRow := cellRange(top, op.Dilation, op.Height, in.H)
		w.with(-math.MaxFloat32).apply(w.Fill, out.W, out.C, out.from(start))
		for x := range out.W {
			// The first cell inside wins unless a later one beats it.
			first, end := cellRange(x*op.StrideX-op.PadX, op.Dilation, op.Width, in.W)
			if w.with(0); first < end && firstRow < endRow {
				w.with(float32(firstRow*op.Width + first))
			}
			w.apply(w.Fill, 1, out.C, everyRow(w.scratch[x*out.C:]))
		}
		for r := firstRow; r < endRow; r++ {
			for s, run := range sweeps {
				if run.count > 0 {
					w.with(float32(r*op.Width+s)).apply(w.Contest, run.count, out.C, out.from(start+run.first),
						rowsOf(w.scratch[run.first*out.C:], out.C), in.every(op.StrideX, (n*in.H+top+r*op.Dilation)*in.W+run.inX))
				}
			}
		}
		for x := range out.W {
			for c, cell := range w.scratch[x*out.C:][:out.C] {
				won.set(start+x, c, int(cell))
			}
		}
	})
}

// separableMaxPool takes the largest down the window's rows, then across its columns.
func (d *device) separableMaxPool(op *compute.MaxPool, in, out *view, sweeps []sweep) kernel {
	d.needScratch(in.W * in.C)
	return d.eachRow(out, op.Height+op.Width, func(w *worker, n, y int) {
		start, top := (n*out.H+y)*out.W, y*op.StrideY-op.PadY
		w.with(-math.MaxFloat32).apply(w.Fill, out.W, out.C, out.from(start))
		first, end := cellRange(top, op.Dilation, op.Height, in.H)
		if first == end {
			return
		}
		columns, largest := rowsOf(w.scratch, in.C), in.from((n*in.H+top+first*op.Dilation)*in.W)
		for r := first; r < end; r++ {
			if r > first || r == end-1 {
				w.apply(w.Largest, in.W, in.C, columns, largest, in.from((n*in.H+top+r*op.Dilation)*in.W))
				largest = columns
			}
		}
		for _, run := range sweeps {
			if run.count > 0 {
				to := out.from(start + run.first)
				w.apply(w.Largest, run.count, out.C, to, to, rowsOf(w.scratch[run.inX*in.C:], op.StrideX*in.C))
			}
		}
	})
}

// fastMaxPoolBackward scatters. A task is a few channels of one image, so no two write one element.
func fastMaxPoolBackward(d *device, op *compute.MaxPoolBackward) (string, kernel) {
	in, out, won := viewOf(op.InDelta), viewOf(op.OutDelta), winnersOf(op.Winners)
	width := min(in.C, 4*lineFloats)
	strips := ceilDiv(in.C, width)
	cells := make([]tap, op.Cells())
	for cell := range cells {
		cells[cell].y, cells[cell].x = covered(&op.Window, cell, 0, 0)
	}
	return "max pool backward", d.parallel(in.N*strips, func(w *worker, _ *compute.Step, task int) {
		n, first := task/strips, task%strips*width
		end := min(first+width, in.C)
		if !op.Accumulate {
			w.with(0).apply(w.Fill, in.H*in.W, end-first, rowsOf(in.at(n, 0, 0)[first:], in.stride))
		}
		for y := range out.H {
			for x := range out.W {
				q := (n*out.H+y)*out.W + x
				for i, delta := range out.pixel(q)[first:end] {
					cell := won.get(q, first+i)
					if uint(cell) >= uint(len(cells)) {
						continue
					}
					if inY, inX := y*op.StrideY+cells[cell].y, x*op.StrideX+cells[cell].x; in.inside(inY, inX) {
						in.data[((n*in.H+inY)*in.W+inX)*in.stride+first+i] += delta
					}
				}
			}
		}
	})
}

func fastAveragePool(d *device, op *compute.AveragePool) (string, kernel) {
	in, out := viewOf(op.In), viewOf(op.Out)
	return "average pool", d.eachRow(&out, op.Cells(), func(w *worker, n, y int) {
		top := y*op.StrideY - op.PadY
		firstRow, endRow := cellRange(top, op.Dilation, op.Height, in.H)
		for x := range out.W {
			left, pixel := x*op.StrideX-op.PadX, out.at(n, y, x)
			first, end := cellRange(left, op.Dilation, op.Width, in.W)
			clear(pixel)
			sum := everyRow(pixel)
			for r := firstRow; r < endRow && first < end; r++ {
				w.deliver(end-first, in.C, sum, in.every(op.Dilation, (n*in.H+top+r*op.Dilation)*in.W+left+first*op.Dilation), 1, true)
			}
			w.deliver(1, in.C, sum, sum, 1/float32(max((endRow-firstRow)*(end-first), 1)), false)
		}
	})
}

// fastAveragePoolBackward takes the global average alone.
func fastAveragePoolBackward(d *device, op *compute.AveragePoolBackward) (string, kernel) {
	in, out := viewOf(op.InDelta), viewOf(op.OutDelta)
	if out.H*out.W != 1 || cellsInside(&op.Window, &in, 0, 0) != in.H*in.W {
		return "", nil
	}
	return "global average backward", d.eachRow(&in, 1, func(w *worker, n, y int) {
		w.deliver(in.W, in.C, in.from((n*in.H+y)*in.W), everyRow(out.pixel(n)), 1/float32(in.H*in.W), op.Accumulate)
	})
}
