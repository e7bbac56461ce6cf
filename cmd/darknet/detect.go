package main

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/compute"
)

func newDetectCommand(a *app) *cobra.Command {
	d := &detector{inference: inference{app: a}}
	var saveLabels bool
	var exportPath string
	command := &cobra.Command{
		Use:   "detect CFG WEIGHTS [DATA|NAMES] INPUT...",
		Short: "Find objects in images",
		Long: `Print the objects in each input: an image, a folder, a glob, a .txt list,
a video, a stream's URL, camera:N, or - for standard input.
One image alone, without --out or --json, is also drawn into predictions.jpg.`,
		Example: `  darknet detect yolov4-tiny.cfg yolov4-tiny.weights dog.jpg
  darknet detect obj.cfg obj.weights obj.names photos/ --out found --save-labels
  darknet detect yolov4-tiny.cfg yolov4-tiny.weights camera:0 --view --out seen.mp4`,
		RunE: func(command *cobra.Command, args []string) (err error) {
			files, err := a.parseArguments(args, "CFG WEIGHTS [DATA] [NAMES] [INPUT]")
			if err != nil {
				return err
			}
			if exportPath != "" && hasEnding(d.out, ".json") {
				return usagef("--out %s and --results both name the file of results", d.out)
			}
			if err := d.open(files); err != nil {
				return err
			}
			defer closeInto(&err, d.model)
			picturePath, exportPath := d.outputPaths(exportPath)
			if err := spareInputs(exportPath, slices.Concat(args, d.paths, []string{d.labels})...); err != nil {
				return err
			}
			pictures, err := d.newPictureWriter(picturePath)
			if err != nil {
				return err
			}
			if saveLabels {
				d.exports = append(d.exports, &labelFiles{app: a, folder: outputFolder{path: pictures.folder.path}})
			}
			if exportPath != "" {
				var export *jsonArray
				if export, err = newJSONArray(exportPath, new(originalResults).objects); err != nil {
					return err
				}
				d.exports = append(d.exports, export)
				defer closeInto(&err, export)
			}
			return d.runOnInputs(command.Context(), d, pictures)
		},
	}
	flags := command.Flags()
	flags.Var(newShare(&d.settings.Threshold, 0), "thresh", "probability that a box must pass (default: 0.25, or 0.5 in pjreddie's dialect)")
	flags.Var(newShare(&d.settings.Overlap, 0.45), "nms", "the most that two boxes of one class may overlap")
	flags.Var(newShare(&d.settings.TreeThreshold, 0.5), "tree-thresh", "probability that a class of a tree must pass to be named, and not its parent")
	flags.BoolVar(&d.settings.Letterbox, "letterbox", false, "keep an image's proportions where the dialect would stretch it")
	flags.BoolVar(&d.boxes, "boxes", false, "print each box in pixels")
	flags.BoolVar(&saveLabels, "save-labels", false, "write a YOLO label file for each image: into the --out folder, else beside it")
	flags.StringVar(&exportPath, "results", "", "write all results into this JSON `file`, as AlexeyAB's Darknet does")
	d.addFlags(command)
	return command
}

type detector struct {
	inference
	settings darknet.DetectOptions
	boxes    bool
	exports  []export
}

// outputPaths sorts out --out, which names a JSON file in AlexeyAB's Darknet and a picture without
// its ending in pjreddie's.
func (d *detector) outputPaths(results string) (picturePath, resultsPath string) {
	switch picturePath = d.out; {
	case hasEnding(d.out, ".json"), d.original.namesOut && d.model.Network().Dialect == compute.AlexeyAB && !hasEnding(d.out, ".jpg", ".png"):
		picturePath, results = "", d.out
	case d.original.namesOut && !hasEnding(d.out, ".jpg", ".png"):
		picturePath += ".jpg"
	}
	if picturePath == "" && !d.json && !slices.Contains(d.isVideo, true) && (len(d.paths) == 1 || d.original.used) {
		picturePath = "predictions.jpg"
	}
	return picturePath, results
}

type detected struct {
	*detector
	frame      frame
	detections []darknet.Detection
}

func (d *detector) run(frames []frame) ([]result, error) {
	detections, err := d.model.DetectBatch(imagesOf(frames), d.settings)
	results := make([]result, len(detections))
	for i := range results {
		results[i] = detected{d, frames[i], detections[i]}
		for _, export := range d.exports {
			if err := export.add(frames[i], detections[i]); err != nil {
				return nil, err
			}
		}
	}
	return results, err
}

func (d detected) print(took time.Duration) error {
	if d.json {
		return d.printJSON(struct {
			origin
			Detections []darknet.Detection `json:"detections"`
		}{d.frame.origin(), d.detections})
	}
	detections := d.detections
	if d.original.used && d.model.Network().Dialect == compute.AlexeyAB {
		detections = slices.SortedStableFunc(slices.Values(detections), func(a, b darknet.Detection) int { return cmp.Compare(a.X-a.W/2, b.X-b.W/2) })
	}
	var lines strings.Builder
	lines.WriteString(d.heading(d.frame, took) + "\n")
	for _, found := range detections {
		fmt.Fprintf(&lines, "%s: %.0f%%", found.Label, 100*found.Probability)
		if d.boxes {
			left, top, width, height := d.frame.inPixels(found)
			fmt.Fprintf(&lines, "\t(left_x: %4.0f   top_y: %4.0f   width: %4.0f   height: %4.0f)", math.Round(left), math.Round(top), math.Round(width), math.Round(height))
		}
		lines.WriteByte('\n')
	}
	_, err := fmt.Fprint(d.stdout, lines.String())
	return err
}

func (d detected) annotated() *image.RGBA { return d.model.Annotate(d.frame.picture, d.detections) }

func (f frame) inPixels(d darknet.Detection) (left, top, width, height float64) {
	across, down := float64(f.picture.Width), float64(f.picture.Height)
	return float64(d.X-d.W/2) * across, float64(d.Y-d.H/2) * down, float64(d.W) * across, float64(d.H) * down
}
