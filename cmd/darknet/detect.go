package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/results"
)

func newDetectCommand(a *app) *cobra.Command {
	d := &detector{inference: inference{app: a}}
	command := &cobra.Command{
		Use:   "detect [MODEL | CFG WEIGHTS] [DATA|NAMES] INPUT...",
		Short: "Find and track objects in images and videos",
		Long: `Print the objects in each input: an image, a folder, a glob, a .txt list,
a video, a stream's URL, camera:N, or - for standard input.
One image alone, without --out or --json, is also drawn into predictions.jpg.
Without a model it uses yolo-fastest, which it downloads once.`,
		Example: `  darknet detect dog.jpg
  darknet detect yolov4-tiny.cfg yolov4-tiny.weights dog.jpg
  darknet detect obj.cfg obj.weights obj.names photos/ --out found --save-labels
  darknet detect yolov4-tiny.cfg yolov4-tiny.weights camera:0 --view --out seen.mp4
  darknet detect street.mp4 --only person,car --track --line 0.5,0,0.5,1 --out seen.mp4
  darknet detect crowd.jpg --tile`,
		RunE: func(command *cobra.Command, args []string) error { return d.detect(command.Context(), args) },
	}
	flags := command.Flags()
	flags.Var(newShare(&d.settings.Threshold, 0), "thresh", "probability that a box must pass (default: 0.25, or 0.5 in pjreddie's dialect)")
	flags.Var(newShare(&d.settings.Overlap, 0.45), "nms", "the most that two boxes of one class may overlap")
	flags.Var(newShare(&d.settings.TreeThreshold, 0.5), "tree-thresh", "probability that a class of a tree must pass to be named, and not its parent")
	flags.BoolVar(&d.settings.Letterbox, "letterbox", false, "keep an image's proportions where the dialect would stretch it")
	flags.BoolVar(&d.boxes, "boxes", false, "print each box in pixels")
	flags.BoolVar(&d.savesLabels, "save-labels", false, "write a YOLO label file for each image: into the --out folder, else beside it")
	flags.StringVar(&d.resultsPath, "results", "", "write all results into this JSON `file`, as AlexeyAB's Darknet does")
	flags.StringSliceVar(&d.only, "only", nil, "keep only these `classes`, such as person,car")
	flags.StringSliceVar(&d.skip, "skip-classes", nil, "leave out these `classes`, such as person,2,5-8")
	flags.StringVar(&d.streamAddress, "json-port", "", "serve the results as they come, as one JSON array, on this `port` of this machine, or on HOST:PORT")
	flags.BoolVar(&d.settings.Tile, "tile", false, "find small objects in a large image, by looking at overlapping tiles too")
	flags.IntVar(&d.settings.TileSize, "tile-size", 0, "tile, with the smallest tiles so many `pixels` wide (default: the network's width, or twice that for a huge image)")
	d.tracking.addTo(command)
	d.addFlags(command)
	return command
}

type detector struct {
	inference
	settings   darknet.DetectOptions
	boxes      bool
	only, skip []string
	tracking   tracking

	savesLabels                bool
	resultsPath, streamAddress string
	exports                    []results.Writer
	silent                     bool // only exports

	names  []string
	wanted map[int]bool // nil means all
}

func (d *detector) detect(ctx context.Context, args []string) (err error) {
	files, err := d.parseArguments(args, "CFG WEIGHTS [DATA] [NAMES] [INPUT]")
	if err != nil {
		return err
	}
	if d.resultsPath != "" && hasEnding(d.out, ".json") {
		return usagef("--out %s and --results both name the file of results", d.out)
	}
	if files.cfg != "" && len(files.inputs) == 0 && d.video.camera == "" && !d.fromStdin {
		d.fromStdin, d.original.Used = true, true // the original's detect, which prompts
	}
	d.settings.Tile = d.settings.Tile || d.settings.TileSize != 0
	d.job.FullSize, d.alone = d.job.FullSize || d.settings.Tile, d.settings.Tile
	if err := d.open(files); err != nil {
		return err
	}
	defer closeInto(&err, d.model)
	d.names = d.model.Labels()
	if err := d.chooseClasses(); err != nil {
		return err
	}
	d.startTracking()
	defer d.closeOutputs(&err)
	if err := d.openOutputs(slices.Concat(args, d.job.Inputs, []string{files.cfg, files.weights, d.labels})); err != nil {
		return err
	}
	return d.runOnInputs(ctx, d.run)
}
