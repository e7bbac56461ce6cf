package grid_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	. "github.com/darknet/darknet/internal/robottest"
	"github.com/darknet/darknet/opencl/driver"
	"github.com/darknet/darknet/robot/grid"
)

func TestAUsersFunctionSeesCellsNeighboursAndArguments(t *testing.T) {
	function := grid.Function{
		Results: []grid.Reduction{grid.Sum, grid.Min, grid.Max},
		Source: `void visit(Cell cell, global const float *arguments, float *results) {
			if (neighbour(cell, 1, 0).state == UNKNOWN) results[0] = arguments[0];
			results[1] = cell.x + cell.y;
			results[2] = cell.distance + cell.log_odds;
		}`,
		Go: func(cell grid.Cell, arguments, results []float32) {
			if cell.Neighbour(1, 0).State == grid.Unknown {
				results[0] = arguments[0]
			}
			results[1], results[2] = cell.X+cell.Y, cell.Distance+cell.LogOdds
		},
	}
	m := Must(grid.NewMap(grid.Geometry{Width: 70, Height: 3, Resolution: 0.5, Origin: grid.Point{X: 10, Y: 20}}, grid.Free))
	m.Cells[72], m.Cells[73] = grid.Occupied, grid.Unknown
	Everywhere(t, func(t *testing.T, device *driver.Context) {
		g := Must(grid.FromMap(m, grid.Options{Device: device}))
		defer g.Close()
		query := Must(g.Compile(function))
		defer query.Close()
		for scope, want := range map[grid.Scope][]float64{
			grid.AllCells:      {4 * 7, 30.5, math.Hypot(33.5, 0.5) - 2},
			grid.OccupiedCells: {7, 32, 5},
		} {
			if got := Must(query.Reduce(scope, 7)); !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-4 }) {
				t.Errorf("scope %d: got %v, want %v", scope, got, want)
			}
		}
		each := Must(query.PerCell(grid.OccupiedCells, 9))
		if got, want := each[3*71:3*73], []float32{0, inf, -inf, 9, 32, 5}; len(each) != 3*210 || !slices.Equal(got, want) {
			t.Errorf("cells 71 and 72 have %v, want %v", got, want)
		}
	})
}

func TestABrokenSnippetIsReportedByItsOwnLine(t *testing.T) {
	g := Must(grid.New(strip, grid.Options{Device: Device(t)}))
	defer g.Close()
	_, err := g.Compile(grid.Function{
		Results: []grid.Reduction{grid.Sum},
		Source:  "void visit(Cell cell, global const float *arguments, float *results) {\n\n  results[0] = cell.colour;\n}",
	})
	var build *driver.BuildError
	if !errors.As(err, &build) || !strings.Contains(err.Error(), "function:3:") || !strings.Contains(err.Error(), "colour") {
		t.Errorf("got %v", err)
	}
}
