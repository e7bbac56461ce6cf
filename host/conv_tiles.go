package host

import (
	"slices"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

// tiling addresses the squares of pixels that a transform reads or writes.
type tiling struct {
	view
	places []tilePlace // of one image's tiles
}

// tilePlace is the part of a tile that lies inside the image.
type tilePlace struct {
	pixel, rows, columns int
	kind                 tileKind
	offsets              *int32 // of all the tile's cells from that pixel, negative outside
}

// A tile that lacks its last row of outputs needs no product at its last row of points, and likewise
// with columns. In this order, the kinds that need a point follow each other.
type tileKind int

const (
	narrowTile tileKind = iota
	wholeTile
	lowTile
	lowAndNarrowTile
	tileKinds
)

// tileSpan is a tile's place along one axis.
type tileSpan struct{ start, lack int }

// tileSpans spreads what would hang over the end among the tiles, so that many lack one output.
func tileSpans(length, size int) []tileSpan {
	spans, start := make([]tileSpan, ceilDiv(length, size)), 0
	for i := range spans {
		if spans[i].start = start; length-start <= (len(spans)-i)*(size-1) {
			spans[i].lack = 1
		}
		start += size - spans[i].lack
	}
	return spans
}

// tile covers a grid with tiles of a size, whose squares have a side and start at (top, left).
func tile(v view, grid compute.Shape, size, side, top, left int) *tiling {
	t, tables := &tiling{view: v}, map[[4]int][]int32{}
	for _, down := range tileSpans(grid.H, size) {
		for _, across := range tileSpans(grid.W, size) {
			y, x := top+down.start, left+across.start
			firstRow, endRow := cellRange(y, 1, side-down.lack, v.H)
			firstColumn, endColumn := cellRange(x, 1, side-across.lack, v.W)
			inside := [4]int{firstRow, endRow, firstColumn, endColumn}
			if tables[inside] == nil {
				tables[inside] = slices.Repeat([]int32{-1}, side*side)
				for i := firstRow; i < endRow; i++ {
					for j := firstColumn; j < endColumn; j++ {
						tables[inside][i*side+j] = int32(((i-firstRow)*v.W + j - firstColumn) * v.stride)
					}
				}
			}
			place := tilePlace{
				rows: endRow - firstRow, columns: endColumn - firstColumn, offsets: &tables[inside][0],
				kind: [2][2]tileKind{{wholeTile, narrowTile}, {lowTile, lowAndNarrowTile}}[down.lack][across.lack],
			}
			if place.rows > 0 && place.columns > 0 {
				place.pixel = (y+firstRow)*v.W + x + firstColumn
			}
			t.places = append(t.places, place)
		}
	}
	return t
}

// mostBlockTiles is the most tiles that are transformed at a time.
const mostBlockTiles = 64

// arrangement gives each tile of a block a row in the matrices of points, sorted by kind.
type arrangement struct {
	first, count int
	rows         [mostBlockTiles]int
	starts       [tileKinds + 1]int // the first row of each kind
}

func (t *tiling) arrange(a *arrangement, first, count int) {
	a.first, a.count, a.starts = first, count, [tileKinds + 1]int{}
	for i := range count {
		a.starts[t.places[(first+i)%len(t.places)].kind+1]++
	}
	for kind := range tileKinds {
		a.starts[kind+1] += a.starts[kind]
	}
	next := a.starts
	for i := range count {
		kind := t.places[(first+i)%len(t.places)].kind
		a.rows[i] = next[kind]
		next[kind]++
	}
}

// needing returns the rows whose products are needed at a point of a square. There is at least one.
func (a *arrangement) needing(point, side int) (first, count int) {
	end := a.count
	if point%side == side-1 {
		first, end = a.starts[wholeTile], a.starts[lowAndNarrowTile]
	}
	if point >= side*(side-1) {
		end = a.starts[lowTile]
	}
	if first == end {
		return 0, 1
	}
	return first, end - first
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
	return t.between(start, max(start, end))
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

// toPoints transforms the worker's arrangement of tiles into the rows of a layout.
func (t *tiling) toPoints(w *worker, routine func(*simd.Transform), to []float32, layout *pointLayout) {
	transform, a := &w.transform, &w.arrangement
	transform.OutOffsets, transform.Count, transform.Scratch = &layout.pointOffsets[0], t.C, w.half
	for i, row := range a.rows[:a.count] {
		place, pixel := t.locate(a.first + i)
		transform.In, transform.InOffsets, transform.Out = &t.data[pixel*t.stride], place.offsets, &to[row*layout.rowStride]
		routine(transform)
	}
}
