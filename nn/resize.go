package nn

import (
	"math"

	"github.com/darknet/darknet/compute"
)

// resizePeriod is the number of steps that random=1 keeps a size for.
const resizePeriod = 10

// resizer draws the input's size for a detector whose last head has random=.
type resizer struct {
	*Network
	factor float64 // the most that the size grows or shrinks by; 0 if it is fixed
}

func newResizer(n *Network) resizer {
	r := resizer{Network: n}
	if last := n.Last(); last.Head {
		r.factor = float64(last.Section.Float("random", 0))
	}
	for _, layer := range n.Layers {
		if layer.Type == "connected" || layer.Type == "local" {
			r.factor = 0 // their weights fit one size
		}
	}
	switch {
	case r.factor <= 0:
		r.factor = 0
	case r.factor == 1:
		r.factor = 1.4
	default:
		r.factor = min(max(r.factor, 1/r.factor), 100)
	}
	return r
}

// largest is the size that needs the most memory.
func (r resizer) largest() (height, width int) {
	switch {
	case r.factor == 0:
		return r.Input.H, r.Input.W
	case r.Dialect == compute.PJReddie:
		return 608, 608
	}
	return r.scaled(r.factor)
}

func (r resizer) scaled(by float64) (height, width int) {
	step := r.recipe.resizeStep
	side := func(base int) int { return int(math.Round(by*float64(base)/float64(step))+1) * step }
	return side(r.Input.H), side(r.Input.W)
}

// at returns a step's size. Both Darknets end at the largest, to settle the rolling statistics.
func (r resizer) at(step int, seed uint64) (height, width int) {
	if r.factor == 0 {
		return r.largest()
	}
	first := step - (step-1)%resizePeriod
	random, left := compute.NewStream(seed, first, compute.SchedulePurpose), r.MaxBatches-(first-1)
	if r.Dialect == compute.PJReddie {
		if left < 200 {
			return r.largest()
		}
		side := 320 + 32*int(10*random.Uniform(1))
		return side, side
	}
	if first == 1 || left < 100 {
		return r.largest()
	}
	by := 1 + (r.factor-1)*float64(random.Uniform(1))
	if random.Bits(2)&1 == 0 {
		return r.scaled(by)
	}
	if height, width = r.scaled(1 / by); height > r.Input.H || width > r.Input.W {
		return r.Input.H, r.Input.W
	}
	return height, width
}
