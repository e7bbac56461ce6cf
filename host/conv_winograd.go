package host

import (
	"fmt"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

// winogradFor returns the fastest form of Winograd's algorithm for a convolution, or nil where the
// direct one is faster. The choice changes the rounding, so it depends on the shapes alone.
func (d *device) winogradFor(f *compute.Filter, depth int, out compute.Shape, bf16 bool) *simd.Winograd {
	const (
		fewestChannels = 16
		// Costs are in multiplications. Fetching a weight from memory takes as long as some rows of
		// them, and transforming one point of one channel as long as some more.
		fetchCost, transformCost = 24, 12
	)
	plain3x3 := f.Height == 3 && f.Width == 3 && f.StrideY == 1 && f.StrideX == 1 && f.Dilation == 1 && f.Groups == 1
	if !plain3x3 || min(depth, out.C) < fewestChannels {
		return nil
	}
	matrix, channels := float64(depth*out.C), float64(depth+out.C)
	least := 9 * matrix * float64(max(out.Pixels(), fetchCost))
	if bf16 && depth >= fewestPairedDepth {
		least /= 2
	}
	var best *simd.Winograd
	for i := range d.set.Winograd {
		form := &d.set.Winograd[i]
		tiles := out.N * ceilDiv(out.H, form.Size) * ceilDiv(out.W, form.Size)
		rows := max(tiles, fetchCost)
		if transformsLate(tiles, depth, out.C) {
			rows = tiles + lateCost
		}
		if cost := float64(pointsOf(form)) * (matrix*float64(rows) + transformCost*channels*float64(tiles)); cost < least {
			best, least = form, cost
		}
	}
	return best
}

var lateTiles, lateRows, lateCost = 64, 32, 6

// transformsLate reports whether weights are better taken to points slice by slice as they are needed.
// Few tiles use each point so little that fetching it from memory takes longer than computing it
// anew, and the largest layers of a network then need a quarter of the memory.
func transformsLate(tiles, depth, columns int) bool {
	return tiles <= lateTiles && depth*columns >= 128*256
}

func pointsOf(form *simd.Winograd) int { return (form.Size + 2) * (form.Size + 2) }

// winogradConv takes a block of tiles to points once, and then for each panel multiplies at every
// point and transforms back. A task is one panel of one block.
type winogradConv struct {
	*convolution
	form                     *simd.Winograd
	input, output, residuals *tiling
	panels                   []panel
	late                     bool
	// weights has, for each panel, a matrix for each point; or if late, for each slice of channels
	// a matrix for each tap. A matrix has a row of Tile.Columns for each channel.
	weights        packed
	slice          int // channels that are transformed at a time
	blockTiles     int
	inputs, sums   *pointLayout
	channelOffsets []int32
	// For each panel: the offsets of a slice's taps, and of its points.
	tapOffsets, pointOffsets [][]int32
}

var winogradTiles = 24

func (d *device) winograd(c *convolution, form *simd.Winograd) (string, kernel) {
	size, points, widest := form.Size, pointsOf(form), d.set.Widest()
	panels, width := c.bank.panels(d.set)
	v := &winogradConv{
		convolution: c, form: form, panels: panels, slice: packRows, channelOffsets: multiples(c.in.C, 1),
		input:  tile(c.in, c.out.Shape, size, size+2, c.taps[0].y, c.taps[0].x),
		output: tile(c.out, c.out.Shape, size, size, 0, 0),
	}
	if c.accumulate {
		c.epilogue = epilogue{
			scale: vectorOr(compute.Tensor{}, c.out.C, 1), bias: floats(c.out.C), residual: c.out,
			activation: d.activation(compute.Linear), after: d.activation(compute.Linear),
		}
	}
	if c.epilogue.residual.present() {
		v.residuals = tile(c.epilogue.residual, c.out.Shape, size, size, 0, 0)
	}
	tiles, limit, name := v.input.count(), winogradTiles, fmt.Sprintf("winograd %dx%[1]d", size)
	if v.late = transformsLate(tiles, c.in.C, c.out.C); v.late {
		v.slice, limit, name = lateRows, tiles, name+" late"
	}
	for limit > 2*widest.Rows && ceilDiv(tiles, limit)*len(panels) < d.pool.threads {
		limit = ceilDiv(limit, 2)
	}
	v.blockTiles = min(roundUp(evenSize(tiles, limit), 2), tiles)
	v.inputs = newPointLayout(points, v.blockTiles, rowStrideFor(c.in.C))
	v.sums = newPointLayout(points, v.blockTiles, roundUp(min(c.out.C, widest.Columns), d.set.Lanes))
	for _, p := range panels {
		v.tapOffsets = append(v.tapOffsets, multiples(len(c.taps), v.slice*p.Columns))
		v.pointOffsets = append(v.pointOffsets, multiples(points, v.matrixRows()*p.Columns))
	}
	d.needScratch(v.inputs.size + v.sums.size + points*(v.slice|1)*widest.Columns)

	pack := d.ranges(len(panels)*ceilDiv(c.in.C, v.slice), points*v.slice*panels[0].Columns, v.pack)
	return name, sequence(d.keepPacked(&v.weights, c.bank.tensor, v.panelRows()*width, pack), d.forgetBlocks,
		d.parallel(ceilDiv(tiles, v.blockTiles)*len(panels), v.multiply))
}

// matrixRows is the rows from one point's weights to the next. An odd number keeps the points out
// of each other's cache sets.
func (v *winogradConv) matrixRows() int {
	if v.late {
		return v.slice | 1
	}
	return v.in.C | 1
}

// panelRows is the rows of one panel's packed weights.
func (v *winogradConv) panelRows() int {
	if v.late {
		return len(v.taps) * roundUp(v.in.C, v.slice)
	}
	return pointsOf(v.form) * v.matrixRows()
}

// pack does some slices of some panels.
func (v *winogradConv) pack(w *worker, _ *compute.Step, first, end int) {
	slices := ceilDiv(v.in.C, v.slice)
	for i := first; i < end; i++ {
		panel, k := i/slices, i%slices*v.slice
		p, rows, taps := &v.panels[panel], min(v.slice, v.in.C-k), w.scratch
		own := v.weights.data()[p.before*v.panelRows():]
		if v.late {
			taps = own[k*len(v.taps)*p.Columns:]
		}
		for t, tap := range v.taps {
			v.bank.gather(w, taps[v.tapOffsets[panel][t]:], p, tap.cell, k, rows)
		}
		if !v.late {
			v.transformSlice(w, own[k*p.Columns:], taps, panel, rows)
		}
	}
}

func (v *winogradConv) transformSlice(w *worker, points, taps []float32, panel, rows int) {
	w.transform = simd.Transform{
		In: &taps[0], InOffsets: &v.tapOffsets[panel][0], Out: &points[0], OutOffsets: &v.pointOffsets[panel][0],
		Count: rows * v.panels[panel].Columns, Scratch: w.half,
	}
	v.form.Filter(&w.transform)
}

func (v *winogradConv) multiply(w *worker, _ *compute.Step, task int) {
	block, panel := task/len(v.panels), task%len(v.panels)
	first, p := block*v.blockTiles, &v.panels[panel]
	tiles := min(v.blockTiles, v.input.count()-first)
	if w.holds != block {
		w.holds = block
		v.input.toPoints(w, v.form.Input, w.scratch, v.inputs, first, tiles)
	}
	w.product = simd.Product{
		RowOffsets: &v.inputs.rowOffsets[0], Rows: tiles, Columns: p.columns, BStride: p.Columns, CStride: v.sums.rowStride,
	}
	if v.late {
		v.sumLate(w, panel)
	} else {
		v.sum(w, panel, first, tiles)
	}
	v.toPixels(w, p, w.scratch[v.inputs.size:], first, tiles)
}

func (v *winogradConv) sum(w *worker, panel, first, tiles int) {
	p, product, weights, points := &v.panels[panel], &w.product, v.weights.data(), pointsOf(v.form)
	product.DepthOffsets, product.Depth = &v.channelOffsets[0], v.in.C
	next, written := v.input.memory(first+tiles, v.blockTiles), v.output.memory(first, tiles)
	if panel > 0 {
		written = nil
	}
	start := p.before * v.panelRows()
	for point := range points {
		product.A, product.B = &w.scratch[point*v.inputs.pointStride], &weights[start]
		product.C = &w.scratch[v.inputs.size+point*v.sums.pointStride]
		start += v.matrixRows() * p.Columns
		fetchAhead(product, p.Tile, &weights[start%len(weights)])
		fetchPart(product, p.Tile, 0, next, panel*points+point, len(v.panels)*points)
		fetchPart(product, p.Tile, 1, written, point, points)
		p.Multiply(product)
	}
}

func (v *winogradConv) sumLate(w *worker, panel int) {
	p, product, points := &v.panels[panel], &w.product, pointsOf(v.form)
	taps, room := v.weights.data()[p.before*v.panelRows():], w.scratch[v.inputs.size+v.sums.size:]
	sliceSize := len(v.taps) * v.slice * p.Columns
	for k := 0; k < v.in.C; k += v.slice {
		product.DepthOffsets, product.Depth, product.Accumulate = &v.channelOffsets[k], min(v.slice, v.in.C-k), k > 0
		v.transformSlice(w, room, taps, panel, product.Depth)
		taps = taps[sliceSize:]
		for point, offset := range v.pointOffsets[panel] {
			product.A, product.B = &w.scratch[point*v.inputs.pointStride], &room[offset]
			product.C = &w.scratch[v.inputs.size+point*v.sums.pointStride]
			fetchAhead(product, p.Tile, &room[v.pointOffsets[panel][(point+1)%points]])
			fetchPart(product, p.Tile, 0, taps[:min(sliceSize, len(taps))], point, points)
			p.Multiply(product)
		}
	}
}

func (v *winogradConv) toPixels(w *worker, p *panel, sums []float32, first, tiles int) {
	transform := &w.transform
	transform.InOffsets, transform.Count, transform.Scratch = &v.sums.pointOffsets[0], p.columns, w.half
	for i := range tiles {
		place, pixel := v.output.locate(first + i)
		transform.In, transform.Out, transform.OutOffsets = &sums[i*v.sums.rowStride], &v.out.pixel(pixel)[p.first], place.offsets
		transform.Epilogue = v.epilogue.fused(pixel, p.first)
		if v.residuals != nil {
			residual, _ := v.residuals.locate(first + i)
			transform.ResidualOffsets = residual.offsets
		}
		v.form.Output(transform)
		for y := 0; v.epilogue.separate && y < place.rows; y++ {
			v.epilogue.finish(w, &v.out, pixel+y*v.out.W, place.columns, p)
		}
	}
}
