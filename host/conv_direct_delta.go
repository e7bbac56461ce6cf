package host

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

const (
	// deltaPixels is how many pixels one product of a weight delta sums over.
	deltaPixels = 256
	// deltaTasks is how many tasks a weight delta is cut into, if it can be. How its sums are split
	// changes their rounding, so that must not follow the number of threads.
	deltaTasks = 32
)

// directDelta is a direct convolution with its two tables swapped: terms are the rows, and pixels are
// summed over. A task is one panel over one split of the blocks.
type directDelta struct {
	*compute.ConvWeightDelta
	device        *device
	outDelta      view
	bank          filterBank
	blocks        *blocks
	panels        []panel
	terms, splits int
	splitSize     int // floats of a split's sums in shared memory, laid out like packed weights
}

func (d *device) directWeightDelta(op *compute.ConvWeightDelta) (string, kernel) {
	v := &directDelta{ConvWeightDelta: op, device: d, outDelta: viewOf(op.OutDelta), bank: forwardBank(op.WeightDelta, op.Groups)}
	s := samplingOf(&op.Window, viewOf(op.In), op.OutDelta.Shape)
	s.flatten()
	v.blocks, v.terms = s.cut(deltaPixels, v.bank.depth, false), op.Cells()*v.bank.depth
	panels, width := v.bank.panels(d.set)
	v.panels, v.splitSize = panels, v.terms*width
	v.splits = min(ceilDiv(deltaTasks, len(panels)), ceilDiv(v.blocks.count, 2))
	d.needShared(v.splits * v.splitSize)
	d.needScratch(v.blocks.bandSize() + deltaPixels*d.set.Widest().Columns + packRows*d.set.Widest().Columns)
	name := "direct weight delta"
	if v.bank.depthwise {
		name = "depthwise weight delta"
	}
	return name, sequence(d.forgetBlocks, d.parallel(v.splits*len(panels), v.multiply),
		d.ranges(len(panels)*ceilDiv(v.terms, packRows), v.splits*packRows*panels[0].Columns, v.collect))
}

func (v *directDelta) multiply(w *worker, _ *compute.Step, task int) {
	split, p := task/len(v.panels), &v.panels[task%len(v.panels)]
	routine, product := p.Multiply, &w.product
	if v.bank.depthwise {
		routine = p.Depthwise
	}
	*product = simd.Product{
		RowOffsets: &v.blocks.termOffsets[0], Rows: v.terms, Columns: p.columns,
		C: &v.device.shared[split*v.splitSize+p.before*v.terms], CStride: p.Columns,
	}
	first, end := share(v.blocks.count, split, v.splits)
	for index := first; index < end; index++ {
		product.A = &v.blocks.input(w, index)[p.input]
		pixel, pixels := v.blocks.pixels(v.blocks.block(index))
		for k := 0; k < pixels; k += deltaPixels {
			product.DepthOffsets, product.Depth = &v.blocks.pixelOffsets[k], min(deltaPixels, pixels-k)
			deltas := rowsOf(v.outDelta.pixel(pixel + k)[p.first:], v.outDelta.stride)
			if !v.bank.depthwise && deltas.Stride > p.Columns {
				// Rows far apart would compete for the same cache sets.
				near := rowsOf(w.scratch[v.blocks.bandSize():], p.Columns)
				w.apply(w.Copy, product.Depth, p.columns, near, deltas)
				deltas = near
			}
			product.B, product.BStride, product.Ahead = deltas.Data, deltas.Stride, deltas.Data
			fetchPart(product, p.Tile, 0, v.blocks.memory(index+1), 0, 1)
			fetchPart(product, p.Tile, 1, v.outDelta.between(pixel+k+product.Depth, pixel+k+2*product.Depth), 0, 1)
			routine(product)
			product.Accumulate = true
		}
	}
}

// collect adds up the splits of some terms of some panels, and puts them in the weights' order.
func (v *directDelta) collect(w *worker, step *compute.Step, first, end int) {
	runs := ceilDiv(v.terms, packRows)
	for i := first; i < end; i++ {
		p, term := &v.panels[i/runs], i%runs*packRows
		rows, sums := min(packRows, v.terms-term), v.device.shared[p.before*v.terms+term*p.Columns:]
		for split := 1; split < v.splits; split++ {
			w.deliver(1, rows*p.Columns, everyRow(sums), everyRow(sums[split*v.splitSize:]), 1, true)
		}
		to := v.bank.weights[p.weights+term:]
		if v.Accumulate || step.Accumulate {
			transpose(w.scratch, rows, sums, p.Columns, rows, p.columns)
			w.deliver(p.columns, rows, rowsOf(to, v.terms), rowsOf(w.scratch, rows), 1, true)
		} else {
			transpose(to, v.terms, sums, p.Columns, rows, p.columns)
		}
	}
}
