package mppi_test

import (
	"fmt"

	"github.com/darknet/darknet/robot/grid"
	"github.com/darknet/darknet/robot/mppi"
)

func Example() {
	hall, err := grid.New(grid.Geometry{Width: 200, Height: 100, Resolution: 0.05}, grid.Options{})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer hall.Close()
	controller, err := mppi.New(hall, mppi.DifferentialDrive())
	if err != nil {
		fmt.Println(err)
		return
	}
	defer controller.Close()
	if err := controller.SetGoal(grid.Point{X: 8, Y: 2.5}); err != nil {
		fmt.Println(err)
	}
	robot := mppi.State{X: 1, Y: 2.5}
	for range 300 {
		decision, err := controller.Step(robot)
		if err != nil || decision.Remaining < 0.2 {
			break
		}
		// A real robot is sent decision.Control, and asked for its state 50 ms later.
		moved, err := controller.Simulate([]mppi.State{robot}, [][]mppi.Control{{decision.Control}})
		if err != nil {
			break
		}
		robot = moved[0].States[1]
	}
	fmt.Printf("the robot is at x = %.0f\n", robot.X)
	// Output: the robot is at x = 8
}
