package drive

import (
	"context"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/robot/grid"
	"github.com/darknet/darknet/robot/mppi"
)

// Learn simulates random driving of a scenario's robot, and trains a network on it.
func Learn(ctx context.Context, trainer compute.Device, s Scenario) (*mppi.Network, error) {
	nowhere, err := grid.New(grid.Geometry{Width: 1, Height: 1, Resolution: 1}, s.Grid)
	if err != nil {
		return nil, err
	}
	defer nowhere.Close()
	controller, err := mppi.New(nowhere, s.Config)
	if err != nil {
		return nil, err
	}
	defer controller.Close()
	histories, err := controller.Explore(8192, 8)
	if err != nil {
		return nil, err
	}
	return mppi.Learn(ctx, trainer, histories, mppi.LearnOptions{TimeStep: s.Config.TimeStep, Seed: s.Config.Seed})
}
