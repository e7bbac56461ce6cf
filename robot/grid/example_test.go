package grid_test

import (
	"fmt"
	"log"
	"math"

	"github.com/darknet/darknet/robot/grid"
)

func Example() {
	g, err := grid.New(grid.Geometry{Width: 100, Height: 100, Resolution: 0.1}, grid.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()
	laser := grid.Sensor{Mount: grid.Pose{X: 0.2}, MaxRange: 10}
	robot := grid.Pose{X: 5.05, Y: 5.05}
	scan := grid.Scan{FirstAngle: -math.Pi / 2, AngleStep: math.Pi / 2, Ranges: []float32{3, 1.5, float32(math.Inf(1))}}
	if err := g.AddScan(laser, robot, scan); err != nil {
		fmt.Println(err)
	}
	nearest, found, err := g.Nearest(robot.Point())
	fmt.Printf("%.2f is %.1f m away: %v %v\n", nearest.Centre, nearest.Distance, found, err)
	// Output: {6.75 5.05} is 1.7 m away: true <nil>
}

func ExampleGrid_Compile() {
	m, err := grid.ReadMap("../../examples/warehouse/plan.yaml")
	if err != nil {
		log.Fatal(err)
	}
	g, err := grid.FromMap(m, grid.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer g.Close()
	eastmost, err := g.Compile(grid.Function{
		Results: []grid.Reduction{grid.Max},
		Source:  "void visit(Cell cell, global const float *arguments, float *results) { results[0] = cell.x; }",
		Go:      func(cell grid.Cell, _, results []float32) { results[0] = cell.X },
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer eastmost.Close()
	results, err := eastmost.Reduce(grid.OccupiedCells)
	fmt.Printf("%.3f %v\n", results, err)
	// Output: [19.475] <nil>
}
