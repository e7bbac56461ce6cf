// Cells runs a function of your own over an occupancy grid: it finds the floor where a robot of a
// given radius fits, and the most room that there is anywhere.
//
//	go run ./examples/cells examples/warehouse/plan.yaml
package main

import (
	"fmt"
	"log"
	"os"

	"github.com/darknet/darknet/opencl/driver"
	"github.com/darknet/darknet/robot/grid"
)

var room = grid.Function{
	Results: []grid.Reduction{grid.Sum, grid.Max},
	Source: `
		void visit(Cell cell, global const float *arguments, float *results) {
			if (cell.state != FREE || cell.distance <= arguments[0]) return;
			results[0] = 1;
			results[1] = cell.distance;
		}`,
	Go: func(cell grid.Cell, arguments, results []float32) {
		if cell.State == grid.Free && cell.Distance > arguments[0] {
			results[0], results[1] = 1, cell.Distance
		}
	},
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: cells MAP.yaml")
	}
	m, err := grid.ReadMap(os.Args[1])
	check(err)
	report("the host", m, nil)
	if devices, err := driver.Devices(); err == nil {
		device, err := devices[0].Open(driver.Options{CacheDir: devices[0].CacheDir()})
		check(err)
		report(devices[0].Name, m, device)
		check(device.Close())
	}
}

func report(place string, m *grid.Map, device *driver.Context) {
	g, err := grid.FromMap(m, grid.Options{Device: device})
	check(err)
	defer g.Close()
	query, err := g.Compile(room)
	check(err)
	defer query.Close()
	const radius = 0.42
	results, err := query.Reduce(grid.AllCells, radius)
	check(err)
	fmt.Printf("%s: a radius of %v m fits on %.1f m², and the most room is %.2f m\n",
		place, radius, results[0]*m.Resolution*m.Resolution, results[1])
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
