package curve

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"
)

func finite(x float64) bool { return math.Abs(x) < math.MaxFloat32 }

// newPlot returns axes that suit the curves.
func newPlot(curves []Curve, steps int) *plot.Plot {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text = "step", "loss"
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = sans(17), sans(17)
		axis.Label.TextStyle.Color, axis.Tick.Label.Color = ink, muted
		axis.Color, axis.Tick.Color, axis.Padding, axis.Label.Padding = muted, muted, 0, 8
	}
	p.Add(&plotter.Grid{Horizontal: draw.LineStyle{Color: gridLine, Width: 1}})

	first, last := math.Inf(1), float64(steps)
	for _, c := range curves {
		for _, e := range c.Entries {
			first, last = min(first, float64(e.Step)), max(last, float64(e.Step))
		}
	}
	if first <= last/10 || math.IsInf(first, 1) {
		first = 0
	}
	p.X.Min, p.X.Max, p.X.Tick.Marker = first, max(last, first+1), plot.TickerFunc(stepTicks)

	least, most := lossRange(curves)
	if p.Y.Min, p.Y.Max = 0, 1.05*most; most > 30*least {
		p.Y.Min, p.Y.Scale, p.Y.Tick.Marker = least/1.1, plot.LogScale{}, plot.TickerFunc(logTicks)
	} else {
		p.Y.Tick.Marker = plot.TickerFunc(lossTicks)
	}
	return p
}

// lossRange leaves out the highest losses where they are far above the rest, as those of the first
// steps of a new head are: they would press all the others flat.
func lossRange(curves []Curve) (least, most float64) {
	const shownShare, headroom = 0.95, 3
	least = math.Inf(1)
	for _, c := range curves {
		var losses []float64
		for _, e := range c.Entries {
			if finite(e.Loss) && e.Loss > 0 {
				losses = append(losses, max(e.Loss, 1e-6))
			}
		}
		if slices.Sort(losses); len(losses) > 0 {
			usual := losses[int(shownShare*float64(len(losses)))]
			least, most = min(least, losses[0]), max(most, min(losses[len(losses)-1], headroom*usual))
		}
	}
	if most == 0 {
		return 1, 1
	}
	return least, most
}

func stepTicks(first, last float64) []plot.Tick { return roundTicks(first, last, 1) }

// lossTicks stand in for the library's, which label only 0 and 2.5 on an axis up to 2.8.
func lossTicks(least, most float64) []plot.Tick { return roundTicks(least, most, 1e-9) }

// roundTicks are at round numbers, at least finest apart.
func roundTicks(first, last, finest float64) (ticks []plot.Tick) {
	gap := math.Pow(10, math.Floor(math.Log10(max((last-first)/10, finest))))
	for _, factor := range []float64{2, 2.5, 2} {
		if last-first > 10*gap {
			gap *= factor
		}
	}
	decimals := max(int(math.Ceil(-math.Log10(gap)-1e-9)), 0)
	for i := range 11 {
		if step := (math.Ceil(first/gap) + float64(i)) * gap; step <= last {
			ticks = append(ticks, plot.Tick{Value: step, Label: strconv.FormatFloat(step, 'f', decimals, 64)})
		}
	}
	return ticks
}

// logTicks also labels 2 and 5 times each power of ten, where there is room.
func logTicks(least, most float64) []plot.Tick {
	ticks := plot.LogTicks{Prec: 4}.Ticks(least, most)
	for i, tick := range ticks {
		if digit := strconv.FormatFloat(tick.Value, 'e', 0, 64)[0]; most < 1e4*least && (digit == '2' || digit == '5') {
			ticks[i].Label = strconv.FormatFloat(tick.Value, 'g', 4, 64)
		}
	}
	return ticks
}

// within keeps a value from widening an axis.
func within(axis plot.Axis, value float64) float64 { return min(max(value, axis.Min), axis.Max) }
