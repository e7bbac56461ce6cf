// Package nearby finds the boxes that may overlap another without looking at all, so that matching a
// crowd takes time in proportion to its size.
package nearby

import (
	"image"
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
)

// Index has each box in all the cells that it touches. The edge cells take what lies beyond the image.
type Index struct {
	side  int
	cells [][]int
	all   []int
	large []int // they would be in too many cells
	found []int
}

// New takes boxes in fractions of an image, by their numbers from 0.
func New(count int, box func(number int) compute.Box) *Index {
	const boxesPerCell, mostCells = 8, 64
	x := &Index{side: max(int(math.Sqrt(float64(count/boxesPerCell))), 1), all: make([]int, count)}
	x.cells = make([][]int, x.side*x.side)
	for i := range count {
		x.all[i] = i
		span := x.span(box(i))
		if span.Dx()*span.Dy() > mostCells {
			x.large = append(x.large, i)
			continue
		}
		for row := span.Min.Y; row < span.Max.Y; row++ {
			for column := span.Min.X; column < span.Max.X; column++ {
				x.cells[row*x.side+column] = append(x.cells[row*x.side+column], i)
			}
		}
	}
	return x
}

func (x *Index) span(b compute.Box) image.Rectangle {
	cell := func(place float32) int {
		if place > 0 { // and so not NaN
			return int(min(place*float32(x.side), float32(x.side-1)))
		}
		return 0
	}
	return image.Rect(cell(b.X-b.W/2), cell(b.Y-b.H/2), cell(b.X+b.W/2)+1, cell(b.Y+b.H/2)+1)
}

// Around returns, in rising order, the numbers of all boxes that overlap b and of some that do not.
// They last until the next call.
func (x *Index) Around(b compute.Box) []int {
	x.found = append(x.found[:0], x.large...)
	span := x.span(b)
	for row := span.Min.Y; row < span.Max.Y; row++ {
		for _, cell := range x.cells[row*x.side:][span.Min.X:span.Max.X] {
			if len(x.found)+len(cell) > len(x.all)/4 { // sorting them would take longer than looking at all
				return x.all
			}
			x.found = append(x.found, cell...)
		}
	}
	slices.Sort(x.found)
	return slices.Compact(x.found)
}
