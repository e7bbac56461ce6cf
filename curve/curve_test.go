package curve

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/testfiles"
)

func read(t testing.TB, path string) Curve {
	t.Helper()
	c, err := ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func flat(first, last int, loss float64) (c Curve) {
	for step := first; step <= last; step++ {
		c.Entries = append(c.Entries, Entry{Step: step, Loss: loss})
	}
	return c
}

func TestDarknetsLinesAreReadAndWrittenBackExactly(t *testing.T) {
	for line, style := range map[string]Style{
		"2, 0.005: 2.306507, 2.396073 avg, 0.399360 rate, 0.076061 seconds, 256 images\n":                         {compute.PJReddie, false},
		"2, 0.005: 2.346927, 2.312739 avg, 0.399360 rate, 0.031978 seconds, 256 images, 0.783677 hours left\n":    {compute.AlexeyAB, false},
		"2: 327.678406, 327.843170 avg, 0.000010 rate, 0.151094 seconds, 64 images\n":                             {compute.PJReddie, true},
		" 1: 327.861481, 327.861481 avg loss, 0.000000 rate, 0.602093 seconds, 32 images, -1.000000 hours left\n": {compute.AlexeyAB, true},
	} {
		c, err := Read(strings.NewReader("Loaded: 0.01 seconds\n"+line), "x")
		if err != nil || len(c.Entries) != 1 || string(style.Append(nil, c.Entries[0])) != line {
			t.Errorf("%q gave %v, %v", line, c, err)
		}
	}
}

func TestMessyLogsGiveTheirSteps(t *testing.T) {
	line := func(step int, loss string) string {
		return fmt.Sprintf("%d: %s, 1.0 avg, 0.1 rate, 0.1 seconds, 8 images\r\n", step, loss)
	}
	for name, c := range map[string]struct{ log, want string }{
		"resumed":       {line(1, "1") + line(2, "2") + line(3, "3") + line(2, "5"), "1=1 2=5 "},
		"diverged":      {line(1, "-nan") + line(2, "-nan(ind)") + line(3, "inf"), "1=NaN 2=NaN 3=+Inf "},
		"decimal comma": {line(1, "2,5"), "1=2.5 "},
		"from a page":   {strings.ReplaceAll(line(1, "2"), " ", "\u00a0"), "1=2 "},
		"time stamps":   {"[12:00:01] " + line(7, "1"), "7=1 "},
		"cut off":       {line(1, "1") + line(2, "2")[:24], "1=1 "},
		"head's lines":  {"Region 16 Avg IOU: 0.5, Class: 0.5, avg: 1\n" + line(1, "1"), "1=1 "},
	} {
		curve, err := Read(strings.NewReader(c.log), name)
		got := ""
		for _, e := range curve.Entries {
			got += fmt.Sprintf("%d=%g ", e.Step, e.Loss)
		}
		if err != nil || got != c.want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if _, err := Read(strings.NewReader("[net]\n"), "a.cfg"); err == nil || !strings.Contains(err.Error(), "a.cfg: no training steps") {
		t.Errorf("a file without steps gave %v", err)
	}
}

func TestReferencesHaveThePublishedWindows(t *testing.T) {
	for network, want := range map[string]string{
		"cfg/cifar.cfg": "1.783 1.365 1.169 1.051 0.946 0.865 0.796 0.739 0.684 0.640 0.594 0.561 0.537 0.516 0.504 0.501 0.497 0.499 0.488 0.494",
		"cifar-small":   "1.515 1.196 1.040 0.934 0.856 0.798 0.760 0.736",
	} {
		reference, _ := namedReference(network)
		comparison, err := Compare(reference, reference)
		var got []string
		for _, w := range comparison.Windows {
			got = append(got, fmt.Sprintf("%.3f", w.Loss))
		}
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, %v", network, got, err)
		}
	}
}

func TestALogFindsItsReferenceAndMatchesIt(t *testing.T) {
	for log, network := range map[string]string{"pjreddie-cifar-2": "cifar.cfg", "pjreddie-cifar-small-3": "cifar-small.cfg", "alexeyab-bccd": "bccd-tiny.cfg"} {
		c := read(t, "reference/"+log+".log.gz")
		reference, _ := ReferenceFor(c)
		if comparison, err := Compare(c, reference); err != nil || !comparison.Matches() || !strings.Contains(reference.Name, network) {
			t.Errorf("%s against %q: %v, %v", log, reference.Name, comparison.Worst(), err)
		}
	}
	if reference, ok := ReferenceFor(flat(1, 10, 1)); ok {
		t.Errorf("an unknown network got %s", reference.Name)
	}
}

func TestTheOtherForkPartsFromTheReference(t *testing.T) {
	c := read(t, testfiles.Shared(t, "curves/alexeyab-cifar-3.log.gz"))
	reference, _ := ReferenceFor(c)
	if comparison, err := Compare(c, reference); err != nil || comparison.Matches() {
		t.Errorf("worst window %v, %v", comparison.Worst(), err)
	}
}

func TestCompareJudgesEveryCommonStep(t *testing.T) {
	reference, diverged := flat(1, 1000, 1), flat(1, 260, 1)
	diverged.Entries[259].Loss = math.NaN()
	for name, c := range map[string]struct {
		curve   Curve
		ends    []int
		matches bool
	}{
		"within":        {flat(1, 500, 1.059), []int{250, 500}, true},
		"below":         {flat(1, 500, 0.93), []int{250, 500}, false},
		"short":         {flat(1, 20, 1), []int{20}, true},
		"longer":        {flat(700, 2000, 1), []int{1000}, true},
		"long tail":     {flat(1, 400, 1), []int{250, 400}, true},
		"NaN in a tail": {diverged, []int{260}, false},
	} {
		comparison, err := Compare(c.curve, reference)
		var ends []int
		for _, w := range comparison.Windows {
			ends = append(ends, w.Last)
		}
		if err != nil || !slices.Equal(ends, c.ends) || comparison.Matches() != c.matches || comparison.Worst().Matches() != c.matches {
			t.Errorf("%s: got %v, %v", name, comparison.Windows, err)
		}
	}
	if _, err := Compare(flat(2000, 2010, 1), reference); err == nil {
		t.Error("curves without a common step were compared")
	}
}

// rowsIn returns the rows below the legend in which a column has a colour.
func rowsIn(picture image.Image, x int, colour color.NRGBA) (rows []int) {
	for y := 125; y < chartHeight; y++ {
		if color.NRGBAModel.Convert(picture.At(x, y)) == colour {
			rows = append(rows, y)
		}
	}
	return rows
}

func TestChartDrawsAHigherLossHigher(t *testing.T) {
	var file bytes.Buffer
	if err := (Chart{Curves: []Curve{flat(1, 100, 2), flat(1, 100, 1)}}).WritePNG(&file); err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(&file)
	if err != nil {
		t.Fatal(err)
	}
	high, low := rowsIn(picture, 600, palette[0]), rowsIn(picture, 600, palette[1])
	if len(high) == 0 || len(low) == 0 || low[0]-high[0] < 200 {
		t.Errorf("the curves are in the rows %v and %v", high, low)
	}
}

func TestTheFirstLossesDoNotFlattenTheRest(t *testing.T) {
	c := flat(1, 200, 2)
	c.Entries[0].Loss, c.Entries[1].Loss = 5000, 40
	if top := newPlot([]Curve{c}, 0).Y.Max; top < 2 || top > 10 {
		t.Errorf("the axis ends at %v, for losses of 2", top)
	}
}

func TestChartTakesOddCurves(t *testing.T) {
	for _, c := range []Curve{{}, flat(1, 1, 1), flat(1, 5, 0), flat(1, 5, -1), flat(1, 5, math.NaN()), flat(1e9, 1e9+3, 1e38)} {
		if err := (Chart{Curves: []Curve{c}, Reference: flat(1, 2, 1e-30), Scores: []Score{{1, math.NaN()}, {9, 2}}}).WritePNG(io.Discard); err != nil {
			t.Error(err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("1, 0.003: 2.4, 2.4 avg, 0.3 rate, 0.4 seconds, 128 images\n 2: nan, 1 avg loss, 0 rate, 1 seconds, 3 images, 1 hours left")
	f.Fuzz(func(t *testing.T, log string) {
		c, err := Read(strings.NewReader(log), "fuzz")
		if !slices.IsSortedFunc(c.Entries, func(a, b Entry) int { return a.Step - b.Step }) {
			t.Errorf("steps out of order: %v", c.Entries)
		}
		if err == nil {
			if _, err := Compare(c, c); err != nil {
				t.Error(err)
			}
		}
	})
}

func BenchmarkChart(b *testing.B) {
	c := read(b, "reference/pjreddie-cifar-1.log.gz")
	for b.Loop() {
		reference, _ := namedReference("cifar")
		if err := (Chart{Title: "cifar", Curves: []Curve{c}, Reference: reference}).WritePNG(io.Discard); err != nil {
			b.Fatal(err)
		}
	}
}

func TestTheBandFollowsTheSpreadAmongTheReferences(t *testing.T) {
	var references []Curve
	for _, away := range []float64{-2, -1, 0, 1, 2} {
		early, late := flat(1, 1000, 1+0.001*away), flat(1001, 2000, 1+0.03*away)
		references = append(references, Curve{Entries: append(early.Entries, late.Entries...)})
	}
	got, err := Compare(flat(1, 2000, 1.03), references...)
	first, last := got.Windows[0], got.Windows[7]
	if want := bandDeviations * 0.001 * math.Sqrt(2.5*1.2); err != nil || got.Seeds != 5 || math.Abs(first.Allowed-want) > 1e-9 {
		t.Fatalf("%v of %d seeds, want a band of %g: %v", first, got.Seeds, want, err)
	}
	if first.Matches() || !last.Matches() || math.Abs(last.Allowed/first.Allowed-30) > 1e-6 || !got.Within(0.04).Matches() || got.Matches() {
		t.Errorf("got %v", got.Windows)
	}
	if few, _ := Compare(flat(1, 2000, 1.03), references[1:]...); few.Seeds != 4 || few.Windows[0].Allowed != Tolerance || few.Windows[7].Allowed < 0.1 {
		t.Errorf("four references gave %v", few.Windows[0])
	}
}

func TestColourCodesHideNoStep(t *testing.T) {
	c, err := Read(strings.NewReader("\x1b[1;32m1\x1b[0m, 0.003: \x1b[31m2.5\x1b[0m, 2.5 avg, 0.4 rate, 0.07 seconds, 128 images\n"), "a.log")
	if err != nil || c.Entries[0].Loss != 2.5 {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestEachMeasuredSeedPassesTheBandOfTheOthers(t *testing.T) {
	cifar := references[0]
	reference, _ := cifar.mean()
	self, err := Compare(reference, reference)
	seeds := cifar.seeds()
	if err != nil || len(seeds) != 20 {
		t.Fatalf("%d seeds, %v", len(seeds), err)
	}
	nearest := 0.0
	for left, losses := range seeds {
		others := measureSpread(slices.Concat(seeds[:left], seeds[left+1:]))
		for i, w := range self.Windows {
			w.Loss, w.Allowed = losses[i], halfWidth(others[i], len(cifar.logs))
			if nearest = max(nearest, w.excess()); !w.Matches() {
				t.Errorf("run %d: %+v", left, w)
			}
		}
	}
	t.Logf("the nearest window takes %.0f%% of its band", 100*nearest)
}

func TestTheLossAxisHasRoundLabels(t *testing.T) {
	for most, want := range map[float64]string{2.8: "0.0 0.5 1.0 1.5 2.0 2.5", 0.055: "0.00 0.01 0.02 0.03 0.04 0.05", 110: "0 20 40 60 80 100"} {
		var labels []string
		for _, tick := range lossTicks(0, most) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("up to %v: got %s", most, got)
		}
	}
}
