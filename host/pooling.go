package host

import (
	"math"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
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

// maxPoolRows takes the pools that name no winners.
func (d *device) maxPoolRows(op *compute.MaxPool) *rowOp {
	if op.Winners.Present() || op.In.Type != compute.Float32 || op.Out.Type != compute.Float32 {
		return nil
	}
	o := &rowOp{input: op.In, output: op.Out, reach: reachOf(&op.Window)}
	halves := compute.Window{Height: 2, Width: 2, StrideY: 2, StrideX: 2, Dilation: 1}
	if op.Window != halves || op.In.H < 2*op.Out.H || op.In.W < 2*op.Out.W {
		o.work, o.build = (op.Height+op.Width)*mapWork, func() (string, kernel, rowKernel) { return "max pool", nil, d.separableMaxPool(op) }
		return o
	}
	o.work, o.build = 4*mapWork, simply("max pool 2x2", func(w *worker, at *strips, y, end int) {
		for in := &at.in; y < end; y++ {
			w.apply(w.LargestOfFour, op.Out.W, op.Out.C, at.out.from(y, 0),
				in.every(2, 2*y, 0), in.every(2, 2*y, 1), in.every(2, 2*y+1, 0), in.every(2, 2*y+1, 1))
		}
	})
	return o
}

func fastMaxPool(d *device, op *compute.MaxPool) (string, kernel) {
	if rows := d.maxPoolRows(op); rows != nil {
		return d.alone(rows)
	}
	in, out, won := viewOf(op.In), viewOf(op.Out), winnersOf(op.Winners)
	sweeps := sweepsOf(&op.Window, &in, &out)
	d.needScratch(out.W * out.C)
	return "max pool with winners", d.eachRow(&out, op.Cells(), func(w *worker, _ *compute.Step, n, y int) {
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
			if cells := w.scratch[x*out.C:][:out.C]; won.small != nil {
				storeWinners(won.small[(start+x)*won.stride:], cells)
			} else {
				storeWinners(won.large[(start+x)*won.stride:], cells)
			}
		}
	})
}

// separableMaxPool takes the largest down the window's rows, then across its columns.
func (d *device) separableMaxPool(op *compute.MaxPool) rowKernel {
	in, out := viewOf(op.In), viewOf(op.Out)
	sweeps := sweepsOf(&op.Window, &in, &out)
	d.needScratch(in.W * in.C)
	return func(w *worker, at *strips, y, endY int) {
		for ; y < endY; y++ {
			top := y*op.StrideY - op.PadY
			w.with(-math.MaxFloat32).apply(w.Fill, out.W, out.C, at.out.from(y, 0))
			first, end := cellRange(top, op.Dilation, op.Height, in.H)
			if first == end {
				continue
			}
			columns, largest := rowsOf(w.scratch, in.C), at.in.from(top+first*op.Dilation, 0)
			for r := min(first+1, end-1); r < end; r++ {
				w.apply(w.Largest, in.W, in.C, columns, largest, at.in.from(top+r*op.Dilation, 0))
				largest = columns
			}
			for _, run := range sweeps {
				if run.count > 0 {
					to := at.out.from(y, run.first)
					w.apply(w.Largest, run.count, out.C, to, to, rowsOf(w.scratch[run.inX*in.C:], op.StrideX*in.C))
				}
			}
		}
	}
}

func storeWinners[T uint8 | int32](to []T, cells []float32) {
	for c, cell := range cells {
		to[c] = T(int32(cell))
	}
}

func fastMaxPoolBackward(d *device, op *compute.MaxPoolBackward) (string, kernel) {
	if op.Winners.Type == compute.Uint8 {
		return "max pool backward", scatterToWinners(d, op, elements[uint8](op.Winners))
	}
	return "max pool backward", scatterToWinners(d, op, elements[int32](op.Winners))
}

