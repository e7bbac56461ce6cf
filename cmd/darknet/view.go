package main

import (
	"errors"
	"image/jpeg"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/curve"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/internal/outfile"
	"github.com/darknet/darknet/internal/pipeline"
	"github.com/darknet/darknet/internal/view"
)

// viewFlag is the port of --view, or empty without the flag.
type viewFlag string

const anyPort viewFlag = "auto"

const usualPort = 8090

func (f *viewFlag) addTo(command *cobra.Command, what string) {
	flags := command.Flags()
	flags.Var(f, "view", "show "+what+" on a live page on this machine; --view=PORT picks the port")
	flags.Lookup("view").NoOptDefVal = string(anyPort)
}

func (f *viewFlag) String() string { return string(*f) }
func (f *viewFlag) Type() string   { return "port" }

func (f *viewFlag) Set(value string) error {
	if _, err := strconv.ParseUint(value, 10, 16); err != nil && viewFlag(value) != anyPort {
		return errors.New("give a port from 0 to 65535")
	}
	*f = viewFlag(value)
	return nil
}

// servePage returns nil without the flag. The caller closes the page.
func (a *app) servePage(flag viewFlag) (*view.Page, error) {
	if flag == "" {
		return nil, nil
	}
	port, err := strconv.Atoi(string(flag))
	if err != nil {
		port = usualPort
	}
	page, err := view.Serve(port, a.original.Used)
	if err != nil && flag == anyPort {
		page, err = view.Serve(0, a.original.Used)
	}
	if err == nil {
		a.notef("live page at %s", page.URL())
	}
	return page, err
}

// videoScene shows a video's newest frame.
func videoScene(p pipeline.Progress) view.Scene {
	const mostLabels = 16
	labels := p.Result.(viewable).labelsToView()
	scene := view.Scene{
		Title: p.Frame.Source, Labels: labels[:min(len(labels), mostLabels)],
		Picture: func(w io.Writer) error {
			canvas, err := p.Frame.Annotated(p.Result)
			if err != nil {
				return err
			}
			return jpeg.Encode(w, canvas, &jpeg.Options{Quality: 85})
		},
	}
	scene.Add("frames a second", "%.1f", p.RecentRate)
	scene.Add("dropped", "%d", p.Dropped)
	scene.Add("frame", "%d", p.Frame.Number)
	scene.Add("time", "%.1f s", p.Frame.Time.Seconds())
	return scene
}

// viewable is a result with labels for the page.
type viewable interface{ labelsToView() []view.Label }

func (c classified) labelsToView() (labels []view.Label) {
	for _, p := range c.predictions {
		labels = append(labels, view.Label{Text: p.Label, Probability: p.Probability})
	}
	return labels
}

func (d *detected) labelsToView() (labels []view.Label) {
	for _, found := range d.detections {
		labels = append(labels, view.Label{Text: found.Label, Probability: found.Probability})
	}
	return labels
}

// viewTraining makes a run's callbacks also show its loss curve on a page.
func viewTraining(page *view.Page, options *darknet.TrainOptions) {
	var start darknet.TrainStart
	var chart curve.Chart
	var run curve.Curve
	var shown time.Time
	var reference curve.Curve
	var findReference sync.Once
	synthetic := options.Data == data.Synthetic
	started, progress := options.Started, options.Progress
	options.Started = func(s darknet.TrainStart) {
		started(s)
		start, run.Name = s, outfile.Stem(s.Network.File.Name)
		chart = curve.Chart{Title: filepath.Base(s.Network.File.Name) + " on " + s.Data, Subtitle: s.Device.Name, Steps: s.LastStep}
	}
	options.Progress = func(step darknet.Progress) {
		progress(step)
		if e := step.Evaluation; e != nil {
			chart.Scores, chart.ScoreName = append(chart.Scores, curve.Score{Step: step.Step, Value: e.Score()}), e.Metric()
		} else if run.Entries = append(run.Entries, step.Entry); time.Since(shown) < time.Second && step.Step != start.LastStep {
			return
		}
		shown = time.Now()
		snapshot := chart // appending never changes the entries that it holds
		snapshot.Curves, snapshot.Scores = []curve.Curve{run}, slices.Clone(chart.Scores)
		scene := view.Scene{Title: "training " + start.Network.File.Name, Picture: func(w io.Writer) error {
			if !synthetic {
				findReference.Do(func() { reference, _ = curve.ReferenceFor(snapshot.Curves[0]) })
			}
			snapshot.Reference = reference
			return snapshot.WritePNG(w)
		}}
		scene.Add("step", "%d", step.Step)
		scene.Add("mean loss", "%.4f", step.Average)
		scene.Add("images a second", "%.0f", float64(start.Network.Batch)/step.Seconds)
		scene.Add("time left", "%v", time.Duration(step.HoursLeft*float64(time.Hour)).Round(time.Second))
		page.Show(scene)
	}
}
