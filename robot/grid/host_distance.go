package grid

import (
	"math"

	"github.com/darknet/darknet/internal/parallel"
)

// noObstacle is a distance in cells that no map reaches.
const noObstacle = 2 * MaxSide

// obstacleFrom returns the least log-odds that the distance field takes for an obstacle.
func (o Options) obstacleFrom() float32 {
	if o.AvoidUnknown {
		return math.Nextafter32(o.Evidence.Free, 0)
	}
	return o.Evidence.Occupied
}

func (h *hostStore) field() Field { return Field{Values: h.metres} }

func (h *hostStore) distances() ([]float32, error) { return h.metres, nil }

// measure finds the distance within each column, and then along each row the lower envelope of the
// parabolas (x - column)² + distance².
func (h *hostStore) measure() error {
	if h.metres == nil {
		h.metres = make([]float32, len(h.cells))
	}
	parallel.For(h.options.Threads, h.width, 512, h.measureColumns)
	h.eachRow(h.height, func(from, to int) {
		envelope := make([]parabola, 0, h.width)
		for y := from; y < to; y++ {
			measureRow(h.metres[y*h.width:][:h.width], h.resolution, envelope)
		}
	})
	return nil
}

func (h *hostStore) measureColumns(from, to int) {
	obstacle := h.options.obstacleFrom()
	last := make([]float32, to-from)
	for x := range last {
		last[x] = noObstacle
	}
	for y := range h.height {
		cells, row := h.cells[y*h.width+from:][:len(last)], h.metres[y*h.width+from:][:len(last)]
		for x, below := range last {
			if row[x] = below + 1; cells[x] >= obstacle {
				row[x] = 0
			}
		}
		last = row
	}
	for y := h.height - 2; y >= 0; y-- {
		row := h.metres[y*h.width+from:][:len(last)]
		for x, above := range last {
			if above+1 < row[x] {
				row[x] = above + 1
			}
		}
		last = row
	}
}

// parabola has the value x² - 2*x*column + lift at x.
type parabola struct{ column, lift int64 }

func measureRow(row []float32, resolution float32, envelope []parabola) {
	for x, vertical := range row {
		if vertical >= noObstacle {
			continue
		}
		c := parabola{int64(x), int64(x)*int64(x) + int64(vertical)*int64(vertical)}
		for n := len(envelope); n >= 2; n-- {
			a, b := envelope[n-2], envelope[n-1]
			if (b.lift-a.lift)*(c.column-b.column) < (c.lift-b.lift)*(b.column-a.column) {
				break // b is the lowest somewhere between a and c
			}
			envelope = envelope[:n-1]
		}
		envelope = append(envelope, c)
	}
	if len(envelope) == 0 {
		for x := range row {
			row[x] = float32(math.Inf(1))
		}
		return
	}
	for i := range row {
		x := int64(i)
		for len(envelope) > 1 && envelope[1].lift-envelope[0].lift <= 2*x*(envelope[1].column-envelope[0].column) {
			envelope = envelope[1:]
		}
		squared := float32(x*(x-2*envelope[0].column) + envelope[0].lift)
		row[i] = float32(math.Sqrt(float64(squared))) * resolution
	}
}

func (h *hostStore) inflate(table []uint8) ([]uint8, error) {
	costs := make([]uint8, len(h.cells))
	h.eachRow(h.height, func(from, to int) {
		for i := from * h.width; i < to*h.width; i++ {
			cells := h.metres[i] / h.resolution
			if squared := cells*cells + 0.5; squared < float32(len(table)) {
				costs[i] = table[int(squared)]
			}
			if costs[i] < CostInscribed && h.options.Evidence.state(h.cells[i]) == Unknown {
				costs[i] = CostUnknown
			}
		}
	})
	return costs, nil
}