// scatterToWinners gives a task some channels of one image, or where windows do not share rows, of
// one row of windows. So no two tasks write one element.
func scatterToWinners[T uint8 | int32](d *device, op *compute.MaxPoolBackward, winners []T) kernel {
	in, out := viewOf(op.InDelta), viewOf(op.OutDelta)
	width, bands := min(in.C, 4*lineFloats), 1
	if (op.Height-1)*op.Dilation < op.StrideY {
		width, bands = in.C, out.H
	}
	strips := ceilDiv(in.C, width)
	offsets := make([]int, op.Cells())
	for cell := range offsets {
		offsets[cell] = (cell/op.Width*in.W + cell%op.Width) * op.Dilation * in.stride
	}
	// bandStart is the first input row that belongs to a band.
	bandStart := func(band int) int {
		if band == 0 || band == bands {
			return band / bands * in.H
		}
		return min(max(band*op.StrideY-op.PadY, 0), in.H)
	}
	return d.parallel(in.N*bands*strips, func(w *worker, _ *compute.Step, task int) {
		n, band, first := task/(bands*strips), task/strips%bands, task%strips*width
		count := min(width, in.C-first)
		if top, rows := bandStart(band), bandStart(band+1)-bandStart(band); !op.Accumulate && rows > 0 {
			w.with(0).apply(w.Fill, rows*in.W, count, rowsOf(in.at(n, top, 0)[first:], in.stride))
		}
		for y, end := share(out.H, band, bands); y < end; y++ {
			for x := range out.W {
				q := (n*out.H+y)*out.W + x
				top, left := y*op.StrideY-op.PadY, x*op.StrideX-op.PadX
				whole := in.inside(top, left) && in.inside(covered(&op.Window, len(offsets)-1, y, x))
				corner, deltas := ((n*in.H+top)*in.W+left)*in.stride+first, out.pixel(q)[first:][:count]
				for c, cell := range winners[q*op.Winners.Stride+first:][:count] {
					if uint(cell) < uint(len(offsets)) && (whole || in.inside(covered(&op.Window, int(cell), y, x))) {
						in.data[corner+offsets[cell]+c] += deltas[c]
					}
				}
			}
		}
	})
}

func fastAveragePool(d *device, op *compute.AveragePool) (string, kernel) {
	in, out := viewOf(op.In), viewOf(op.Out)
	if isGlobal(&op.Window, &in, &out) && addressable(op.In) {
		return "global average", d.globalAverage(&in, &out)
	}
	return "average pool", d.eachRow(&out, op.Cells(), func(w *worker, _ *compute.Step, n, y int) {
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

func isGlobal(window *compute.Window, in, out *view) bool {
	return out.H*out.W == 1 && cellsInside(window, in, 0, 0) == in.H*in.W
}

// globalAverage sums a panel of channels in registers, as a depthwise product by ones.
func (d *device) globalAverage(in, out *view) kernel {
	area, widest := in.H*in.W, d.set.Widest().Columns
	ones, pixelOffsets, panels := vectorOr(compute.Tensor{}, widest, 1), multiples(area, in.stride), ceilDiv(in.C, widest)
	return d.ranges(in.N*panels, area*widest, func(w *worker, _ *compute.Step, first, end int) {
		for i := first; i < end; i++ {
			n, channel := i/panels, i%panels*widest
			sums, columns := everyRow(out.pixel(n)[channel:]), min(widest, in.C-channel)
			w.product = simd.Product{
				A: &in.pixel(n * area)[channel], B: &ones[0], C: sums.Data, RowOffsets: &pixelOffsets[0], DepthOffsets: &pixelOffsets[0],
				Rows: 1, Depth: area, Columns: columns,
			}
			w.TileFor(columns).Depthwise(&w.product)
			w.deliver(1, columns, sums, sums, 1/float32(area), false)
		}
	})
}

// fastAveragePoolBackward takes the global average alone.
func fastAveragePoolBackward(d *device, op *compute.AveragePoolBackward) (string, kernel) {
	in, out := viewOf(op.InDelta), viewOf(op.OutDelta)
	if !isGlobal(&op.Window, &in, &out) {
		return "", nil
	}
	return "global average backward", d.eachRow(&in, 1, func(w *worker, _ *compute.Step, n, y int) {
		w.deliver(in.W, in.C, in.from((n*in.H+y)*in.W), everyRow(out.pixel(n)), 1/float32(in.H*in.W), op.Accumulate)
	})
}
