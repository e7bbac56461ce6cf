package host

import (
	"math"

	"github.com/darknet/darknet/compute"
)

func init() {
	implement(plainMaxPool)
	implement(plainMaxPoolBackward)
	implement(plainAveragePool)
	implement(plainAveragePoolBackward)
}

// winners holds the winning cells of a max pool in either of their types.
type winners struct {
	small  []uint8
	large  []int32
	stride int
}

func winnersOf(t compute.Tensor) winners {
	if t.Type == compute.Uint8 {
		return winners{small: elements[uint8](t), stride: t.Stride}
	}
	return winners{large: elements[int32](t), stride: t.Stride}
}

func (w *winners) set(p, c, cell int) {
	if w.small != nil {
		w.small[p*w.stride+c] = uint8(cell)
	} else if w.large != nil {
		w.large[p*w.stride+c] = int32(cell)
	}
}

func (w *winners) get(p, c int) int {
	if w.small != nil {
		return int(w.small[p*w.stride+c])
	}
	return int(w.large[p*w.stride+c])
}

func plainMaxPool(d *device, op *compute.MaxPool) kernel {
	in, out, won := viewOf(op.In), viewOf(op.Out), winnersOf(op.Winners)
	return d.each(out.Pixels(), func(_ *compute.Step, p int) {
		n, y, x := out.place(p)
		for c := range out.C {
			largest, winner := float32(-math.MaxFloat32), -1
			for cell := range op.Cells() {
				inY, inX := covered(&op.Window, cell, y, x)
				if in.inside(inY, inX) && (winner < 0 || in.at(n, inY, inX)[c] > largest) {
					largest, winner = in.at(n, inY, inX)[c], cell
				}
			}
			out.pixel(p)[c] = largest
			won.set(p, c, max(winner, 0))
		}
	})
}

// eachCovering starts every pixel of an input's delta, and calls add for each cell of a window that lies on it.
func (d *device) eachCovering(w *compute.Window, in, out *view, accumulate bool, add func(pixel []float32, cell, n, y, x int)) kernel {
	return d.each(in.Pixels(), func(_ *compute.Step, p int) {
		n, inY, inX := in.place(p)
		if !accumulate {
			clear(in.pixel(p))
		}
		for cell := range w.Cells() {
			if y, x, ok := covering(w, out, cell, inY, inX); ok {
				add(in.pixel(p), cell, n, y, x)
			}
		}
	})
}

func plainMaxPoolBackward(d *device, op *compute.MaxPoolBackward) kernel {
	in, out, won := viewOf(op.InDelta), viewOf(op.OutDelta), winnersOf(op.Winners)
	return d.eachCovering(&op.Window, &in, &out, op.Accumulate, func(pixel []float32, cell, n, y, x int) {
		q := (n*out.H+y)*out.W + x
		for c, delta := range out.pixel(q) {
			if won.get(q, c) == cell {
				pixel[c] += delta
			}
		}
	})
}

// cellsInside counts the cells of an output pixel's window that lie on the input.
func cellsInside(w *compute.Window, in *view, y, x int) int {
	firstRow, endRow := cellRange(y*w.StrideY-w.PadY, w.Dilation, w.Height, in.H)
	firstColumn, endColumn := cellRange(x*w.StrideX-w.PadX, w.Dilation, w.Width, in.W)
	return (endRow - firstRow) * (endColumn - firstColumn)
}

// cellRange returns those i of 0 to cells-1 for which start + i*dilation lies in 0 to size-1.
func cellRange(start, dilation, cells, size int) (first, end int) {
	first = min(cells, ceilDiv(max(-start, 0), dilation))
	return first, max(first, min(cells, ceilDiv(max(size-start, 0), dilation)))
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func plainAveragePool(d *device, op *compute.AveragePool) kernel {
	in, out := viewOf(op.In), viewOf(op.Out)
	return d.each(out.Pixels(), func(_ *compute.Step, p int) {
		n, y, x := out.place(p)
		count := max(cellsInside(&op.Window, &in, y, x), 1)
		for c := range out.C {
			var sum float64
			for cell := range op.Cells() {
				if inY, inX := covered(&op.Window, cell, y, x); in.inside(inY, inX) {
					sum += float64(in.at(n, inY, inX)[c])
				}
			}
			out.pixel(p)[c] = float32(sum / float64(count))
		}
	})
}

func plainAveragePoolBackward(d *device, op *compute.AveragePoolBackward) kernel {
	in, out := viewOf(op.InDelta), viewOf(op.OutDelta)
	return d.eachCovering(&op.Window, &in, &out, op.Accumulate, func(pixel []float32, _, n, y, x int) {
		count := float32(cellsInside(&op.Window, &in, y, x))
		for c, delta := range out.at(n, y, x) {
			pixel[c] += delta / count
		}
	})
}
