package grid

import (
	"math"

	"github.com/darknet/darknet/internal/parallel"
)

// hostStore is the plain Go twin of deviceStore.
type hostStore struct {
	width, height int
	resolution    float32
	options       Options
	cells         []float32
	marks         []uint8   // what the scan in hand says of each cell
	metres        []float32 // the distance field; nil until it is first wanted
}

const (
	missMark = 1 + iota
	hitMark
)

func newHostStore(geometry Geometry, options Options) *hostStore {
	return &hostStore{
		width: geometry.Width, height: geometry.Height, resolution: float32(geometry.Resolution), options: options,
		cells: make([]float32, geometry.cells()), marks: make([]uint8, geometry.cells()),
	}
}

func (h *hostStore) release() {}

func (h *hostStore) load(logOdds []float32) error {
	h.cells = logOdds
	return nil
}

func (h *hostStore) logOdds() ([]float32, error) { return h.cells, nil }

// eachRow hands rows to the threads in runs that are worth a hand-over.
func (h *hostStore) eachRow(rows int, body func(from, to int)) {
	parallel.For(h.options.Threads, rows, 1+(1<<16)/h.width, body)
}

func (h *hostStore) walk(r ray, visit func(index int)) {
	for x, y := r.x, r.y; r.steps > 0; x, y, r.steps = x+r.dx, y+r.dy, r.steps-1 {
		if column, row := int(x>>rayBits), int(y>>rayBits); uint(column) < uint(h.width) && uint(row) < uint(h.height) {
			visit(row*h.width + column)
		}
	}
}

// trace walks the rays twice, to update and to unmark, which is less work than a sweep of their box.
func (h *hostStore) trace(rays []ray, _ box, hit, miss float32) error {
	cells, marks, e := h.cells, h.marks, h.options.Evidence
	for _, r := range rays {
		if r.hit >= 0 && marks[r.hit] == 0 {
			marks[r.hit], cells[r.hit] = hitMark, min(cells[r.hit]+hit, e.Max)
		}
	}
	for _, r := range rays {
		h.walk(r, func(i int) {
			if marks[i] == 0 {
				marks[i], cells[i] = missMark, max(cells[i]+miss, e.Min)
			}
		})
	}
	for _, r := range rays {
		h.walk(r, func(i int) { marks[i] = 0 })
		if r.hit >= 0 {
			marks[r.hit] = 0
		}
	}
	return nil
}

func (h *hostStore) decay(factor float32) error {
	h.eachRow(h.height, func(from, to int) {
		cells := h.cells[from*h.width : to*h.width]
		for i, value := range cells {
			if value *= factor; value*value < forgotten*forgotten {
				value = 0
			}
			cells[i] = value
		}
	})
	return nil
}

func (h *hostStore) shift(dx, dy int) error {
	for i := range h.height {
		y := i
		if dy < 0 {
			y = h.height - 1 - i // so that a row is read before it is overwritten
		}
		row := h.cells[y*h.width:][:h.width]
		if y+dy < 0 || y+dy >= h.height {
			clear(row)
			continue
		}
		source, gap := h.cells[(y+dy)*h.width:][:h.width], max(-dx, 0)
		moved := copy(row[gap:], source[max(dx, 0):])
		clear(row[:gap])
		clear(row[gap+moved:])
	}
	return nil
}

func (h *hostStore) survey(r region) ([]tally, error) {
	rows := make([]tally, r.top-r.bottom)
	occupied := h.options.Evidence.Occupied
	h.eachRow(len(rows), func(from, to int) {
		for i := from; i < to; i++ {
			y, t := int(r.bottom)+i, tally{squared: math.MaxInt64}
			row, dy := h.cells[y*h.width:], int64(y*subcells+subcells/2)-int64(r.y)
			for x := r.left; x < r.right; x++ {
				if dx := int64(x*subcells+subcells/2) - int64(r.x); row[x] >= occupied && r.holds(dx, dy) {
					t.count++
					if squared := dx*dx + dy*dy; squared < t.squared {
						t.squared, t.column = squared, x
					}
				}
			}
			rows[i] = t
		}
	})
	return rows, nil
}

func (h *hostStore) blobs() ([]blob, error) {
	defer clear(h.marks)
	var blobs []blob
	var open []int32
	claim := func(i int) {
		if h.cells[i] >= h.options.Evidence.Occupied && h.marks[i] == 0 {
			h.marks[i], open = hitMark, append(open, int32(i))
		}
	}
	for first := range h.cells {
		if claim(first); len(open) == 0 {
			continue
		}
		b := blob{first: int32(first), left: MaxSide, bottom: MaxSide}
		var sumX, sumY uint64
		for len(open) > 0 {
			x, y := open[len(open)-1]%int32(h.width), open[len(open)-1]/int32(h.width)
			open = open[:len(open)-1]
			b.cells, sumX, sumY = b.cells+1, sumX+uint64(x), sumY+uint64(y)
			b.left, b.bottom, b.right, b.top = min(b.left, x), min(b.bottom, y), max(b.right, x), max(b.top, y)
			for row := max(int(y)-1, 0); row < min(int(y)+2, h.height); row++ {
				for column := max(int(x)-1, 0); column < min(int(x)+2, h.width); column++ {
					claim(row*h.width + column)
				}
			}
		}
		b.sumX, b.sumY = [2]uint32{uint32(sumX), uint32(sumX >> 32)}, [2]uint32{uint32(sumY), uint32(sumY >> 32)}
		blobs = append(blobs, b)
	}
	return blobs, nil
}
