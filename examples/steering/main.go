// Steering gives the MPPI controller a cost of your own: the robot crosses a hall and keeps away
// from a person who walks towards it, and who is on no map.
//
//	go run ./examples/steering
package main

import (
	"fmt"
	"log"
	"math"

	"github.com/darknet/darknet/opencl/driver"
	"github.com/darknet/darknet/robot/grid"
	"github.com/darknet/darknet/robot/mppi"
)

// The arguments are the person's x and y.
var personalSpace = mppi.Cost{
	Source: `
		float cost(State s, Control u, float clearance, global const float *arguments) {
			return 8.0f * fmax(1.3f - hypot(s.x - arguments[0], s.y - arguments[1]), 0.0f);
		}`,
	Go: func(s mppi.State, _ mppi.Control, _ float32, arguments []float32) float32 {
		return 8 * max(1.3-float32(math.Hypot(float64(s.X-arguments[0]), float64(s.Y-arguments[1]))), 0)
	},
}

func main() {
	var options grid.Options // the host, unless there is a GPU
	if devices, err := driver.Devices(); err == nil && devices[0].GPU {
		options.Device, err = devices[0].Open(driver.Options{CacheDir: devices[0].CacheDir()})
		check(err)
		defer func() { check(options.Device.Close()) }()
	}
	hall, err := grid.New(grid.Geometry{Width: 240, Height: 120, Resolution: 0.05}, options)
	check(err)
	defer hall.Close()

	config := mppi.DifferentialDrive()
	config.Cost, config.Arguments = personalSpace, make([]float32, 2)
	controller, err := mppi.New(hall, config)
	check(err)
	defer controller.Close()
	check(controller.SetGoal(grid.Point{X: 11, Y: 3}))

	robot, person, nearest := mppi.State{X: 1, Y: 3}, grid.Point{X: 9, Y: 3}, math.Inf(1)
	for step := range 400 {
		person.X -= 0.3 * float64(config.TimeStep)
		check(controller.SetArguments(float32(person.X), float32(person.Y)))
		decision, err := controller.Step(robot)
		check(err)
		if decision.Remaining < 0.2 {
			fmt.Printf("arrived after %.1f s, never nearer to the person than %.2f m\n", float32(step)*config.TimeStep, nearest)
			return
		}
		// A real robot would be sent decision.Control here, and asked for its state.
		moved, err := controller.Simulate([]mppi.State{robot}, [][]mppi.Control{{decision.Control}})
		check(err)
		robot = moved[0].States[1]
		nearest = min(nearest, person.Distance(grid.Point{X: float64(robot.X), Y: float64(robot.Y)}))
	}
	log.Fatal("the robot did not arrive")
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
