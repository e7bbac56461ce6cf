package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet/internal/pipeline"
	"github.com/darknet/darknet/internal/view"
	"github.com/darknet/darknet/video"
)

// videoFlags are those of classify and detect that concern videos.
type videoFlags struct {
	view      viewFlag
	live      bool
	timeLimit time.Duration
	// These stand for flags of the original's demo commands.
	camera      string
	framePrefix string
	onlyRates   bool
}

func (f *videoFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	f.view.addTo(command, "the video and its results")
	flags.BoolVar(&f.live, "live", false, "take the newest frame of a pipe and drop the others, as for a camera or a stream")
	flags.Func("time-limit", "end a video after this `time` of running, in seconds or as 1m30s", f.setTimeLimit)
	flags.StringVar(&f.camera, "camera", "", "the camera to use when there is no input")
	flags.StringVar(&f.framePrefix, "frame-prefix", "", "also save each annotated frame as PREFIX_00000001.jpg")
	flags.BoolVar(&f.onlyRates, "only-rates", false, "print frame rates and no results")
	for _, name := range []string{"camera", "frame-prefix", "only-rates"} {
		flags.Lookup(name).Hidden = true
	}
}

func (f *videoFlags) setTimeLimit(typed string) (err error) {
	if seconds, notANumber := strconv.ParseFloat(typed, 64); notANumber == nil {
		f.timeLimit = time.Duration(seconds * float64(time.Second))
	} else if f.timeLimit, err = time.ParseDuration(typed); err != nil {
		return errors.New("give seconds, or a time such as 1m30s")
	}
	return nil
}

// runOnInputs carries out a task on all inputs in order.
func (n *inference) runOnInputs(ctx context.Context, task pipeline.Task) (err error) {
	n.job.Task, n.job.Input, n.job.Batch = task, n.model.Network().Input, n.model.BatchSize()
	if n.alone {
		n.job.Batch = 1
	}
	n.job.Staged = n.model.Device().GPU
	if n.model.Network().IsRecurrent() {
		n.job.Sequence = func(frames bool) error {
			if frames {
				return n.model.StartSequence()
			}
			return n.model.EndSequence()
		}
	}
	n.job.Video = video.Options{Stdin: n.stdin, Live: n.video.live}
	n.job.TimeLimit, n.job.FramePrefix = n.video.timeLimit, n.video.framePrefix
	if n.hasVideo && n.original.Demo && !n.original.NoWindow {
		n.video.view = cmp.Or(n.video.view, anyPort) // in place of the original's window
	} else if !n.hasVideo && n.video.view != "" {
		n.warn("--view shows videos, and there is none among the inputs")
		n.video.view = ""
	}
	r := &reporter{inference: n, meter: n.newMeter()}
	if r.page, err = n.servePage(n.video.view); err != nil {
		return err
	} else if r.page != nil {
		defer closeInto(&err, r.page)
	}
	n.prompt()
	err = n.job.Run(ctx, r)
	r.summarize()
	return cmp.Or(err, skippedError(r.skipped))
}

// reporter prints what a job meets on its way.
type reporter struct {
	*inference
	page    *view.Page // may be nil
	meter   *meter
	skipped int
	last    pipeline.Progress // of the sequence in hand
}

// summarize ends a sequence of frames.
func (r *reporter) summarize() {
	if result, ok := r.last.Result.(interface{ summarize() }); ok {
		result.summarize()
	}
	r.last = pipeline.Progress{}
}

func (r *reporter) Skipped(path string, err error) {
	r.notef("skipped: %v", err)
	// A program that feeds us paths waits for an answer to each. The original's get the prompt.
	if r.fromStdin && r.json {
		_ = r.printJSON(map[string]any{"source": path, "frame": 0, "error": err.Error()}) // the run fails anyway
	} else if r.fromStdin && !r.original.Used {
		r.printf("%v\n", err)
	}
	r.prompt()
	r.skipped++
}

func (r *reporter) Saved(path string, pictures int) {
	if pictures > 0 {
		r.notef("wrote %s into %s", counted(pictures, "picture"), path)
	} else {
		r.notef("wrote %s", path)
	}
}

func (r *reporter) Result(p pipeline.Progress) error {
	defer r.prompt()
	if p.Frame.InVideo != r.last.Frame.InVideo {
		r.summarize()
	}
	r.last = p
	if isTerminal(r.stdout) {
		r.meter.clear() // the bar stands below the results
	}
	if r.video.onlyRates && p.Frame.InVideo {
		r.printf("%s\n", r.heading(p))
		return nil
	}
	return p.Result.(printable).print(p)
}

func (r *reporter) Advanced(p pipeline.Progress) {
	if r.page != nil {
		r.page.Show(videoScene(p))
	}
	r.meter.show(int64(1000*p.Done), 1000*int64(math.Ceil(p.Done)), func() string { return describeProgress(p) + describeRest(p) })
}

func (r *reporter) Ended(p pipeline.Progress, byItself bool) {
	r.meter.clear()
	if p.Live && byItself {
		r.notef("%s: the stream has ended", p.Frame.Source)
	}
	r.note(describeProgress(p))
	r.summarize()
}

// describeRest is empty for a video of unknown length.
func describeRest(p pipeline.Progress) string {
	if p.Done == 0 || p.Live {
		return ""
	}
	left := time.Duration(float64(p.Frames) / p.MeanRate * (1/p.Done - 1) * float64(time.Second))
	return fmt.Sprintf(", %.0f%% done, %v left", 100*p.Done, left.Round(time.Second))
}

func describeProgress(p pipeline.Progress) string {
	parts := []string{fmt.Sprintf("%d frames", p.Frames), fmt.Sprintf("%.1f a second", p.MeanRate)}
	if p.Live || p.Dropped > 0 {
		parts = append(parts, fmt.Sprintf("%d dropped", p.Dropped))
	}
	return p.Frame.Source + ": " + strings.Join(parts, ", ")
}

// videoHeading is the line above the results of a video's frame.
func (n *inference) videoHeading(p pipeline.Progress) string {
	if !n.original.Demo {
		return fmt.Sprintf("%s: frame %d at %.2f s", p.Frame.Source, p.Frame.Number, p.Frame.Time.Seconds())
	}
	heading := fmt.Sprintf("\nFPS:%.1f \t AVG_FPS:%.1f", p.RecentRate, p.MeanRate)
	if n.model.Network().IsDetector() && !n.video.onlyRates {
		heading += "\nObjects:\n"
	}
	return heading
}
