package opencl

import (
	"fmt"
	"slices"
	"time"
)

// Tuning is the outcome of the search for one pass of one convolution.
type Tuning struct {
	Product string
	// Trials starts with the default. Winner is the index of the one that is kept.
	Trials []Trial
	Winner int
}

// Trial is one tiling's time, or the reason why it was rejected.
type Trial struct {
	Tiling string
	Time   time.Duration
	Err    error
}

// maxTrials bounds the search to the tilings that the estimate likes best.
const maxTrials = 16

// bestTiling returns the tiling that tuning found for a product, else the one estimated best.
func (c *compiler) bestTiling(p product) tiling {
	tilings := c.tilings(p)
	if c.proving {
		// A tier's first tiling is its commonest, so the network is likely to need these programs anyway.
		i := slices.IndexFunc(gpuTilings, func(t tiling) bool { return t.Tier == c.tier && c.fits(p, t) })
		if i < 0 {
			return c.withSplits(p, c.cpuTiling())[0]
		}
		return c.withSplits(p, gpuTilings[i])[0]
	}
	key := c.tier.String() + " " + p.String()
	if c.options.Tune != nil && !c.tuned[key] && c.err == nil {
		c.tuned[key] = true
		tuning, err := c.tune(p, tilings[:min(len(tilings), maxTrials)])
		if err != nil {
			c.fail(fmt.Errorf("tuning %v: %w", p, err))
			return tilings[0]
		}
		c.fail(c.winners.keep(key, tuning.Trials[tuning.Winner].Tiling))
		c.options.Tune(tuning)
	}
	if name, known := c.winners.Tilings[key]; known {
		if i := slices.IndexFunc(tilings, func(t tiling) bool { return t.String() == name }); i >= 0 {
			return tilings[i]
		}
	}
	return tilings[0]
}

func (d *device) tune(p product, tilings []tiling) (Tuning, error) {
	b, err := d.newTestBench(p)
	if err != nil {
		return Tuning{}, err
	}
	defer b.release()
	// Building all variants in one go uses every core. A failure shows again in its own trial.
	all := b.emit(b.product, tilings...)
	_ = d.build(all.program.launches)
	all.program.Release()

	tuning := Tuning{Product: p.String(), Winner: -1}
	for i, t := range tilings {
		trial := Trial{Tiling: t.String()}
		trial.Time, trial.Err = b.try(t)
		tuning.Trials = append(tuning.Trials, trial)
		// A gain within the noise is not worth another program to build.
		if trial.Err == nil && (tuning.Winner < 0 || trial.Time < tuning.Trials[tuning.Winner].Time*99/100) {
			tuning.Winner = i
		}
	}
	if tuning.Winner < 0 {
		return tuning, tuning.Trials[0].Err
	}
	return tuning, nil
}
