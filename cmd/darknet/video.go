package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet/internal/view"
	"github.com/darknet/darknet/video"
)

// videoFlags are those of classify and detect that concern videos.
type videoFlags struct {
	view      viewFlag
	live      bool
	timeLimit float64
	// These stand for flags of the original's demo commands.
	camera      string
	framePrefix string
	onlyRates   bool
}

func (f *videoFlags) addTo(command *cobra.Command) {
	flags := command.Flags()
	f.view.addTo(command, "the video and its results")
	flags.BoolVar(&f.live, "live", false, "take the newest frame of a pipe and drop the others, as for a camera or a stream")
	flags.Float64Var(&f.timeLimit, "time-limit", 0, "end a video after so many `seconds` of running")
	flags.StringVar(&f.camera, "camera", "", "the camera to use when there is no input")
	flags.StringVar(&f.framePrefix, "frame-prefix", "", "also save each annotated frame as PREFIX_00000001.jpg")
	flags.BoolVar(&f.onlyRates, "only-rates", false, "print frame rates and no results")
	for _, name := range []string{"camera", "frame-prefix", "only-rates"} {
		flags.Lookup(name).Hidden = true
	}
}

// runOnInputs carries out a task on all inputs in order. One that fails does not stop the others.
func (n *inference) runOnInputs(ctx context.Context, task task, pictures *pictureWriter) (err error) {
	if !slices.Contains(n.isVideo, true) {
		if n.video.view != "" {
			n.warn("--view shows videos, and there is none among the inputs")
		}
		return n.runOnImages(ctx, task, pictures)
	}
	if n.original.demo && !n.original.noWindow {
		n.video.view = cmp.Or(n.video.view, anyPort) // in place of the original's window
	}
	page, err := n.servePage(n.video.view)
	if err != nil {
		return err
	} else if page != nil {
		defer closeInto(&err, page)
	}
	var failures []error
	for first, end := 0, 0; first < len(n.paths) && ctx.Err() == nil; first = end {
		if end = first + 1; n.isVideo[first] {
			failures = append(failures, n.runOnVideo(ctx, task, n.paths[first], pictures, page))
			continue
		}
		for end < len(n.paths) && !n.isVideo[end] {
			end++
		}
		images := *n
		images.paths = n.paths[first:end]
		failures = append(failures, images.runOnImages(ctx, task, pictures))
	}
	return cmp.Or(errors.Join(failures...), ctx.Err())
}

// videoBatch is frames on their way from the network to the outputs.
type videoBatch struct {
	frames  []frame
	results []result
	dropped int // so far
}

// runOnVideo keeps three things going at once: the reader decodes, this goroutine runs the
// network, and another prints, draws and encodes.
func (n *inference) runOnVideo(ctx context.Context, task task, input string, pictures *pictureWriter, page *view.Page) (err error) {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	reader, err := video.Open(reading, input, video.Options{Stdin: n.stdin, Live: n.video.live})
	if err != nil {
		return err
	}
	defer closeInto(&err, reader)
	out, err := n.newVideoOutput(input, reader, pictures, page)
	if err != nil {
		return err
	}
	if n.video.timeLimit > 0 {
		defer time.AfterFunc(time.Duration(n.video.timeLimit*float64(time.Second)), stop).Stop()
	}
	batches, written := make(chan videoBatch, 1), make(chan error)
	go func() {
		var failure error
		for batch := range batches {
			if failure == nil {
				failure = out.write(batch)
			}
			if failure != nil {
				stop()
			}
		}
		written <- failure
	}()
	for size := n.model.BatchSize(); err == nil; {
		var frames []video.Frame
		if frames, err = reader.Read(size); err != nil {
			break
		}
		batch := videoBatch{frames: make([]frame, len(frames)), dropped: reader.Dropped()}
		for i, f := range frames {
			batch.frames[i] = frame{source: out.name, number: f.Number, picture: f.Picture, seconds: new(f.Time.Seconds())}
		}
		if batch.results, err = task.run(batch.frames); err == nil {
			batches <- batch
		}
	}
	close(batches)
	failure := <-written
	if err == io.EOF && reader.Live() {
		n.notef("%s: the stream has ended", out.name)
	}
	if err == io.EOF || errors.Is(err, context.Canceled) {
		err = ctx.Err()
	}
	return cmp.Or(failure, out.finish(), err)
}

// videoHeading is the line above the results of a video's frame.
func (n *inference) videoHeading(f frame) string {
	if !n.original.demo {
		return fmt.Sprintf("%s: frame %d at %.2f s", f.source, f.number, *f.seconds)
	}
	heading := fmt.Sprintf("\nFPS:%.1f \t AVG_FPS:%.1f", n.rates.recent, n.rates.mean())
	if n.model.Network().IsDetector() && !n.video.onlyRates {
		heading += "\nObjects:\n"
	}
	return heading
}

// frameRates measures frames a second, over the whole video and over about the last second.
type frameRates struct {
	start, mark    time.Time
	frames, marked int
	recent         float64
}

func (r *frameRates) add(frames int) {
	r.frames += frames
	if since := time.Since(r.mark); since >= time.Second {
		r.recent, r.mark, r.marked = float64(r.frames-r.marked)/since.Seconds(), time.Now(), r.frames
	} else if r.marked == 0 {
		r.recent = r.mean()
	}
}

func (r *frameRates) mean() float64 {
	return float64(r.frames) / max(time.Since(r.start), time.Microsecond).Seconds()
}
