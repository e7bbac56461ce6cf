package host

import (
	"fmt"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

// winogradFor returns the fastest form of Winograd's algorithm for a convolution, or nil where the
// direct one is faster. The choice changes the rounding, so it depends on the shapes alone.
// With narrow, the direct one multiplies in 16 or 8 bits.
func (d *device) winogradFor(f *compute.Filter, depth int, out compute.Shape, narrow bool) *simd.Winograd {
	const (
		fewestChannels = 16
		// Costs are in multiplications. Fetching a weight from memory takes as long as some rows of
		// them, and transforming one point of one channel as long as some more.
		fetchCost, transformCost = 24, 12
		lateCost                 = 6 // the rows that take as long as transforming a weight
	)
	plain3x3 := f.Height == 3 && f.Width == 3 && f.StrideY == 1 && f.StrideX == 1 && f.Dilation == 1 && f.Groups == 1
	if !plain3x3 || min(depth, out.C) < fewestChannels {
		return nil
	}
	matrix, channels := float64(depth*out.C), float64(depth+out.C)
	least := 9 * matrix * float64(max(out.Pixels(), fetchCost))
	if narrow && depth%2 == 0 && d.suitsSlabs(depth/2, f.Cells()) {
		return nil
	} else if narrow && depth >= fewestPairedDepth {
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

// transformsLate reports whether weights are better taken to points slice by slice as they are needed.
// Few tiles use each point so little that fetching it from memory takes longer than computing it
// anew, and the largest layers of a network then need a quarter of the memory.
func transformsLate(tiles, depth, columns int) bool {
	return tiles <= lateTiles && depth > 256*256/columns
}

func pointsOf(form *simd.Winograd) int { return (form.Size + 2) * (form.Size + 2) }

// winogradConv takes a block of tiles to points once, and then for each group of panels multiplies at
// every point and transforms back. A task is one group of one block.
type winogradConv struct {
	*convolution
	handover
	form                     *simd.Winograd
	input, output, residuals *tiling
	panels                   []panel
	late                     bool
	groups                   int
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

const (
	// A block's sums for a group of panels fit the second cache.
	winogradTiles = 24
	// lateTiles is the most tiles whose weights are transformed late, lateFloats of each tap at a time.
	lateTiles, lateFloats = 32, 1024
)

func (d *device) winograd(c *convolution, form *simd.Winograd) (string, kernel) {
	size, points, widest := form.Size, pointsOf(form), d.set.Widest()
	tiles := c.out.N * ceilDiv(c.out.H, size) * ceilDiv(c.out.W, size)
	late, lateSlice, summed := transformsLate(tiles, c.in.C, c.out.C), max(lateFloats/widest.Columns, 2*packRows), c.in.C
	fewTasks := ceilDiv(tiles, winogradTiles)*ceilDiv(c.out.C, groupColumns) < tasksPerThread/2*d.pool.threads
	spread := d.maySpread() && fewTasks && (!late || size == 2) // whose points take less than twice the memory
	if spread && late {
		late, summed = false, lateSlice // so that the sums stay the same
	}
	panels, width := c.bank.panels(d.set)
	if late {
		panels, width = c.bank.panelsFor(d.set, 2, d.pool.threads)
	}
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
	name := fmt.Sprintf("winograd %dx%[1]d", size)
	if v.late = late; late {
		v.slice, name = lateSlice, name+" late"
	}
	for _, p := range panels {
		v.tapOffsets = append(v.tapOffsets, multiples(len(c.taps), v.slice*p.Columns))
		v.pointOffsets = append(v.pointOffsets, multiples(points, v.matrixRows()*p.Columns))
	}
	d.needScratch(len(c.taps) * v.slice * widest.Columns)
	pack := d.ranges(len(panels)*ceilDiv(c.in.C, v.slice), points*v.slice*panels[0].Columns, v.pack)
	prepare := d.keepPacked(&v.weights, c.bank.tensor, v.panelRows()*width, pack)
	if spread {
		return name + " spread", sequence(prepare, d.spreadWinograd(v, summed))
	}
	return name, sequence(prepare, d.inBlocks(v))
}

func (d *device) inBlocks(v *winogradConv) kernel {
	tiles, points, widest, threads := v.input.count(), pointsOf(v.form), d.set.Widest(), d.pool.threads
	limit := winogradTiles
	if v.late {
		limit = tiles
	}
	groupPanels := ceilDiv(groupColumns, widest.Columns)
	for groupPanels > 1 && ceilDiv(tiles, limit)*ceilDiv(len(v.panels), groupPanels) < 2*threads {
		groupPanels /= 2
	}
	v.groups = ceilDiv(len(v.panels), groupPanels)
	for limit > 2*widest.Rows && ceilDiv(tiles, limit)*v.groups < threads {
		limit = ceilDiv(limit, 2)
	}
	v.blockTiles = min(roundUp(blockSize(tiles, limit, threads), 2), tiles)
	v.inputs = newPointLayout(points, v.blockTiles, rowStrideFor(v.in.C))
	v.sums = newPointLayout(points, v.blockTiles, roundUp(min(v.out.C, groupPanels*widest.Columns), d.set.Lanes))
	d.needScratch(v.inputs.size + v.sums.size + points*(v.slice|1)*widest.Columns)
	d.relay(&v.handover, ceilDiv(tiles, v.blockTiles)*v.groups, v.opening)
	return d.parallel(v.tasks, v.multiply)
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
			taps = v.lateTaps(panel, k)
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
	block := task / v.groups
	if first := block * v.blockTiles; w.holds != block {
		w.holds = block
		v.input.arrange(&w.arrangement, first, min(v.blockTiles, v.input.count()-first))
		v.input.toPoints(w, v.form.Input, w.scratch, v.inputs)
	}
	w.product = simd.Product{RowOffsets: &v.inputs.rowOffsets[0], CStride: v.sums.rowStride}
	first, end := share(len(v.panels), task%v.groups, v.groups)
	if v.late {
		v.sumLate(w, first, end, task)
	} else {
		v.sum(w, first, end, task)
	}
	channel, last := v.panels[first].first, &v.panels[end-1]
	v.toPixels(w, channel, last.first+last.columns-channel)
}

func (v *winogradConv) opening(task int) []float32 {
	panel, _ := share(len(v.panels), task%v.groups, v.groups)
	if v.late {
		return v.lateTaps(panel, 0)
	}
	return v.matrix(panel, 0)
}

// matrix returns a panel's weights at a point, unless they are transformed late.
func (v *winogradConv) matrix(panel, point int) []float32 {
	p := &v.panels[panel]
	return v.weights.data()[p.before*v.panelRows()+int(v.pointOffsets[panel][point]):][:v.in.C*p.Columns]
}

// aim points the worker's product at the tiles that need a point, and returns their sums.
func (v *winogradConv) aim(w *worker, point int) []float32 {
	row, rows := w.arrangement.needing(point, v.form.Size+2)
	w.product.A, w.product.Rows = &w.scratch[point*v.inputs.pointStride+row*v.inputs.rowStride], rows
	return w.scratch[v.inputs.size+point*v.sums.pointStride+row*v.sums.rowStride:]
}

// sum does a group of panels point by point, so that they share a point's inputs in the cache.
func (v *winogradConv) sum(w *worker, first, end, task int) {
	group, product, weights, points, a := v.panels[first:end], &w.product, v.weights.data(), pointsOf(v.form), &w.arrangement
	product.DepthOffsets, product.Depth = &v.channelOffsets[0], v.in.C
	next, written := v.input.memory(a.first+a.count, v.blockTiles), v.output.memory(a.first, a.count)
	if first > 0 {
		written = nil
	}
	following, endTask := v.after(task)
	if (task/v.groups+1)*v.groups >= endTask {
		next = nil
	}
	if len(group) < len(v.panels) && endTask-task < v.groups {
		written = nil
	}
	panelRows := v.panelRows()
	for point := range points {
		sums := v.aim(w, point)
		for i := range group {
			p, part := &group[i], point*len(group)+i
			ahead, aheadPoint := first+i+1, point
			if ahead == end {
				if ahead, aheadPoint = first, point+1; aheadPoint == points {
					ahead, aheadPoint = end%len(v.panels), 0
				}
			}
			product.B, product.BStride = &weights[p.before*panelRows+int(v.pointOffsets[first+i][point])], p.Columns
			product.C, product.Columns = &sums[p.first-group[0].first], p.columns
			fetchAhead(product, p.Tile, &weights[v.panels[ahead].before*panelRows+int(v.pointOffsets[ahead][aheadPoint])])
			if part == points*len(group)-1 && following != nil {
				product.Ahead = &following[0]
			}
			fetchPart(product, p.Tile, 0, next, first*points+part, len(v.panels)*points)
			fetchPart(product, p.Tile, 1, written, part, len(group)*points)
			p.Multiply(product)
		}
	}
}

// sumLate does a group of panels slice by slice, so that they share a slice's inputs in the cache.
func (v *winogradConv) sumLate(w *worker, first, end, task int) {
	product, points, room := &w.product, pointsOf(v.form), w.scratch[v.inputs.size+v.sums.size:]
	for k := 0; k < v.in.C; k += v.slice {
		product.DepthOffsets, product.Depth, product.Accumulate = &v.channelOffsets[k], min(v.slice, v.in.C-k), k > 0
		for panel := first; panel < end; panel++ {
			p, next := &v.panels[panel], v.lateTaps(panel+1, k)
			if panel+1 == end {
				next = v.lateTaps(first, k+v.slice)
				if next == nil {
					next, _ = v.after(task)
				}
			}
			v.transformSlice(w, room, v.lateTaps(panel, k), panel, product.Depth)
			product.Columns, product.BStride = p.columns, p.Columns
			for point, offset := range v.pointOffsets[panel] {
				product.B, product.C = &room[offset], &v.aim(w, point)[p.first-v.panels[first].first]
				fetchAhead(product, p.Tile, &room[v.pointOffsets[panel][(point+1)%points]])
				fetchPart(product, p.Tile, 0, next, point, points)
				p.Multiply(product)
			}
		}
	}
}

// lateTaps returns a panel's weights for the slice that starts at a channel. Past the end there are none.
func (v *winogradConv) lateTaps(panel, channel int) []float32 {
	if panel == len(v.panels) || channel >= v.in.C {
		return nil
	}
	p := &v.panels[panel]
	return v.weights.data()[p.before*v.panelRows()+channel*len(v.taps)*p.Columns:][:v.slice*len(v.taps)*p.Columns]
}

func (v *winogradConv) toPixels(w *worker, channel, channels int) {
	a, sums := &w.arrangement, w.scratch[v.inputs.size:]
	for i, row := range a.rows[:a.count] {
		v.tileToPixels(w, a.first+i, &sums[row*v.sums.rowStride], channel, channels)
	}
}

func (v *winogradConv) tileToPixels(w *worker, tile int, sums *float32, channel, channels int) {
	place, pixel := v.output.locate(tile)
	transform, at := &w.transform, v.site(pixel)
	transform.In, transform.InOffsets, transform.Count, transform.Scratch = sums, &v.sums.pointOffsets[0], channels, w.half
	transform.Out, transform.OutOffsets = &at.out[channel], place.offsets
	v.epilogue.fuse(&transform.Epilogue, at, channel)
	if v.residuals != nil {
		residual, _ := v.residuals.locate(tile)
		transform.ResidualOffsets = residual.offsets
	}
	v.form.Output(transform)
	for y := 0; v.epilogue.separate && y < place.rows; y++ {
		v.finish(w, v.further(at, y*v.out.W), place.columns, channel, channels)
	}
}
