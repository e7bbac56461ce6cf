package host

import (
	"fmt"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

// winogradDelta takes the input and the output's delta to points, sums their products over all tiles
// there, and transforms the sums back to 3x3 cells.
//
// Where the sums are small, each task does all of that for a split of the tiles, within its own cache.
// Else there is one set of sums, and the threads take turns at transforming a block and at sharing its points.
type winogradDelta struct {
	*compute.ConvWeightDelta
	device                     *device
	form                       *simd.Winograd
	input, delta               *tiling
	weights                    []float32
	panels                     []panel // of the input's channels
	inputs, deltas, sums       *pointLayout
	filterOffsets, cellOffsets []int32
	blockTiles, splits         int
	block                      int // being shared
}

var smallSums, splitTiles, sharedTiles = 4096, 32, 128

func (d *device) winogradWeightDelta(op *compute.ConvWeightDelta, form *simd.Winograd) (string, kernel) {
	size, points, channels, filters := form.Size, pointsOf(form), op.In.C, op.OutDelta.C
	v := &winogradDelta{
		ConvWeightDelta: op, device: d, form: form, weights: elements[float32](op.WeightDelta), splits: 1,
		input:         tile(viewOf(op.In), op.OutDelta.Shape, size, size+2, -op.PadY, -op.PadX),
		delta:         tile(viewOf(op.OutDelta), op.OutDelta.Shape, size, size, 0, 0),
		sums:          newPointLayout(points, filters, roundUp(channels, lineFloats)),
		filterOffsets: multiples(filters, 1), cellOffsets: multiples(9, channels),
	}
	v.panels, _ = (&filterBank{groups: 1, columns: channels}).panels(d.set)
	tiles := v.input.count()
	v.blockTiles = evenSize(tiles, sharedTiles)
	if channels*filters <= smallSums && tiles >= deltaTasks*splitTiles {
		v.blockTiles, v.splits = splitTiles, min(deltaTasks, tiles/(4*splitTiles))
	}
	v.inputs = newPointLayout(points, v.blockTiles, rowStrideFor(channels))
	v.deltas = newPointLayout(points, v.blockTiles, rowStrideFor(filters))

	var sum kernel
	if v.splits > 1 {
		d.needShared(v.splits * v.sums.size)
		d.needScratch(v.inputs.size + v.deltas.size)
		sum = d.parallel(v.splits, v.sumSplit)
	} else {
		d.needShared(v.sums.size + v.inputs.size + v.deltas.size)
		sum = v.sumShared()
	}
	return fmt.Sprintf("winograd %dx%[1]d weight delta", size), sequence(sum, d.ranges(filters, v.splits*points*channels, v.collect))
}

func (v *winogradDelta) blocks() int { return ceilDiv(v.input.count(), v.blockTiles) }

func (v *winogradDelta) tilesOf(block int) int {
	return min(v.blockTiles, v.input.count()-block*v.blockTiles)
}

func (v *winogradDelta) sumSplit(w *worker, _ *compute.Step, split int) {
	first, end := share(v.blocks(), split, v.splits)
	for block := first; block < end; block++ {
		v.transform(w, w.scratch, block, 0, v.tilesOf(block))
		for point := range pointsOf(v.form) {
			v.multiply(w, v.device.shared[split*v.sums.size:], w.scratch, block, point, block > first)
		}
	}
}

func (v *winogradDelta) sumShared() kernel {
	d := v.device
	transform := d.ranges(v.blockTiles, pointsOf(v.form)*(v.input.C+v.delta.C), func(w *worker, _ *compute.Step, first, end int) {
		v.transform(w, d.shared[v.sums.size:], v.block, first, min(end, v.tilesOf(v.block)))
	})
	multiply := d.parallel(pointsOf(v.form), func(w *worker, _ *compute.Step, point int) {
		v.multiply(w, d.shared, d.shared[v.sums.size:], v.block, point, v.block > 0)
	})
	return func(step *compute.Step) {
		for v.block = 0; v.block < v.blocks(); v.block++ {
			transform(step)
			multiply(step)
		}
	}
}

// transform takes some of a block's tiles to points: the inputs at the start of room, then the deltas.
func (v *winogradDelta) transform(w *worker, room []float32, block, first, end int) {
	tile := block*v.blockTiles + first
	v.input.toPoints(w, v.form.Input, room[first*v.inputs.rowStride:], v.inputs, tile, end-first)
	v.delta.toPoints(w, v.form.Delta, room[v.inputs.size+first*v.deltas.rowStride:], v.deltas, tile, end-first)
}

func (v *winogradDelta) multiply(w *worker, sums, room []float32, block, point int, accumulate bool) {
	product := &w.product
	*product = simd.Product{
		A: &room[v.inputs.size+point*v.deltas.pointStride], RowOffsets: &v.filterOffsets[0], DepthOffsets: &v.deltas.rowOffsets[0],
		Rows: v.delta.C, Depth: v.tilesOf(block), BStride: v.inputs.rowStride, CStride: v.sums.rowStride, Accumulate: accumulate,
	}
	next := (point + 1) % pointsOf(v.form)
	for i := range v.panels {
		p := &v.panels[i]
		product.B, product.C = &room[point*v.inputs.pointStride+p.first], &sums[point*v.sums.pointStride+p.first]
		product.Columns = p.columns
		// The first half of the panels fetch the next point's inputs, and the second its deltas.
		ahead, layout, half := room, v.inputs, ceilDiv(len(v.panels), 2)
		if i >= half {
			ahead, layout = room[v.inputs.size:], v.deltas
		}
		product.Ahead = &ahead[next*layout.pointStride+i%half*layout.pointStride/half]
		product.AheadStep = min(ceilDiv(4*layout.rowStride, half*ceilDiv(product.Rows, p.Rows)), 2*cacheLine)
		p.Multiply(product)
	}
}

// collect adds up the splits of some filters and transforms them back.
func (v *winogradDelta) collect(w *worker, step *compute.Step, first, end int) {
	sums, stride, points := v.device.shared[first*v.sums.rowStride:], v.sums.pointStride, pointsOf(v.form)
	for split := 1; split < v.splits; split++ {
		w.deliver(points, (end-first)*v.sums.rowStride, rowsOf(sums, stride), rowsOf(sums[split*v.sums.size:], stride), 1, true)
	}
	w.transform = simd.Transform{
		InOffsets: &v.sums.pointOffsets[0], OutOffsets: &v.cellOffsets[0], Count: v.input.C, Scratch: w.half,
		Accumulate: v.Accumulate || step.Accumulate,
	}
	for f := first; f < end; f++ {
		w.transform.In, w.transform.Out = &sums[(f-first)*v.sums.rowStride], &v.weights[f*9*v.input.C]
		v.form.FilterDelta(&w.transform)
	}
}
