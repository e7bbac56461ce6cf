package main

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/engine"
	"github.com/darknet/darknet/internal/pipeline"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/picture"
	"github.com/darknet/darknet/video"
)

// printable is the result of classify or detect for one frame.
type printable interface{ print(pipeline.Progress) error }

// inference is a run of classify or detect.
type inference struct {
	*app
	labels, out string
	fromStdin   bool
	fontPath    string
	video       videoFlags

	job      pipeline.Job
	hasVideo bool
	alone    bool // an image is a batch by itself
	font     *picture.Font
	model    *darknet.Model
}

func (n *inference) addFlags(command *cobra.Command) {
	flags := command.Flags()
	addLabelsFlag(command, &n.labels)
	flags.StringVar(&n.out, "out", "", "draw the results: into this `path` for one input (.jpg, .png, .mp4, .gif, ...), else into this folder")
	flags.BoolVar(&n.fromStdin, "paths-from-stdin", false, "read the images' paths from standard input, one a line")
	flags.BoolVar(&n.job.FullSize, "full-size", false, "decode large JPEGs at their own size, as Darknet does, and not at the smallest that serves")
	flags.StringVar(&n.fontPath, "font", "", "draw captions with this .ttf, .otf or .ttc `file` (default: a built-in font, then the system's)")
	n.video.addTo(command)
	n.addModelFlags(command)
}

// open finds the inputs and loads the model, which the caller closes.
func (n *inference) open(files arguments) (err error) {
	switch {
	case n.fromStdin && len(files.inputs) > 0:
		return usagef("give the inputs as arguments or on standard input, not both")
	case n.fromStdin:
		n.job.OnlyImages = true
		if n.job.Inputs, err = pipeline.RedirectedPaths(n.stdin); n.job.Inputs == nil {
			n.job.PathsFrom = n.stdin
		}
	case len(files.inputs) == 0 && n.video.camera != "":
		n.job.Inputs = []string{"camera:" + n.video.camera}
	case len(files.inputs) == 0:
		return n.missing(kindInput)
	default:
		n.job.Inputs, err = data.Expand(files.inputs)
	}
	if err != nil {
		return err
	}
	if n.font = new(picture.Font); n.fontPath != "" {
		if n.font, err = picture.LoadFont(n.fontPath); err != nil {
			return err
		}
	}
	options := n.options()
	if n.hasVideo = !n.fromStdin && slices.ContainsFunc(n.job.Inputs, video.Is); !n.hasVideo && !n.alone {
		options.ExpectedImages = len(n.job.Inputs)
	}
	if options.Labels, err = n.readLabels(n.labels, files.names, files.data); err != nil {
		return err
	}
	options = engine.WhileOpening(options, func(network *nn.Network) { n.job.ReadAhead(network.Input) })
	n.model, err = n.loadModel(files, options)
	return err
}

// drawInto refuses a path that cannot be written before any work is done.
func (n *inference) drawInto(path string) error {
	isVideo := pipeline.NamesVideo(path)
	if path == "" {
		return nil
	}
	if i := slices.IndexFunc(n.model.Labels(), n.font.Lacks); i >= 0 {
		n.warn(fmt.Sprintf("no font here can draw %q: install one, or name its file with --font", n.model.Labels()[i]))
	}
	switch {
	case isVideo && !n.hasVideo:
		return usagef("no input is a video, so --out must be a .jpg, a .png or a folder, not %s", path)
	case hasEnding(path, ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".json", ".txt", ".csv"):
		return usagef("--out draws the results into a .jpg, a .png, a video or a folder, not into %s; --json prints them", path)
	case !hasEnding(path, ".jpg", ".jpeg", ".png") && !isVideo:
		n.job.Folder = path
		return atomicfile.PrepareFolder(path)
	case len(n.job.Inputs) > 1 && !n.original.Used:
		return usagef("there are %d inputs, so --out must be a folder, not %s", len(n.job.Inputs), path)
	}
	n.job.File = path
	return atomicfile.PrepareFolder(filepath.Dir(path))
}

// prompt prints the original's, by which scripts tell one image's results from the next.
func (n *inference) prompt() {
	if n.fromStdin && n.original.Used && !n.json {
		n.printf("Enter Image Path: ")
	}
}

// heading is the line above a frame's results, in the dialect's words.
func (n *inference) heading(p pipeline.Progress) string {
	if p.Frame.InVideo {
		return n.videoHeading(p)
	}
	if n.model.Network().Dialect == compute.AlexeyAB {
		return fmt.Sprintf("%s: Predicted in %f milli-seconds.", p.Frame.Source, milliseconds(p.Took))
	}
	return fmt.Sprintf("%s: Predicted in %f seconds.", p.Frame.Source, p.Took.Seconds())
}

// origin is the start of a frame's JSON.
type origin struct {
	Source string   `json:"source"`
	Frame  int      `json:"frame"`
	Time   *float64 `json:"time,omitempty"`
}

func originOf(f pipeline.Frame) origin {
	if f.InVideo {
		return origin{f.Source, f.Number, new(f.Time.Seconds())}
	}
	return origin{Source: f.Source}
}
