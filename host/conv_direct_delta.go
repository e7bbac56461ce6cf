package host

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

const (
	// deltaPixels is how many pixels one product of a weight delta sums over.
	deltaPixels = 128
	// deltaTasks is how many tasks a weight delta is cut into, if it can be. How its sums are split
	// changes their rounding, so that must not follow the number of threads.
	deltaTasks = 32
)

// directDelta is a direct convolution with its two tables swapped: terms are the rows, and pixels are
// summed over. A task is one group of panels over one split of the blocks.
type directDelta struct {
	*compute.ConvWeightDelta
	device                *device
	outDelta              view
	bank                  filterBank
	blocks                *blocks
	panels                []panel
	terms, splits, groups int
	splitSize             int // floats of a split's sums in shared memory, laid out like packed weights
}

func (d *device) directWeightDelta(op *compute.ConvWeightDelta) (string, kernel) {
	v := &directDelta{ConvWeightDelta: op, device: d, outDelta: viewOf(op.OutDelta), bank: forwardBank(op.WeightDelta, op.Groups)}
	s := samplingOf(&op.Window, viewOf(op.In), op.OutDelta.Shape)
	s.flatten()
	v.blocks, v.terms = s.cut(deltaPixels, v.bank.depth, false), op.Cells()*v.bank.depth
	panels, width := v.bank.panels(d.set)
	v.panels, v.splitSize = panels, v.terms*width
	v.groups = ceilDiv(len(panels), ceilDiv(groupColumns, d.set.Widest().Columns))
	v.splits = min(ceilDiv(deltaTasks, v.groups), ceilDiv(v.blocks.count, 2))
	d.needShared(v.splits * v.splitSize)
	d.needScratch(v.blocks.bandSize() + deltaPixels*d.set.Widest().Columns + packRows*d.set.Widest().Columns)
	name := "direct weight delta"
	if v.bank.depthwise {
		name = "depthwise weight delta"
	}
	return name, sequence(d.parallel(v.splits*v.groups, v.multiply),
		d.ranges(len(panels)*ceilDiv(v.terms, packRows), v.splits*packRows*panels[0].Columns, v.collect))
}

func (v *directDelta) multiply(w *worker, _ *compute.Step, task int) {
	split, product := task/v.groups, &w.product
	firstPanel, endPanel := share(len(v.panels), task%v.groups, v.groups)
	group := v.panels[firstPanel:endPanel]
	*product = simd.Product{RowOffsets: &v.blocks.termOffsets[0], Rows: v.terms}
	for index, end := share(v.blocks.count, split, v.splits); index < end; index++ {
		input := v.blocks.input(w, index)
		first, pixels := v.blocks.pixels(v.blocks.block(index))
		for k := 0; k < pixels; k += deltaPixels {
			product.DepthOffsets, product.Depth = &v.blocks.pixelOffsets[k], min(deltaPixels, pixels-k)
			nextInput, nextDelta := v.blocks.memory(index+1), v.outDelta.between(first+k+product.Depth, first+k+2*product.Depth)
			for i := range group {
				p := &group[i]
				product.A, product.C = &input[p.input], &v.device.shared[split*v.splitSize+p.before*v.terms]
				fetchPart(product, p.Tile, 0, nextInput, i, len(group))
				fetchPart(product, p.Tile, 1, nextDelta, i, len(group))
				v.run(w, p, first+k)
			}
			product.Accumulate = true
		}
	}
}

// run sums a panel over the product's pixels, which start at one.
func (v *directDelta) run(w *worker, p *panel, pixel int) {
	routine, product, deltas := p.Multiply, &w.product, rowsOf(v.outDelta.pixel(pixel)[p.first:], v.outDelta.stride)
	if v.bank.depthwise {
		routine = p.Depthwise
	} else if deltas.Stride > 2*p.Columns {
		// Rows far apart would compete for the same cache sets.
		near := rowsOf(w.scratch[v.blocks.bandSize():], p.Columns)
		w.apply(w.Copy, product.Depth, p.columns, near, deltas)
		deltas = near
	}
	product.B, product.BStride, product.Ahead = deltas.Data, deltas.Stride, deltas.Data
	product.Columns, product.CStride = p.columns, p.Columns
	routine(product)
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
