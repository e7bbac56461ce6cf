package main

import (
	"cmp"
	"path/filepath"
	"strings"
	"time"

	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/drive"
	"github.com/darknet/darknet/robot/grid"
	"github.com/darknet/darknet/robot/mppi"
)

type driveFlags struct {
	deadBand                           []float32
	acceleration, deceleration         float32
	start, goal                        []float64
	path, world, robot, learn, network string
	out                                []string
	laps, rollouts, horizon            int
	speed, radius                      float32
	tolerance                          float64
	timeLimit                          time.Duration
	seed                               uint64
	enterUnknown                       bool
}

func (f driveFlags) check() error {
	const maxLaps, maxTime = 1000, 24 * time.Hour
	switch {
	case (f.path == "") == (f.goal == nil):
		return usagef("give either --goal or --path")
	case f.goal != nil && (len(f.goal) < 2 || len(f.goal) > 3 || f.start == nil || f.laps != 0):
		return usagef("--goal takes X,Y or X,Y,YAW, needs --start, and has no --laps")
	case len(f.deadBand) > 2:
		return usagef("--dead-band takes SPEED or SPEED,TURN")
	case f.start != nil && len(f.start) != 2 && len(f.start) != 3:
		return usagef("--start takes X,Y or X,Y,YAW")
	case f.robot != "differential" && f.robot != "car":
		return usagef("unknown robot %q: use differential or car", f.robot)
	case f.learn != "" && f.network != "":
		return usagef("give either --learn or --network")
	case f.learn != "" && !hasEnding(f.learn, ".json"):
		return usagef("--learn must name the file for the network, ending in .json")
	case f.laps < 0 || f.laps > maxLaps || f.timeLimit <= 0 || f.timeLimit > maxTime || !(f.tolerance > 0):
		return usagef("--laps goes up to %d and --time-limit up to %v; that and --tolerance must be more than 0", maxLaps, maxTime)
	}
	for _, out := range f.out {
		if tripWriters[strings.ToLower(filepath.Ext(out))] == nil {
			return usagef("--out %s must end in .csv, .png or .gif", out)
		}
	}
	return nil
}

// spareInputs refuses to write over the path, or over a picture that is named like its map.
func (f driveFlags) spareInputs(mapPath string) error {
	for _, input := range []string{f.path, withoutEnding(mapPath) + ".png", withoutEnding(f.world) + ".png"} {
		for _, out := range f.out {
			if atomicfile.Same(input, out) {
				return usagef("%s would be overwritten, and may be an input: give --out another name", out)
			}
		}
	}
	return nil
}

func (f driveFlags) config() mppi.Config {
	c := mppi.DifferentialDrive()
	if f.robot == "car" {
		c = mppi.Bicycle()
	}
	if f.speed != 0 {
		c.SetTopSpeed(f.speed)
	}
	if f.radius != 0 {
		c.Robot.Footprint = []mppi.Circle{{X: c.Robot.Wheelbase / 2, Radius: f.radius}}
	}
	if f.rollouts != 0 {
		c.Rollouts = f.rollouts
	}
	if f.horizon != 0 {
		c.Horizon = f.horizon
	}
	band := append(f.deadBand, 0, 0)
	c.Robot.DeadBand = mppi.Control{Speed: band[0], Turn: band[1]}
	c.Robot.Acceleration, c.Robot.Deceleration = cmp.Or(f.acceleration, c.Robot.Acceleration), f.deceleration
	c.Seed = f.seed
	return c
}

func (f driveFlags) scenario(mapPath string) (s drive.Scenario, err error) {
	s = drive.Scenario{Config: f.config(), Tolerance: f.tolerance, TimeLimit: f.timeLimit}
	if s.Map, err = grid.ReadMap(mapPath); err != nil {
		return s, err
	}
	if f.world != "" {
		if s.World, err = grid.ReadMap(f.world); err != nil {
			return s, err
		}
	}
	if f.path == "" {
		s.Goal = grid.Point{X: f.goal[0], Y: f.goal[1]}
	} else if s.Path, err = drive.ReadPath(f.path); err != nil {
		return s, err
	}
	if len(f.goal) == 3 {
		s.Heading = &f.goal[2]
	}
	if f.laps > 0 {
		if s.Path, err = drive.Laps(s.Path, f.laps); err != nil {
			return s, err
		}
	}
	s.FaceRoute = len(f.start) < 3
	if start := append(f.start, 0); f.start != nil {
		s.Start = grid.Pose{X: start[0], Y: start[1], Yaw: start[2]}
	} else {
		s.Start = grid.Pose{X: s.Path[0].X, Y: s.Path[0].Y}
	}
	return s, nil
}
