package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/drive"
	"github.com/darknet/darknet/internal/text"
	"github.com/darknet/darknet/robot/mppi"
)

func newDriveCommand(a *app) *cobra.Command {
	var f driveFlags
	command := &cobra.Command{
		Use:   "drive MAP.yaml (--start X,Y --goal X,Y | --path FILE)",
		Short: "Drive a simulated robot through a map",
		Long: `Drive a simulated robot through a ROS map_server map, under an MPPI controller.

It follows a path, or a route that it plans to a goal. Places are in metres and
headings in radians. The exit status is 1 if the robot does not arrive.`,
		Example: `  darknet drive depot.yaml --start 1.5,13.5 --goal 25.1,3 --out trip.csv --out trip.gif
  darknet drive track.yaml --robot car --path centerline.csv --laps 1
  darknet drive track.yaml --robot car --path centerline.csv --laps 1 --learn car.json`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error { return a.drive(command.Context(), args[0], f) },
	}
	flags := command.Flags()
	flags.Float64SliceVar(&f.start, "start", nil, "where the robot starts, as `X,Y[,YAW]` (default: where the path begins)")
	flags.Float64SliceVar(&f.goal, "goal", nil, "plan a route to `X,Y[,YAW]`")
	flags.Float32SliceVar(&f.deadBand, "dead-band", nil, "the least `SPEED[,TURN]` that the motors follow")
	flags.Lookup("dead-band").DefValue = ""
	flags.Lookup("start").DefValue, flags.Lookup("goal").DefValue = "", "" // or the help would show []
	flags.StringVar(&f.path, "path", "", "a table of points to follow")
	flags.IntVar(&f.laps, "laps", 0, "close the path and go round it so many times")
	flags.StringVar(&f.robot, "robot", "differential", "differential or car")
	flags.Float32Var(&f.speed, "speed", 0, "top speed in m/s (default 1, for a car 6)")
	flags.Float32Var(&f.acceleration, "acceleration", 0, "the most in m/s² (default 1.5, for a car 5)")
	flags.Float32Var(&f.deceleration, "deceleration", 0, "the most when braking (default: the acceleration)")
	flags.Float32Var(&f.radius, "radius", 0, "give the robot a round footprint of this radius")
	flags.IntVar(&f.rollouts, "rollouts", 0, "simulations a step (default 1024)")
	flags.IntVar(&f.horizon, "horizon", 0, "time steps of 50 ms to look ahead (default 96, for a car 40, more if slow)")
	flags.Uint64Var(&f.seed, "seed", 1, "of the controller's noise")
	flags.StringVar(&f.learn, "learn", "", "train a network on simulated driving, save it in this JSON file, and steer by it")
	flags.StringVar(&f.network, "network", "", "steer by a network that --learn saved")
	flags.StringVar(&f.world, "world", "", "a second map with what is really there, which the robot finds by laser")
	flags.BoolVar(&f.enterUnknown, "enter-unknown", false, "drive through unknown cells")
	flags.Float64Var(&f.tolerance, "tolerance", 0.25, "metres from the end that count as arrived")
	flags.DurationVar(&f.timeLimit, "time-limit", time.Hour, "of simulated time")
	flags.StringArrayVar(&f.out, "out", []string{"drive.csv", "drive.png"}, "a trajectory (.csv), picture (.png) or animation (.gif) to write; may be repeated")
	completeWith(command, "robot", "differential", "car")
	return command
}

var tripWriters = map[string]func(*drive.Trip, io.Writer) error{
	".csv": (*drive.Trip).WriteTable, ".png": (*drive.Trip).WritePicture, ".gif": (*drive.Trip).WriteAnimation,
}

