package host

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

// spreadWinograd is for a layer with too few tiles to give each thread blocks of its own. All threads
// take the tiles to points, then multiply, then transform back, so that each weight is read by one alone.
// Every sum is that of winogradConv.
type spreadWinograd struct {
	*winogradConv
	room   *[]float32 // for each block its inputs, then its sums
	blocks []arrangement
	summed int // channels in one product
}

// spreadChannels is how many channels of a tile are transformed at a time.
const spreadChannels = 128

func (d *device) spreadWinograd(w *winogradConv, summed int) kernel {
	v, points, tiles := &spreadWinograd{winogradConv: w, room: &d.shared, summed: summed}, pointsOf(w.form), w.input.count()
	v.blockTiles = evenSize(tiles, mostBlockTiles)
	v.blocks = make([]arrangement, ceilDiv(tiles, v.blockTiles))
	for i := range v.blocks {
		v.input.arrange(&v.blocks[i], i*v.blockTiles, min(v.blockTiles, tiles-i*v.blockTiles))
	}
	v.inputs, v.sums = newPointLayout(points, v.blockTiles, rowStrideFor(v.in.C)), newPointLayout(points, v.blockTiles, rowStrideFor(v.out.C))
	d.needShared(len(v.blocks) * (v.inputs.size + v.sums.size))
	d.relay(&v.handover, points*len(v.panels)*len(v.blocks), v.opening)
	eachTile := func(channels int, do func(w *worker, tile, channel, channels int)) kernel {
		runs := ceilDiv(channels, spreadChannels)
		return d.ranges(tiles*runs, 2*points*min(channels, spreadChannels), func(w *worker, _ *compute.Step, first, end int) {
			for i := first; i < end; i++ {
				channel := i % runs * spreadChannels
				do(w, i/runs, channel, min(spreadChannels, channels-channel))
			}
		})
	}
	return sequence(eachTile(v.in.C, v.toPoints), d.parallel(v.tasks, v.multiply), eachTile(v.out.C, v.toPixels))
}

func (v *spreadWinograd) matrices(block int) (inputs, sums []float32) {
	inputs = (*v.room)[block*(v.inputs.size+v.sums.size):]
	return inputs, inputs[v.inputs.size:]
}

// locate returns a tile's rows at the first point.
func (v *spreadWinograd) locate(tile int) (inputs, sums []float32) {
	inputs, sums = v.matrices(tile / v.blockTiles)
	row := v.blocks[tile/v.blockTiles].rows[tile%v.blockTiles]
	return inputs[row*v.inputs.rowStride:], sums[row*v.sums.rowStride:]
}

func (v *spreadWinograd) toPoints(w *worker, tile, channel, channels int) {
	inputs, _ := v.locate(tile)
	place, pixel := v.input.locate(tile)
	w.transform = simd.Transform{
		In: &v.in.pixel(pixel)[channel], InOffsets: place.offsets, Out: &inputs[channel], OutOffsets: &v.inputs.pointOffsets[0],
		Count: channels, Scratch: w.half,
	}
	v.form.Input(&w.transform)
}

// A task is one block at one point, for one panel.
func (v *spreadWinograd) parts(task int) (point, panel, block int) {
	return task / len(v.blocks) / len(v.panels), task / len(v.blocks) % len(v.panels), task % len(v.blocks)
}

func (v *spreadWinograd) opening(task int) []float32 {
	point, panel, _ := v.parts(task)
	return v.matrix(panel, point)
}

func (v *spreadWinograd) multiply(w *worker, _ *compute.Step, task int) {
	point, panel, block := v.parts(task)
	inputs, sums := v.matrices(block)
	p := &v.panels[panel]
	row, rows := v.blocks[block].needing(point, v.form.Size+2)
	w.product = simd.Product{
		A: &v.inputs.point(inputs, point)[row*v.inputs.rowStride], RowOffsets: &v.inputs.rowOffsets[0], Rows: rows,
		C: &v.sums.point(sums, point)[row*v.sums.rowStride+p.first], CStride: v.sums.rowStride, Columns: p.columns, BStride: p.Columns,
	}
	weights := v.matrix(panel, point)
	next, _ := v.after(task)
	for k := 0; k < v.in.C; k += v.summed {
		w.product.B, w.product.DepthOffsets = &weights[k*p.Columns], &v.channelOffsets[k]
		w.product.Depth, w.product.Accumulate = min(v.summed, v.in.C-k), k > 0
		if k*p.Columns < len(next) {
			fetchAhead(&w.product, p.Tile, &next[k*p.Columns])
		}
		p.Multiply(&w.product)
	}
}

func (v *spreadWinograd) toPixels(w *worker, tile, channel, channels int) {
	_, sums := v.locate(tile)
	v.tileToPixels(w, tile, &sums[channel], channel, channels)
}
