package opencl

import (
	"fmt"
	"slices"
	"time"

	"github.com/darknet/darknet/compute"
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

// likeliest returns the tilings to try. They hold the best of each kind, as the estimate may not know the device.
func likeliest(tilings []tiling) []tiling {
	chosen := slices.Clone(tilings[:min(len(tilings), maxTrials)])
	for _, t := range tilings {
		alike := func(other tiling) bool {
			return other.Winograd == t.Winograd && other.Direct == t.Direct && other.Halves == t.Halves && other.manySums() == t.manySums()
		}
		if !slices.ContainsFunc(chosen, alike) {
			chosen = append(chosen, t)
		}
	}
	return chosen
}

// bestTiling returns the tiling that tuning found for a product, else the one estimated best.
func (c *compiler) bestTiling(p product) tiling {
	tilings := c.tilings(p)
	if c.proving {
		// A tier's first tiling is its commonest, so the network is likely to need these programs anyway.
		i := slices.IndexFunc(gpuTilings, func(t tiling) bool {
			return t.Tier == c.tier && c.fits(p, t) && (t.Tier != portable || c.taste.penalty(t) == 1)
		})
		if i < 0 {
			return c.withSplits(p, c.cpuTiling())[0]
		}
		return c.withSplits(p, gpuTilings[i])[0]
	}
	key := c.tier.String() + " " + p.String()
	if c.options.Tune != nil && !c.tuned[key] && c.err == nil {
		c.tuned[key] = true
		tuning, err := c.tune(p, likeliest(tilings))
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
	return c.thriftyTiling(p, tilings)
}

// tilingUse is what, roughly, decides a product's program.
type tilingUse struct {
	tiling
	pass                    pass
	activation              compute.Activation
	residual, moments, sums bool
}

// thriftyTiling returns the first tiling, unless one that is as good within the estimate's error saves a build.
func (c *compiler) thriftyTiling(p product, tilings []tiling) tiling {
	use := func(t tiling) tilingUse {
		if t.Splits > 1 {
			t.Splits = 2
			return tilingUse{tiling: t, pass: p.pass}
		}
		return tilingUse{t, p.pass, p.activation, p.hasResidual(), p.moments != nil, p.takesDeltaSums()}
	}
	const unnoticed = 700 // nanoseconds
	chosen, least := tilings[0], c.estimate(p, tilings[0])
	for _, t := range tilings {
		if c.estimate(p, t) > least+unnoticed {
			break
		}
		if c.tilingsUsed[use(t)] {
			chosen = t
			break
		}
	}
	c.tilingsUsed[use(chosen)] = true
	return chosen
}

func (d *device) tune(p product, tilings []tiling) (Tuning, error) {
	b, err := d.newTestBench(p)
	if err != nil {
		return Tuning{}, err
	}
	defer b.release()
	// Building all variants in one go uses every core. A failure shows again in its own trial.
	all := b.emit(b.product, tilings...)
	_ = all.program.build()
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