func (a *app) drive(ctx context.Context, mapPath string, f driveFlags) error {
	if err := f.check(); err != nil {
		return err
	}
	if err := f.spareInputs(mapPath); err != nil {
		return err
	}
	s, err := f.scenario(mapPath)
	if err != nil {
		return err
	}
	for _, out := range f.out {
		s.KeepPlans = s.KeepPlans || hasEnding(out, ".gif")
		if err := atomicfile.PrepareFolder(filepath.Dir(out)); err != nil {
			return err
		}
	}
	device, err := a.openRobotDevice()
	if err != nil {
		return err
	}
	defer device.close()
	s.Grid, s.Config.Threads = device.Options, device.Threads
	s.Grid.AvoidUnknown = !f.enterUnknown
	switch {
	case f.learn != "":
		s.Config.Network, err = a.learnNetwork(ctx, s, f.learn)
	case f.network != "":
		s.Config.Network, err = readNetwork(f.network)
	}
	if err != nil {
		return err
	}
	trip, err := drive.Run(ctx, s)
	if err != nil {
		return err
	}
	for _, out := range f.out {
		write := tripWriters[strings.ToLower(filepath.Ext(out))]
		if err := atomicfile.Write(out, func(w io.Writer) error { return write(trip, w) }); err != nil {
			return err
		}
	}
	return a.reportTrip(trip, device.name, f.out)
}

func (a *app) learnNetwork(ctx context.Context, s drive.Scenario, path string) (_ *mppi.Network, err error) {
	if err := atomicfile.PrepareFolder(filepath.Dir(path)); err != nil {
		return nil, err
	}
	// The rollouts compute in float32, so the training should too.
	options := a.device
	options.Precision = "fp32"
	device, err := darknet.OpenDevice(options)
	if err != nil {
		return nil, err
	}
	defer closeInto(&err, device)
	start := time.Now()
	network, err := drive.Learn(ctx, device, s)
	if err != nil {
		return nil, err
	}
	a.notef("learned the dynamics in %.1f s; a time step is off by %.2f mm and %.2f mrad (root mean square)",
		time.Since(start).Seconds(), 1000*math.Hypot(float64(network.Error[0]), float64(network.Error[1])), 1000*network.Error[2])
	return network, atomicfile.Write(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(network) })
}

func readNetwork(path string) (*mppi.Network, error) {
	const maxBytes = 16 << 20
	content, err := text.ReadFile(path, maxBytes)
	if err != nil {
		return nil, err
	}
	var network mppi.Network
	if err := json.Unmarshal([]byte(content), &network); err != nil {
		return nil, fmt.Errorf("%s is not a network that --learn saved: %w", path, err)
	}
	return &network, nil
}

func (a *app) reportTrip(trip *drive.Trip, device string, files []string) error {
	median, worst := trip.StepTimes()
	config, end := trip.Scenario.Config, trip.Moments[len(trip.Moments)-1].State
	if a.json {
		if err := a.printJSON(map[string]any{
			"outcome": trip.Outcome, "seconds": trip.Seconds(), "metres": trip.Length, "clearance": trip.Clearance,
			"end": []float32{end.X, end.Y, end.Yaw}, "steps": len(trip.Moments) - 1, "rollouts": config.Rollouts, "horizon": config.Horizon,
			"median_ms": milliseconds(median), "p99_ms": milliseconds(worst), "device": device, "files": files,
		}); err != nil {
			return err
		}
	} else {
		a.printf("%s after %.1f s and %.1f m, keeping %.2f m from obstacles\n", trip.Outcome, trip.Seconds(), trip.Length, max(trip.Clearance, 0))
		a.printf("a step of %d rollouts x %d on %s: median %.3f ms, 99th percentile %.3f ms\n",
			config.Rollouts, config.Horizon, device, milliseconds(median), milliseconds(worst))
		a.notef("wrote %s", strings.Join(files, ", "))
	}
	if trip.Outcome != drive.Arrived {
		return fmt.Errorf("the robot %s at %.2f,%.2f", trip.Outcome, end.X, end.Y)
	}
	return nil
}
