package mppi

import (
	"fmt"
	"math/rand/v2"
)

// History is one run of a robot, simulated or recorded: Controls[t] took States[t] to States[t+1].
type History struct {
	States   []State
	Controls []Control
}

// maxSimulated is the most time steps of all simulations together, which take 40 bytes each.
const maxSimulated = 1 << 24

// Simulate runs the controller's model in parallel, once for each start and its sequence of
// controls, without regard to obstacles. The histories hold the controls as the limits let them through.
func (c *Controller) Simulate(starts []State, controls [][]Control) ([]History, error) {
	if len(starts) != len(controls) {
		return nil, fmt.Errorf("%d starts for %d sequences of controls", len(starts), len(controls))
	}
	steps := 1
	for run, sequence := range controls {
		steps = max(steps, len(sequence))
		if err := starts[run].check(); err != nil {
			return nil, fmt.Errorf("simulation %d: %w", run, err)
		}
		for t, u := range sequence {
			if !allFinite([]float32{u.Speed, u.Turn}) {
				return nil, fmt.Errorf("simulation %d: control %d is not finite", run, t)
			}
		}
	}
	if err := c.checkSimulation(len(starts), steps); err != nil {
		return nil, err
	}
	states, applied := make([]State, len(starts)*(steps+1)), make([]Control, len(starts)*steps)
	histories := make([]History, len(starts))
	for run, start := range starts {
		count := len(controls[run])
		histories[run] = History{states[run*(steps+1):][: count+1 : count+1], applied[run*steps:][:count:count]}
		histories[run].States[0] = start
		copy(histories[run].Controls, controls[run])
	}
	if err := c.engine.simulate(&c.setup, states, applied, steps); err != nil {
		return nil, err
	}
	return histories, nil
}

func (c *Controller) checkSimulation(runs, steps int) error {
	if c.engine == nil {
		return errClosed
	}
	if runs < 1 || steps < 1 || runs > maxSimulated/steps {
		return fmt.Errorf("%d simulations of %d time steps: there must be 1 to %d time steps in all", runs, steps, maxSimulated)
	}
	return nil
}

// Explore simulates random driving that covers the robot's speeds and turns, as Learn needs it.
func (c *Controller) Explore(runs, steps int) ([]History, error) {
	if err := c.checkSimulation(runs, steps); err != nil {
		return nil, err
	}
	random, r := rand.New(rand.NewPCG(c.config.Seed, 0)), c.config.Robot
	sample := func() Control {
		// Most driving is nearly straight, and the limits themselves are often asked for.
		turn := 2.2*random.Float32() - 1.1
		speed := r.MinSpeed + (r.MaxSpeed-r.MinSpeed)*(1.2*random.Float32()-0.1)
		return Control{clamp(speed, r.MinSpeed, r.MaxSpeed), r.MaxTurn * clamp(turn*abs(turn), -1, 1)}
	}
	starts, controls := make([]State, runs), make([][]Control, runs)
	for run := range starts {
		u := sample()
		starts[run], controls[run] = State{Speed: u.Speed, Turn: u.Turn}, make([]Control, steps)
		for t := range steps {
			if random.IntN(6) == 0 {
				u = sample()
			}
			controls[run][t] = u
		}
	}
	return c.Simulate(starts, controls)
}
