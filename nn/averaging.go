package nn

import (
	"math"

	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

// averaging is how [net] wants a slow copy of the parameters kept.
type averaging struct {
	// Every period steps the slow copy moves towards the parameters, and they go back to it. It keeps
	// alpha*(step/max_batches)^power of itself.
	period       int
	alpha, power float32
	// ema is AlexeyAB's: what the slow copy keeps of itself in each step from half way on. It replaces
	// the parameters emaMargin steps before the end.
	ema float32
}

const emaMargin = 1000

func readAveraging(net *cfg.Section) averaging {
	a := averaging{
		period: net.IntIn("lookahead", 0, 0, forever),
		alpha:  net.FloatIn("lookahead_alpha", 0.5, 0, 1),
		power:  net.FloatIn("lookahead_power", 0, 0, 100),
		ema:    net.FloatIn("ema_alpha", 0, 0, 1),
	}
	if a.period > 0 && a.ema > 0 {
		net.Fail("ema_alpha", "ema_alpha and lookahead exclude each other")
	}
	return a
}

func (a averaging) inUse() bool { return a.period > 0 || a.ema > 0 }

// after returns how far the slow copy moves after a step, and whether it then replaces the parameters.
func (a averaging) after(step, last int) (move float32, replace bool) {
	switch {
	case a.period > 0 && (step%a.period == 0 || step == last):
		progress := min(float64(step)/float64(last), 1)
		return 1 - a.alpha*float32(math.Pow(progress, float64(a.power))), true
	case a.ema == 0 || step < last/2 || step > last-emaMargin:
		return 0, false
	case step == last/2:
		return 1, false
	case step == last-emaMargin:
		return 0, true
	}
	return 1 - a.ema, false
}

// averages is the slow copy.
type averages struct {
	values, rolling graph.Bank
	zeros           graph.Bank // the velocity of the Update that does the moving
	started         bool
}

func (t *Trainer) averagingWants() []want {
	if !t.network.recipe.averaging.inUse() {
		return nil
	}
	values, rolling := t.model.parameters.Values.Size, t.model.parameters.Rolling.Size
	return []want{{&t.averages.values, values}, {&t.averages.rolling, rolling}, {&t.averages.zeros, max(values, rolling)}}
}

// startAveraging sets the slow copy before a run's first step.
func (t *Trainer) startAveraging(step int) error {
	if t.averages.started || !t.network.recipe.averaging.inUse() {
		return nil
	}
	t.averages.started = true
	return t.blend(averagingInto, step, 1, nil)
}

func (t *Trainer) average(step int, launches *[]Launch) error {
	move, replace := t.network.recipe.averaging.after(step, t.network.MaxBatches)
	if move > 0 {
		if err := t.blend(averagingInto, step, move, launches); err != nil {
			return err
		}
	}
	if replace {
		return t.blend(averagingFrom, step, 1, launches)
	}
	return nil
}

// blend moves the slow copy towards the parameters, or those towards it, by a share of the way.
// SGD with a decay of 1 and no momentum is just that, and its rate can change without a new plan.
func (t *Trainer) blend(direction purpose, step int, share float32, launches *[]Launch) (err error) {
	m, key := t.model, planKey{purpose: direction}
	p := m.cached(key)
	if p == nil {
		pass := graph.NewPass(false, m.info.Training, &m.parameters)
		for _, pair := range [][2]*graph.Bank{{&t.averages.values, &m.parameters.Values}, {&t.averages.rolling, &m.parameters.Rolling}} {
			moved, goal, count := pair[0], pair[1], pair[0].Size/4
			if direction == averagingFrom {
				moved, goal = goal, moved
			}
			if count > 0 {
				pass.Emit(&compute.Update{
					Values: moved.Vector(0, compute.Float32, count), Deltas: goal.Vector(0, compute.Float32, count),
					Velocity: t.averages.zeros.Vector(0, compute.Float32, count), Fault: t.ledger.fault(),
					Segments: []compute.Segment{{Count: count, RateScale: 1, Decay: 1}}, Batch: 1,
				})
			}
		}
		if p, err = m.compilePass(key, pass); err != nil {
			return err
		}
	}
	return p.run(compute.Step{Number: step, Rate: share}, launches)
}
