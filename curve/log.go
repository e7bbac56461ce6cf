// Package curve writes and reads the training logs of both Darknets, compares their loss curves,
// and draws them.
package curve

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/text"
)

// Entry is one step's line in a log.
type Entry struct {
	Step    int
	Epoch   float64 // in a classifier's log
	Loss    float64
	Average float64 // the running mean of Loss, which gives each step the weight 0.1
	Rate    float64
	Seconds float64
	Images  int64
	// HoursLeft is in AlexeyAB's logs.
	HoursLeft float64
}

// Curve is the steps of one run, in rising order.
type Curve struct {
	Name    string
	Entries []Entry
}

// Style is one of the four forms of Darknet's log line.
type Style struct {
	Dialect  compute.Dialect
	Detector bool
}

// Append adds an entry's line, with its newline.
func (s Style) Append(line []byte, e Entry) []byte {
	alexey := s.Dialect == compute.AlexeyAB
	switch {
	case !s.Detector:
		line = fmt.Appendf(line, "%d, %.3f: %f, %f avg", e.Step, e.Epoch, e.Loss, e.Average)
	case alexey:
		line = fmt.Appendf(line, " %d: %f, %f avg loss", e.Step, e.Loss, e.Average)
	default:
		line = fmt.Appendf(line, "%d: %f, %f avg", e.Step, e.Loss, e.Average)
	}
	line = fmt.Appendf(line, ", %f rate, %f seconds, %d images", e.Rate, e.Seconds, e.Images)
	if alexey {
		line = fmt.Appendf(line, ", %f hours left", e.HoursLeft)
	}
	return append(line, '\n')
}

// colourCode is what a log that was captured from a terminal has around its numbers.
var colourCode = regexp.MustCompile("\x1b\\[[0-9;]*m")

// maxLogBytes is the most that a log may hold once unpacked: some ten million steps.
const maxLogBytes = 1 << 30

// ReadFile reads a log, and names the curve after the file.
func ReadFile(path string) (Curve, error) {
	file, err := os.Open(path)
	if err != nil {
		return Curve{}, err
	}
	defer func() { _ = file.Close() }()
	return Read(file, path)
}

// Read reads a log in any style, gzipped or not, passing over all other lines. Where a run went
// back to a checkpoint, the later steps replace the earlier.
func Read(r io.Reader, path string) (Curve, error) {
	c := Curve{Name: strings.TrimSuffix(strings.TrimSuffix(filepath.Base(path), ".gz"), ".log")}
	if err := text.EachLogLine(r, path, maxLogBytes, c.take); err != nil {
		return Curve{}, err
	}
	if len(c.Entries) == 0 {
		return Curve{}, text.Errorf(path, 0, `no training steps found: a step's line looks like "1, 0.003: 2.406, 2.406 avg, 0.399 rate, 0.076 seconds, 128 images"`)
	}
	return c, nil
}

func (c *Curve) take(line string) error {
	if !strings.Contains(line, "avg") { // most lines of a detector's log
		return nil
	}
	if strings.Contains(line, "\x1b") {
		line = colourCode.ReplaceAllString(line, "")
	}
	if e, ok := parseLine(line); ok {
		if last := len(c.Entries) - 1; last >= 0 && e.Step <= c.Entries[last].Step {
			c.Entries = c.Entries[:c.index(e.Step)]
		}
		c.Entries = append(c.Entries, e)
	}
	return nil
}

// index returns the place of the first entry at or after a step.
func (c Curve) index(step int) int {
	i, _ := slices.BinarySearchFunc(c.Entries, step, func(e Entry, step int) int { return e.Step - step })
	return i
}

func parseLine(line string) (e Entry, ok bool) {
	front, rest, found := strings.Cut(strings.ReplaceAll(line, "\u00a0", " "), " avg") // as copied from a web page
	colon := strings.LastIndex(front, ": ")
	if !found || colon < 0 {
		return e, false
	}
	ok = true
	number := func(s string) float64 {
		s = strings.TrimSpace(s)
		if word := strings.ToLower(strings.TrimLeft(s, "+-")); strings.HasPrefix(word, "nan") || strings.HasPrefix(word, "1.#") {
			return math.NaN() // as C libraries print it: -nan, -nan(ind), 1.#QNAN
		}
		// Builds with a window toolkit print in the user's locale.
		value, err := strconv.ParseFloat(strings.Replace(s, ",", ".", 1), 64)
		ok = ok && err == nil
		return value
	}
	step, epoch, isClassifier := strings.Cut(front[:colon], ", ")
	if isClassifier {
		e.Epoch = number(epoch)
	}
	// A time stamp or a terminal's escape sequence may come before the step.
	step = step[strings.LastIndexFunc(step, func(r rune) bool { return r < '0' || r > '9' })+1:]
	whole, err := strconv.ParseInt(step, 10, 32)
	loss, average, _ := strings.Cut(front[colon+2:], ", ")
	e.Step, e.Loss, e.Average = int(whole), number(loss), number(average)
	complete := false
	for field := range strings.SplitSeq(rest, ", ") {
		switch value, unit, _ := strings.Cut(strings.TrimSpace(field), " "); unit {
		case "rate":
			e.Rate = number(value)
		case "seconds":
			e.Seconds = number(value)
		case "images":
			e.Images, complete = int64(number(value)), true
		case "hours left":
			e.HoursLeft = number(value)
		}
	}
	return e, ok && complete && err == nil
}
