package main

import (
	"errors"
	"slices"
	"time"

	"github.com/darknet/darknet/internal/drive"
	"github.com/darknet/darknet/robot/grid"
)

func gridTasks() []task {
	crowded, empty := yard(600), yard(3)
	return []task{
		{"1,080 beams, decay, distances of 2,000 x 2,000; all read", update(crowded, true)},
		{"the same in a nearly empty yard", update(empty, true)},
		{"the same in the crowded yard; nearest obstacle read", update(crowded, false)},
		{"clusters, cost map and a user's function", queries(crowded)},
	}
}

func update(m *grid.Map, readField bool) func(grid.Options) (job, error) {
	sensor := grid.Sensor{MaxRange: 30, ClearRange: 30}
	scan := drive.Scan(m, centre, 1080, sensor.MaxRange)
	return func(options grid.Options) (job, error) {
		options.HalfLife = time.Hour
		g, err := grid.FromMap(m, options)
		return job{
			run: func() error {
				err := errors.Join(g.AddScan(sensor, centre, scan), g.Decay(25*time.Millisecond))
				if readField {
					return errors.Join(err, g.ViewDistances(func([]float32) {}))
				}
				_, fieldErr := g.Field()
				_, _, nearestErr := g.Nearest(centre.Point())
				return errors.Join(err, fieldErr, nearestErr)
			},
			result: func() ([]float32, error) {
				logOdds, err := g.LogOdds()
				distances, distancesErr := g.Distances(nil)
				nearest, _, nearestErr := g.Nearest(centre.Point())
				return slices.Concat(logOdds, distances, []float32{float32(nearest.Distance)}), errors.Join(err, distancesErr, nearestErr)
			},
			tolerance: 1e-6, close: g.Close,
		}, err
	}
}

var edges = grid.Function{
	Results: []grid.Reduction{grid.Sum},
	Source:  "void visit(Cell cell, global const float *arguments, float *results) { results[0] = neighbour(cell, 1, 0).state == FREE; }",
	Go: func(cell grid.Cell, _, results []float32) {
		if cell.Neighbour(1, 0).State == grid.Free {
			results[0] = 1
		}
	},
}

func queries(m *grid.Map) func(grid.Options) (job, error) {
	return func(options grid.Options) (job, error) {
		g, err := grid.FromMap(m, options)
		if err != nil {
			return job{}, err
		}
		query, err := g.Compile(edges)
		var clusters []grid.Cluster
		var costs []uint8
		var sums []float64
		return job{
			run: func() error {
				var errs [3]error
				clusters, errs[0] = g.Clusters(1)
				costs, errs[1] = g.CostMap(grid.Inflation{RobotRadius: 0.25, Radius: 1, Falloff: 3})
				sums, errs[2] = query.Reduce(grid.OccupiedCells)
				return errors.Join(errs[:]...)
			},
			result: func() ([]float32, error) {
				values := []float32{float32(sums[0])}
				for _, c := range clusters {
					values = append(values, float32(c.Cells), float32(c.Centre.X), float32(c.Centre.Y), float32(c.Min.X), float32(c.Max.Y))
				}
				for _, cost := range costs {
					values = append(values, float32(cost))
				}
				return values, nil
			},
			close: func() { query.Close(); g.Close() },
		}, err
	}
}
