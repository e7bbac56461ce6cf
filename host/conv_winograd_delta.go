package host

import (
	"fmt"
	"math/bits"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

// winogradDelta takes the input and the output's delta to points, sums their products over all tiles
// there, and transforms the sums back to 3x3 cells.
//
// A task is one split of the tiles for some channels and some filters. It transforms all that it
// needs itself: doing that twice is cheaper than handing points from one core to another.
type winogradDelta struct {
	*compute.ConvWeightDelta
	device                     *device
	form                       *simd.Winograd
	input, delta               *tiling
	weights                    []float32
	inputs, deltas, sums       *pointLayout
	filterOffsets, cellOffsets []int32
	blockTiles, splits         int
	parts                      []deltaPart
}

// deltaPart is a rectangle of the sums.
type deltaPart struct {
	input, delta *tiling // of its channels and its filters
	panels       []panel // of its channels
	start        int     // in a point's sums
}

// Sums of up to smallSums floats a point stay in the cache beside a block of fewTiles. Larger ones
// are worth fetching only for mostBlockTiles.
const smallSums, fewTiles = 4096, 32

func (d *device) winogradWeightDelta(op *compute.ConvWeightDelta, form *simd.Winograd) (string, kernel) {
	size, points, channels, filters := form.Size, pointsOf(form), op.In.C, op.OutDelta.C
	v := &winogradDelta{
		ConvWeightDelta: op, device: d, form: form, weights: elements[float32](op.WeightDelta),
		input:         tile(viewOf(op.In), op.OutDelta.Shape, size, size+2, -op.PadY, -op.PadX),
		delta:         tile(viewOf(op.OutDelta), op.OutDelta.Shape, size, size, 0, 0),
		sums:          newPointLayout(points, filters, roundUp(channels, lineFloats)),
		filterOffsets: multiples(filters, 1), cellOffsets: multiples(9, channels),
	}
	// The splits' sums together are at most a quarter of the size of all points.
	tiles := v.input.count()
	v.splits = 1 << (bits.Len(uint(min(max(tiles*(channels+filters)/(4*channels*filters), 1), deltaTasks/2, tiles))) - 1)
	if v.blockTiles = mostBlockTiles; channels*filters <= smallSums {
		v.blockTiles = fewTiles
	}
	partChannels, partFilters := v.cut(d)
	v.inputs = newPointLayout(points, v.blockTiles, rowStrideFor(partChannels))
	v.deltas = newPointLayout(points, v.blockTiles, rowStrideFor(partFilters))
	d.needShared(v.splits * v.sums.size)
	d.needScratch(v.inputs.size + v.deltas.size)
	return fmt.Sprintf("winograd %dx%[1]d weight delta", size), sequence(
		d.parallel(v.splits*len(v.parts), v.sum), d.ranges(filters, v.splits*points*channels, v.collect))
}

// cut halves the parts until they fit the cache and keep the threads evenly busy, and returns their size.
func (v *winogradDelta) cut(d *device) (channels, filters int) {
	const smallest, largest = 64, 256
	channels, filters = v.input.C, v.delta.C
	for max(channels, filters) > smallest {
		tasks := v.splits * ceilDiv(v.input.C, channels) * ceilDiv(v.delta.C, filters)
		if busy := 6*tasks >= 5*roundUp(tasks, d.pool.threads); busy && max(channels, filters) <= largest {
			break
		}
		if channels > filters {
			channels = roundUp(ceilDiv(channels, 2), lineFloats)
		} else {
			filters = roundUp(ceilDiv(filters, 2), lineFloats)
		}
	}
	for f := 0; f < v.delta.C; f += filters {
		for c := 0; c < v.input.C; c += channels {
			part := deltaPart{input: v.input.channels(c, channels), delta: v.delta.channels(f, filters), start: f*v.sums.rowStride + c}
			part.panels, _ = (&filterBank{groups: 1, columns: part.input.C}).panels(d.set)
			v.parts = append(v.parts, part)
		}
	}
	return channels, filters
}

// channels returns the tiling of up to count channels.
func (t tiling) channels(first, count int) *tiling {
	t.data, t.C = t.data[first:], min(count, t.C-first)
	return &t
}

func (v *winogradDelta) sum(w *worker, _ *compute.Step, task int) {
	split, part := task/len(v.parts), &v.parts[task%len(v.parts)]
	sums, inputs, deltas := v.device.shared[split*v.sums.size+part.start:], w.scratch, w.scratch[v.inputs.size:]
	product, points := &w.product, pointsOf(v.form)
	*product = simd.Product{RowOffsets: &v.filterOffsets[0], Rows: part.delta.C, BStride: v.inputs.rowStride, CStride: v.sums.rowStride}
	for first, end := share(v.input.count(), split, v.splits); first < end; {
		tiles := evenSize(end-first, v.blockTiles)
		v.input.arrange(&w.arrangement, first, tiles)
		part.input.toPoints(w, v.form.Input, inputs, v.inputs)
		part.delta.toPoints(w, v.form.Delta, deltas, v.deltas)
		first += tiles
		nextInput, nextDelta := v.input.memory(first, tiles), v.delta.memory(first, tiles)
		for point := range points {
			row, rows := w.arrangement.needing(point, v.form.Size+2)
			product.A, product.DepthOffsets, product.Depth = &deltas[point*v.deltas.pointStride], &v.deltas.rowOffsets[row], rows
			for i := range part.panels {
				p, next := &part.panels[i], (point+1)%points
				product.B, product.C = &v.inputs.point(inputs, point)[row*v.inputs.rowStride+p.first], &sums[point*v.sums.pointStride+p.first]
				product.Columns, product.Ahead = p.columns, product.B
				if v.blockTiles == fewTiles {
					// The points are in the cache, so there is time to fetch the next pixels.
					fetchPart(product, p.Tile, 0, nextInput, point*len(part.panels)+i, points*len(part.panels))
					fetchPart(product, p.Tile, 1, nextDelta, point*len(part.panels)+i, points*len(part.panels))
				} else {
					fetchPart(product, p.Tile, 0, v.inputs.point(inputs, next), i, len(part.panels))
					fetchPart(product, p.Tile, 1, v.deltas.point(deltas, next), i, len(part.panels))
				}
				p.Multiply(product)
			}
		}
		product.Accumulate = true
	}
}

// collect adds up the splits of some filters and transforms them back.
func (v *winogradDelta) collect(w *worker, step *compute.Step, first, end int) {
	stride, points := v.sums.pointStride, pointsOf(v.form)
	w.transform = simd.Transform{
		InOffsets: &v.sums.pointOffsets[0], OutOffsets: &v.cellOffsets[0], Count: v.input.C, Scratch: w.half,
		Accumulate: v.Accumulate || step.Accumulate,
	}
	for first < end {
		sums, filters := v.device.shared[first*v.sums.rowStride:], min(end-first, ceilDiv(chunkElements/2, v.input.C))
		for split := 1; split < v.splits; split++ {
			w.deliver(points, filters*v.sums.rowStride, rowsOf(sums, stride), rowsOf(sums[split*v.sums.size:], stride), 1, true)
		}
		for f := range filters {
			w.transform.In, w.transform.Out = &sums[f*v.sums.rowStride], &v.weights[(first+f)*9*v.input.C]
			v.form.FilterDelta(&w.transform)
		}
		first += filters
	}
}
