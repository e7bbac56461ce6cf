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
		tiles := float64(out.N * ceilDiv(out.H, form.Size) * ceilDiv(out.W, form.Size))
		if cost := float64(pointsOf(form)) * (matrix*max(tiles, fetchCost) + transformCost*channels*tiles); cost < least {
			best, least = form, cost
		}
	}
	return best
}

func pointsOf(form *simd.Winograd) int { return (form.Size + 2) * (form.Size + 2) }

// tiling addresses the squares of pixels that a transform reads or writes.
type tiling struct {
	view
	places []tilePlace // of one image's tiles
}

// tilePlace is the part of a tile that lies inside the image.
type tilePlace struct {
	pixel, rows, columns int
	offsets              *int32 // of all the tile's cells from that pixel, negative outside
}

// tile covers a grid with tiles of a size, whose squares have a side and start at (top, left).
func tile(v view, grid compute.Shape, size, side, top, left int) *tiling {
	t, tables := &tiling{view: v}, map[[4]int][]int32{}
	for y := top; y < top+grid.H; y += size {
		for x := left; x < left+grid.W; x += size {
			firstRow, endRow := cellRange(y, 1, side, v.H)
			firstColumn, endColumn := cellRange(x, 1, side, v.W)
			inside := [4]int{firstRow, endRow, firstColumn, endColumn}
			if tables[inside] == nil {
				for cell := range side * side {
					offset := -1
					if v.inside(y+cell/side, x+cell%side) {
						offset = ((cell/side-firstRow)*v.W + cell%side - firstColumn) * v.stride
					}
					tables[inside] = append(tables[inside], int32(offset))
				}
			}
			place := tilePlace{rows: endRow - firstRow, columns: endColumn - firstColumn, offsets: &tables[inside][0]}
			if place.rows > 0 && place.columns > 0 {
				place.pixel = (y+firstRow)*v.W + x + firstColumn
			}
			t.places = append(t.places, place)
		}
	}
	return t
}

func (t *tiling) count() int { return t.N * len(t.places) }

// locate returns a tile's place and its first pixel, counted through all images.
func (t *tiling) locate(tile int) (place *tilePlace, pixel int) {
	place = &t.places[tile%len(t.places)]
	return place, tile/len(t.places)*t.H*t.W + place.pixel
}

// memory returns the pixels from the first of some tiles to their last, in whole rows. Of the tiles
// past the end there is none.
func (t *tiling) memory(first, count int) []float32 {
	if first >= t.count() {
		return nil
	}
	_, start := t.locate(first)
	last, end := t.locate(min(first+count, t.count()) - 1)
	end += (last.rows-1)*t.W + last.columns
	return t.data[start*t.stride : max(start*t.stride, min(end*t.stride, len(t.data)))]
}

// pointLayout is room for some transformed tiles: a matrix for each point, with a row for each tile.
type pointLayout struct {
	rowStride, pointStride, size int
	pointOffsets, rowOffsets     []int32
}

func newPointLayout(points, rows, rowStride int) *pointLayout {
	l := &pointLayout{rowStride: rowStride, pointStride: skewed(rows * rowStride)}
	l.size, l.pointOffsets, l.rowOffsets = points*l.pointStride, multiples(points, l.pointStride), multiples(rows, rowStride)
	return l
}

func (l *pointLayout) point(room []float32, point int) []float32 {
	return room[point*l.pointStride:][:l.pointStride]
}

// rowStrideFor keeps the rows of a transformed tensor out of each other's cache sets.
func rowStrideFor(channels int) int {
	if channels <= 4*lineFloats {
		return roundUp(channels, lineFloats)
	}
	return skewed(channels)
}

// toPoints transforms tiles into the rows of a layout.
func (t *tiling) toPoints(w *worker, routine func(*simd.Transform), to []float32, layout *pointLayout, first, count int) {
	transform := &w.transform
	transform.OutOffsets, transform.Count, transform.Scratch = &layout.pointOffsets[0], t.C, w.half
	for i := range count {
		place, pixel := t.locate(first + i)
		transform.In, transform.InOffsets, transform.Out = &t.data[pixel*t.stride], place.offsets, &to[i*layout.rowStride]
		routine(transform)
	}
}

// winogradConv takes a block of tiles to points once, and then for each panel multiplies at every
// point and transforms back. A task is one panel of one block.
type winogradConv struct {
	*convolution
	form                     *simd.Winograd
	input, output, residuals *tiling
	panels                   []panel
	weights                  packed // for each panel and point, a row of Tile.Columns for each channel
	blockTiles               int
	inputs, sums             *pointLayout
	channelOffsets           []int32
	cellOffsets              []int32   // of gathered weights
	packOffsets              [][]int32 // of each panel's points
}

