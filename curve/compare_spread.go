package curve

import "math"

const (
	// MinRuns is the fewest runs whose spread may make a band narrower than Tolerance. Fewer can agree by chance.
	MinRuns = 5
	// bandDeviations is the half-width of a measured band, in standard deviations of the difference
	// between one more run and the references' mean.
	bandDeviations = 4
	// pooledWindows are those on each side whose variance steadies a window's own.
	pooledWindows = 2
)

// seedSpread is the standard deviation between seeds of each window's loss, as a share of the mean.
type seedSpread []float64

// measureSpread takes each run's losses in the same windows. It returns nil for fewer than two runs,
// and for runs that do not differ.
func measureSpread(runs [][]float64) seedSpread {
	if len(runs) < 2 {
		return nil
	}
	variances, n := make([]float64, len(runs[0])), float64(len(runs))
	for w := range variances {
		mean := 0.0
		for _, run := range runs {
			mean += run[w] / n
		}
		for _, run := range runs {
			deviation := run[w]/mean - 1
			variances[w] += deviation * deviation / (n - 1)
		}
	}
	s := make(seedSpread, len(variances))
	for w := range s {
		near, pooled := variances[max(w-pooledWindows, 0):min(w+pooledWindows+1, len(s))], 0.0
		for _, variance := range near {
			pooled += variance / float64(len(near))
		}
		if s[w] = math.Sqrt(max(pooled, variances[w])); !(s[w] > 1e-9) {
			return nil
		}
	}
	return s
}

// spreadAmong measures the spread in the given windows, among the runs that have them all.
func spreadAmong(runs []Curve, windows []Window) (s seedSpread, count int) {
	var losses [][]float64
	for _, run := range runs {
		var means []float64
		for _, w := range windows {
			entries, sum := run.Entries[run.index(w.First):run.index(w.Last+1)], 0.0
			for _, e := range entries {
				sum += e.Loss
			}
			if len(entries) > 0 {
				means = append(means, sum/float64(len(entries)))
			}
		}
		if len(means) == len(windows) {
			losses = append(losses, means)
		}
	}
	return measureSpread(losses), len(losses)
}

// in turns the spread of whole windows from step 1 on into that of the given ones, which hold so
// many steps each. A mean of fewer steps is noisier.
func (s seedSpread) in(windows []Window, counts []int) seedSpread {
	if s == nil {
		return nil
	}
	fitted := make(seedSpread, len(windows))
	for i, w := range windows {
		whole := min(max((w.First+w.Last)/2-1, 0)/WindowSteps, len(s)-1)
		fitted[i] = s[whole] * math.Sqrt(max(1, WindowSteps/float64(counts[i])))
	}
	return fitted
}

// halfWidth is the band for a spread. The references' mean has an error of its own, which falls
// with their number.
func halfWidth(deviation float64, references int) float64 {
	return bandDeviations * deviation * math.Sqrt(1+1/float64(references))
}

// setBand gives each window its tolerance.
func (c *Comparison) setBand(references []Curve, counts []int) {
	known, mean, found := withScheduleOf(c.Reference)
	if found && mean.Name == c.Reference.Name {
		references = known.runs()
	}
	s, seeds := spreadAmong(references, c.Windows)
	if losses := known.seeds(); len(losses) > seeds {
		s, seeds = measureSpread(losses).in(c.Windows, counts), len(losses)
	}
	for i, deviation := range s {
		allowed := halfWidth(deviation, len(references))
		if seeds < MinRuns {
			allowed = max(allowed, Tolerance)
		}
		c.Windows[i].Allowed, c.Seeds = allowed, seeds
	}
}
