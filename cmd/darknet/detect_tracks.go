package main

import (
	"errors"
	"fmt"
	"image"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet/detect"
	"github.com/darknet/darknet/detect/track"
	"github.com/darknet/darknet/internal/pipeline"
	"github.com/darknet/darknet/internal/results"
	"github.com/darknet/darknet/internal/text"
)

// tracking is detect's --track, and what builds on it. Each video is a sequence of its own, and so is
// each run of images.
type tracking struct {
	on      bool
	lines   linesFlag
	motPath string

	sure     float32        // the threshold of what is printed
	mot      io.WriteCloser // may be nil
	tracker  *track.Tracker
	counters []track.Counter
	frames   int // of the sequence so far
	last     pipeline.Frame
}

func (t *tracking) addTo(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&t.on, "track", false, "give each object of a video, or of images in their order, a lasting id")
	flags.Var(&t.lines, "line", "track, and count the objects that cross this line, in fractions of the picture; may be repeated")
	flags.StringVar(&t.motPath, "mot", "", "track, and write the tracks into this `file` in MOTChallenge's text format")
}

// startTracking lets the model give the doubtful boxes too, which keep tracks alive.
func (d *detector) startTracking() {
	t := &d.tracking
	if t.on = t.on || len(t.lines) > 0 || t.motPath != ""; t.on {
		t.sure = d.model.Threshold(d.settings)
		d.settings.Threshold = min(t.sure, track.Doubtful)
	}
}

type linesFlag []track.Line

func (f *linesFlag) Type() string   { return "X1,Y1,X2,Y2" }
func (f *linesFlag) String() string { return "" }

func (f *linesFlag) Set(typed string) error {
	var ends []float32
	for field := range strings.SplitSeq(typed, ",") {
		value, err := text.ParseFloat(strings.TrimSpace(field))
		if err != nil || value < 0 || value > 1 {
			return errors.New("give fractions of the picture from 0 to 1, such as 0.5,0,0.5,1")
		}
		ends = append(ends, float32(value))
	}
	if len(ends) != 4 || slices.Equal(ends[:2], ends[2:]) {
		return errors.New("give four numbers, for two different points")
	}
	*f = append(*f, track.Line{X1: ends[0], Y1: ends[1], X2: ends[2], Y2: ends[3]})
	return nil
}

// crossing is how many objects have crossed a line so far.
type crossing struct {
	Line      int             `json:"line"` // from 1
	Class     int             `json:"class"`
	Label     string          `json:"label"`
	Direction track.Direction `json:"direction"`
	Count     int             `json:"count"`
}

func (c crossing) String() string {
	return fmt.Sprintf("line %d: %s %s %d", c.Line, c.Label, c.Direction, c.Count)
}

// follow returns the id of each detection, or 0 for a doubtful one that goes on with no track.
func (t *tracking) follow(f pipeline.Frame, detections []detect.Detection) ([]int, error) {
	if t.tracker == nil || f.InVideo != t.last.InVideo || f.InVideo && (f.Source != t.last.Source || f.Number <= t.last.Number) {
		t.tracker, t.counters, t.frames = track.New(track.Options{Sure: t.sure}), nil, 0
		for _, line := range t.lines {
			t.counters = append(t.counters, track.Counter{Line: line})
		}
	}
	objects, ids := t.tracker.Update(detections), make([]int, len(detections))
	for _, o := range objects {
		ids[o.Index] = o.ID
	}
	for i := range t.counters {
		t.counters[i].Update(objects)
	}
	number := max(f.Number, t.frames)
	if t.last, t.frames = f, number+1; t.mot != nil {
		return ids, results.WriteMOT(t.mot, number, f.Picture.Bounds().Size(), objects)
	}
	return ids, nil
}

// crossings is nil without a line.
func (t *tracking) crossings(names []string) (all []crossing) {
	if len(t.lines) > 0 {
		all = []crossing{}
	}
	for i := range t.counters {
		for _, c := range t.counters[i].Counts() {
			all = append(all, crossing{i + 1, c.Class, detect.Name(c.Class, names), c.Direction, c.Objects})
		}
	}
	return all
}

// drawLines returns the areas that the counts take.
func (t *tracking) drawLines(canvas *image.RGBA, painter detect.Painter, crossings []crossing) []image.Rectangle {
	for _, line := range t.lines {
		painter.Line(canvas, line.X1, line.Y1, line.X2, line.Y2)
	}
	counts := make([]string, len(crossings))
	for i, c := range crossings {
		counts[i] = c.String()
	}
	return painter.Caption(canvas, counts...)
}
