package grid_test

import (
	"errors"
	"testing"

	. "github.com/darknet/darknet/internal/robottest"
	"github.com/darknet/darknet/robot/grid"
)

func TestRoutesGoThroughDoorsThatAreWideEnough(t *testing.T) {
	m := Must(grid.NewMap(grid.Geometry{Width: 120, Height: 120, Resolution: 0.05}, grid.Free))
	m.Fill(grid.Point{X: 3}, grid.Point{X: 3.05, Y: 6}, grid.Occupied)
	m.Fill(grid.Point{X: 2, Y: 0.8}, grid.Point{X: 4, Y: 1.2}, grid.Free)
	m.Fill(grid.Point{X: 2, Y: 4}, grid.Point{X: 4, Y: 5}, grid.Free)
	g := Must(grid.FromMap(m, grid.Options{}))
	from, to, distances := grid.Point{X: 1, Y: 1}, grid.Point{X: 5, Y: 1}, Must(g.Distances(nil))
	for _, c := range []struct{ radius, shortest, longest float64 }{{0.1, 4, 4.1}, {0.3, 7.5, 9}} {
		route, length := Must(g.Route(from, to, c.radius, 0.2)), 0.0
		for i, p := range route[1:] {
			length += p.Distance(route[i])
			if cell, _ := m.Index(p); float64(distances[cell]) <= c.radius || p.Distance(route[i]) > 0.15 {
				t.Errorf("radius %v: %v is too near a wall, or too far from the point before", c.radius, p)
			}
		}
		if route[0] != from || route[len(route)-1] != to || length < c.shortest || length > c.longest {
			t.Errorf("radius %v: a route of %v m", c.radius, length)
		}
	}
	if _, err := g.Route(grid.Point{X: 2.9, Y: 2.5}, to, 0.3, 0.2); err != nil {
		t.Errorf("from beside the wall: %v", err)
	}
	for goal, radius := range map[grid.Point]float64{to: 0.6, {X: 3.02, Y: 3}: 0.1} {
		if _, err := g.Route(from, goal, radius, 0); !errors.Is(err, grid.ErrNoRoute) {
			t.Errorf("to %v with a radius of %v: got %v", goal, radius, err)
		}
	}
}
