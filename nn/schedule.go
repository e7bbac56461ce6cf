package nn

import (
	"math"
	"slices"

	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/compute"
)

// schedule is the learning rate of every step.
type schedule struct {
	policy                    string
	rate, power, scale, gamma float64
	burnIn, step, last        int
	steps, scales             []float32 // a step below 1 is a share of max_batches
	floor                     float64
	cycle, cycleGrowth        int
}

func readSchedule(net *cfg.Section, maxBatches int) schedule {
	s := schedule{
		policy:      net.Choice("policy", "constant", "step", "steps", "exp", "poly", "sigmoid", "random", "sgdr", "linear"),
		rate:        float64(net.FloatIn("learning_rate", 0.001, 0, 1e6)),
		power:       float64(net.Float("power", 4)),
		scale:       float64(net.Float("scale", 1)),
		gamma:       float64(net.Float("gamma", 1)),
		burnIn:      net.IntIn("burn_in", 0, 0, forever),
		step:        net.IntIn("step", 1, 1, forever),
		last:        maxBatches,
		steps:       net.Floats("steps"),
		scales:      net.Floats("scales"),
		floor:       float64(net.Float("learning_rate_min", 0.00001)),
		cycle:       max(net.IntIn("sgdr_cycle", maxBatches, 0, forever), 1),
		cycleGrowth: net.IntIn("sgdr_mult", 2, 1, 1000),
	}
	if s.policy != "steps" && s.policy != "linear" {
		return s
	}
	if len(s.steps) == 0 || len(s.scales) < len(s.steps) {
		net.Fail("steps", "policy=%s needs steps=, and scales= with a value for each: there are %d steps and %d scales",
			s.policy, len(s.steps), len(s.scales))
	}
	for i, step := range s.steps {
		if step > 0 && (step < 1 || step == 1 && s.policy == "linear") {
			s.steps[i] = float32(math.Round(float64(step) * float64(maxBatches)))
		}
	}
	if s.policy == "linear" && !slices.IsSorted(s.steps) {
		net.Fail("steps", "the steps of policy=linear must rise")
	}
	return s
}

// rate returns the learning rate of a step, counted from 1. Only policy=random uses the seed.
func (n *Network) rate(step int, seed uint64) float32 {
	return float32(n.schedule.rate * n.schedule.factor(step, seed))
}

func (s *schedule) factor(step int, seed uint64) float64 {
	at := float64(step)
	if step < s.burnIn {
		return math.Pow(at/float64(s.burnIn), s.power)
	}
	switch s.policy {
	case "step":
		return math.Pow(s.scale, float64(step/s.step))
	case "steps":
		factor := 1.0
		for i := 0; i < len(s.steps) && float64(s.steps[i]) <= at; i++ {
			factor *= float64(s.scales[i])
		}
		return factor
	case "linear":
		return s.interpolated(at)
	case "exp":
		return math.Pow(s.gamma, at)
	case "poly":
		return math.Pow(max(1-at/float64(s.last), 0), s.power)
	case "sigmoid":
		return 1 / (1 + math.Exp(s.gamma*(at-float64(s.step))))
	case "random":
		return math.Pow(float64(compute.NewStream(seed, step, compute.SchedulePurpose).Uniform(0)), s.power)
	case "sgdr":
		return s.restarting(at)
	}
	return 1
}

// interpolated joins the points (steps, scales) by straight lines.
func (s *schedule) interpolated(at float64) float64 {
	next := slices.IndexFunc(s.steps, func(step float32) bool { return float64(step) > at })
	switch next {
	case -1:
		return float64(s.scales[len(s.steps)-1])
	case 0:
		return float64(s.scales[0])
	}
	share := (at - float64(s.steps[next-1])) / float64(s.steps[next]-s.steps[next-1])
	return (1-share)*float64(s.scales[next-1]) + share*float64(s.scales[next])
}

// restarting falls along half a cosine in each cycle.
func (s *schedule) restarting(at float64) float64 {
	cycle := float64(s.cycle)
	if s.cycleGrowth == 1 {
		at = math.Mod(at-1, cycle) + 1
	}
	for at > cycle {
		at -= cycle
		cycle *= float64(s.cycleGrowth)
	}
	if s.rate == 0 {
		return 0
	}
	floor := s.floor / s.rate
	return floor + (1-floor)*(1+math.Cos(math.Pi*at/cycle))/2
}