var winogradTiles = 24

func (d *device) winograd(c *convolution, form *simd.Winograd) (string, kernel) {
	size, points, widest := form.Size, pointsOf(form), d.set.Widest()
	panels, width := c.bank.panels(d.set)
	v := &winogradConv{
		convolution: c, form: form, panels: panels,
		input:          tile(c.in, c.out.Shape, size, size+2, c.taps[0].y, c.taps[0].x),
		output:         tile(c.out, c.out.Shape, size, size, 0, 0),
		channelOffsets: multiples(c.in.C, 1), cellOffsets: multiples(9, packRows*widest.Columns),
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
	for _, p := range panels {
		v.packOffsets = append(v.packOffsets, multiples(points, v.matrixStride(p.Columns)))
	}
	tiles := v.input.count()
	limit := winogradTiles
	for limit > 2*widest.Rows && ceilDiv(tiles, limit)*len(panels) < 2*d.pool.threads {
		limit /= 2
	}
	v.blockTiles = min(roundUp(evenSize(tiles, limit), 2), tiles)
	v.inputs = newPointLayout(points, v.blockTiles, rowStrideFor(c.in.C))
	v.sums = newPointLayout(points, v.blockTiles, roundUp(min(c.out.C, widest.Columns), d.set.Lanes))
	d.needScratch(max(v.inputs.size+v.sums.size, 9*packRows*widest.Columns))

	pack := d.ranges(len(panels)*ceilDiv(c.in.C, packRows), points*packRows*panels[0].Columns, v.pack)
	return fmt.Sprintf("winograd %dx%[1]d", size), sequence(
		d.keepPacked(&v.weights, c.bank.tensor, points*v.matrixStride(width), pack), d.forgetBlocks,
		d.parallel(ceilDiv(tiles, v.blockTiles)*len(panels), v.multiply))
}

// matrixStride is the floats from one point's packed weights to the next. The spare row keeps the
// points out of each other's cache sets.
func (v *winogradConv) matrixStride(columns int) int { return (v.in.C | 1) * columns }

// pack does some runs of rows of some panels.
func (v *winogradConv) pack(w *worker, _ *compute.Step, first, end int) {
	runs, transform := ceilDiv(v.in.C, packRows), &w.transform
	for i := first; i < end; i++ {
		p, k := &v.panels[i/runs], i%runs*packRows
		rows := min(packRows, v.in.C-k)
		for t, tap := range v.taps {
			v.bank.gather(w, w.scratch[v.cellOffsets[t]:], p, tap.cell, k, rows)
		}
		*transform = simd.Transform{
			In: &w.scratch[0], InOffsets: &v.cellOffsets[0], Count: rows * p.Columns, Scratch: w.half,
			Out: &v.weights.data()[pointsOf(v.form)*v.matrixStride(p.before)+k*p.Columns], OutOffsets: &v.packOffsets[i/runs][0],
		}
		v.form.Filter(transform)
	}
}

func (v *winogradConv) multiply(w *worker, _ *compute.Step, task int) {
	block, p := task/len(v.panels), &v.panels[task%len(v.panels)]
	first := block * v.blockTiles
	tiles := min(v.blockTiles, v.input.count()-first)
	inputs, sums := w.scratch, w.scratch[v.inputs.size:]
	if w.holds != block {
		w.holds = block
		v.input.toPoints(w, v.form.Input, inputs, v.inputs, first, tiles)
	}
	product, weights, stride := &w.product, v.weights.data(), v.matrixStride(p.Columns)
	*product = simd.Product{
		RowOffsets: &v.inputs.rowOffsets[0], DepthOffsets: &v.channelOffsets[0],
		Rows: tiles, Columns: p.columns, Depth: v.in.C, BStride: p.Columns, CStride: v.sums.rowStride,
	}
	start := pointsOf(v.form) * v.matrixStride(p.before)
	next, written, panel := v.input.memory(first+tiles, v.blockTiles), v.output.memory(first, tiles), task%len(v.panels)
	if panel > 0 {
		written = nil
	}
	for point := range pointsOf(v.form) {
		fetchPart(product, p.Tile, 0, next, panel*pointsOf(v.form)+point, len(v.panels)*pointsOf(v.form))
		fetchPart(product, p.Tile, 1, written, point, pointsOf(v.form))
		product.A, product.B, product.C = &inputs[point*v.inputs.pointStride], &weights[start], &sums[point*v.sums.pointStride]
		start += stride
		fetchAhead(product, p.Tile, &weights[start%len(weights)])
		p.Multiply(product)
	}
	v.toPixels(w, p, sums, first, tiles)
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
