package host

import (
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
