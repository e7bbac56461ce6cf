package main

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"iter"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/internal/view"
	"github.com/darknet/darknet/video"
)

// frame is a still image, or one frame of a video.
type frame struct {
	source  string
	number  int // 0 for a still image
	picture data.Picture
	seconds *float64 // into the video; nil for a still image
}

// task is what classify or detect does with frames.
type task interface {
	// run computes the results of a batch.
	run(frames []frame) ([]result, error)
}

// result is a task's result for one frame.
type result interface {
	// print gets the time that the frame's share of its batch took.
	print(took time.Duration) error
	// annotated draws the result on a copy of the frame. Any goroutine may call it.
	annotated() *image.RGBA
	labelsToView() []view.Label
}

// inference is a run of classify or detect.
type inference struct {
	*app
	labels, out string
	fromStdin   bool
	video       videoFlags

	paths   []string // of the inputs, unless they come one by one
	isVideo []bool   // for each of paths
	model   *darknet.Model
	rates   frameRates // of the video in hand
}

func (n *inference) addFlags(command *cobra.Command) {
	flags := command.Flags()
	addLabelsFlag(command, &n.labels)
	flags.StringVar(&n.out, "out", "", "draw the results: into this `path` for one input (.jpg, .png, .mp4, .gif, ...), else into this folder")
	flags.BoolVar(&n.fromStdin, "paths-from-stdin", false, "read the images' paths from standard input, one a line")
	n.video.addTo(command)
	n.addSetFlag(command)
}

// open finds the inputs and loads the model, which the caller closes.
func (n *inference) open(files arguments) (err error) {
	switch {
	case n.fromStdin && len(files.inputs) > 0:
		return usagef("give the inputs as arguments or on standard input, not both")
	case n.fromStdin:
		n.paths, err = readRedirectedPaths(n.stdin)
	case len(files.inputs) == 0 && n.video.camera != "":
		n.paths = []string{"camera:" + n.video.camera}
	case len(files.inputs) == 0:
		return missing(kindInput)
	default:
		n.paths, err = data.Expand(files.inputs)
	}
	if err != nil {
		return err
	}
	options := n.options()
	for _, path := range n.paths {
		n.isVideo = append(n.isVideo, !n.fromStdin && video.Is(path))
	}
	if !slices.Contains(n.isVideo, true) {
		options.ExpectedImages = len(n.paths)
	}
	if options.Labels, err = n.readLabels(n.labels, files.names, files.data); err != nil {
		return err
	}
	n.model, err = n.loadModel(files, options)
	return err
}

// runOnImages carries out a task on still images. One that cannot be read is named and counted.
func (n *inference) runOnImages(ctx context.Context, task task, pictures *pictureWriter) error {
	examples, size := n.examples(ctx)
	skipped := 0
	n.prompt()
	for batch := range data.Batches(examples, size) {
		if ctx.Err() != nil {
			break
		}
		var frames []frame
		for _, example := range batch {
			if example.Err == nil {
				frames = append(frames, frame{source: example.Name, picture: example.Picture})
				continue
			}
			n.notef("skipped: %v", example.Err)
			n.prompt()
			skipped++
		}
		if err := n.runOnFrames(frames, task, pictures); err != nil {
			return err
		}
	}
	return cmp.Or(pictures.finish(), ctx.Err(), skippedError(skipped))
}

func (n *inference) examples(ctx context.Context) (examples iter.Seq[data.Example], batchSize int) {
	channels := n.model.Network().Input.C
	if n.paths != nil {
		return data.ReadAll(n.paths, channels), n.model.BatchSize()
	}
	return func(yield func(data.Example) bool) {
		for path := range typedPaths(ctx, n.stdin) {
			picture, err := data.ReadPicture(path, channels)
			if !yield(data.Example{Name: path, Picture: picture, Err: err}) {
				return
			}
		}
	}, 1
}

func (n *inference) runOnFrames(frames []frame, task task, pictures *pictureWriter) error {
	if len(frames) == 0 {
		return nil
	}
	start := time.Now()
	results, err := task.run(frames)
	took := time.Since(start) / time.Duration(len(frames))
	// A program that drives us through a pipe looks for the picture as soon as it has the result.
	if err == nil {
		err = pictures.write(frames, results, n.paths == nil)
	}
	for i := 0; i < len(results) && err == nil; i++ {
		err = results[i].print(took)
		n.prompt()
	}
	return err
}

// prompt prints the original's, by which scripts tell one image's results from the next.
func (n *inference) prompt() {
	if n.fromStdin && n.original.used && !n.json {
		n.printf("Enter Image Path: ")
	}
}

// heading is the line above a frame's results, in the dialect's words.
func (n *inference) heading(f frame, took time.Duration) string {
	if f.seconds != nil {
		return n.videoHeading(f)
	}
	if n.model.Network().Dialect == compute.AlexeyAB {
		return fmt.Sprintf("%s: Predicted in %f milli-seconds.", f.source, milliseconds(took))
	}
	return fmt.Sprintf("%s: Predicted in %f seconds.", f.source, took.Seconds())
}

func imagesOf(frames []frame) []image.Image {
	images := make([]image.Image, len(frames))
	for i, f := range frames {
		images[i] = f.picture
	}
	return images
}

// origin is the start of a frame's JSON.
type origin struct {
	Source string   `json:"source"`
	Frame  int      `json:"frame"`
	Time   *float64 `json:"time,omitempty"`
}

func (f frame) origin() origin { return origin{f.source, f.number, f.seconds} }
