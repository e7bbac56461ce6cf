package grid

import (
	"errors"
	"math"
)

// hostView turns the host's storage into the cells that a user's function sees.
type hostView struct {
	store  *hostStore
	origin [2]float32
}

func (v *hostView) cell(column, row int) Cell {
	c := Cell{Column: column, Row: row, Distance: float32(math.Inf(1)), view: v}
	if v == nil {
		return c
	}
	h := v.store
	c.X = v.origin[0] + (float32(column)+0.5)*h.resolution
	c.Y = v.origin[1] + (float32(row)+0.5)*h.resolution
	if uint(column) < uint(h.width) && uint(row) < uint(h.height) {
		c.LogOdds, c.Distance = h.cells[row*h.width+column], h.metres[row*h.width+column]
		c.State = h.options.Evidence.state(c.LogOdds)
	}
	return c
}

type hostVisitor struct {
	store    *hostStore
	function Function
}

func (h *hostStore) compile(f Function) (visitor, error) {
	if f.Go == nil {
		return nil, errors.New("a grid on the host needs the function's Go form")
	}
	return &hostVisitor{h, f}, nil
}

func (hv *hostVisitor) release() {}

// row hands the results of each of a row's cells to use.
func (hv *hostVisitor) row(v visit, y int, use func(x int, results []float32)) {
	h := hv.store
	view := &hostView{h, [2]float32{float32(v.geometry.Origin.X), float32(v.geometry.Origin.Y)}}
	neutral, results := make([]float32, len(hv.function.Results)), make([]float32, len(hv.function.Results))
	for i, r := range hv.function.Results {
		neutral[i] = r.neutral()
	}
	for x, logOdds := range h.cells[y*h.width:][:h.width] {
		if v.scope == OccupiedCells && logOdds < h.options.Evidence.Occupied {
			use(x, neutral)
			continue
		}
		copy(results, neutral)
		hv.function.Go(view.cell(x, y), v.arguments, results)
		use(x, results)
	}
}

func (hv *hostVisitor) rows(v visit) ([]float32, error) {
	h, reductions := hv.store, hv.function.Results
	rows := make([]float32, h.height*len(reductions))
	h.eachRow(h.height, func(from, to int) {
		totals := make([]float64, len(reductions))
		for y := from; y < to; y++ {
			for i, r := range reductions {
				totals[i] = float64(r.neutral())
			}
			hv.row(v, y, func(_ int, results []float32) {
				for i, r := range reductions {
					totals[i] = r.combine(totals[i], float64(results[i]))
				}
			})
			for i, total := range totals {
				rows[y*len(totals)+i] = float32(total)
			}
		}
	})
	return rows, nil
}

func (hv *hostVisitor) cells(v visit) ([]float32, error) {
	h, count := hv.store, len(hv.function.Results)
	all := make([]float32, len(h.cells)*count)
	h.eachRow(h.height, func(from, to int) {
		for y := from; y < to; y++ {
			hv.row(v, y, func(x int, results []float32) { copy(all[(y*h.width+x)*count:], results) })
		}
	})
	return all, nil
}
