package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/internal/atomicfile"
)

func newResultsCommand(a *app) *cobra.Command {
	d := &detector{inference: inference{app: a}}
	var name string
	command := &cobra.Command{
		Use:   "results CFG WEIGHTS DATA",
		Short: "Write a detector's results for VOC's or COCO's evaluation tools",
		Long: `Detect the objects in a .data file's valid list, which needs no labels, and write them into its
results folder: a text file for each class as Pascal VOC wants, or with eval=coco one JSON file.`,
		Example: "  darknet results yolov4.cfg yolov4.weights coco.data",
		RunE: func(command *cobra.Command, args []string) (err error) {
			files, err := a.parseArguments(args, "CFG WEIGHTS DATA")
			if err != nil {
				return err
			}
			if isYAML(files.data) {
				return usagef("results takes a .data file; for %s, detect --results writes the detections and eval scores them", files.data)
			}
			if files.inputs, err = data.ReadDataImages(files.data); err != nil {
				return err
			}
			if err := d.open(files); err != nil {
				return err
			}
			defer closeInto(&err, d.model)
			d.settings.Threshold = 0.005
			if d.model.Network().Dialect == compute.AlexeyAB {
				d.settings.Threshold, d.settings.Overlap = 0.001, 0.6
			}
			folder := cmp.Or(a.dataKey(files.data, "results"), "results")
			export, err := openSubmission(a.dataKey(files.data, "eval"), folder, name, d.model.Labels())
			if err != nil {
				return err
			}
			defer closeInto(&err, export)
			d.exports = append(d.exports, export)
			a.notef("writing the results of %d images into %s", len(d.paths), folder)
			return d.runOnImages(command.Context(), silentDetector{d}, &pictureWriter{})
		},
	}
	command.Flags().StringVar(&name, "out", "", "start of the files' `name`s (default: comp4_det_test_ or coco_results)")
	command.Flags().BoolVar(&d.settings.Letterbox, "letterbox", false, "keep an image's proportions where the dialect would stretch it")
	a.addSetFlag(command)
	return command
}

// silentDetector only exports.
type silentDetector struct{ *detector }

func (s silentDetector) run(frames []frame) ([]result, error) {
	_, err := s.detector.run(frames)
	return nil, err
}

type submission interface {
	export
	io.Closer
}

func openSubmission(kind, folder, name string, labels []string) (submission, error) {
	if err := atomicfile.PrepareFolder(folder); err != nil {
		return nil, err
	}
	switch strings.ToLower(kind) {
	case "coco":
		return newJSONArray(filepath.Join(folder, cmp.Or(name, "coco_results")+".json"), cocoObjects)
	case "", "voc":
		return newVOCFiles(filepath.Join(folder, cmp.Or(name, "comp4_det_test_")), labels)
	}
	return nil, fmt.Errorf("eval=%s is not supported: use voc or coco", kind)
}

// corners returns a box's edges in pixels, clipped to the picture.
func (f frame) corners(d darknet.Detection) (left, top, right, bottom float64) {
	left, top, width, height := f.inPixels(d)
	return max(left, 0), max(top, 0), min(left+width, float64(f.picture.Width)), min(top+height, float64(f.picture.Height))
}

// unusedCOCOCategories are the numbers from 1 to 90 that none of COCO's 80 classes has.
var unusedCOCOCategories = []int{12, 26, 29, 30, 45, 66, 68, 69, 71, 83}

func cocoObjects(f frame, detections []darknet.Detection) []any {
	name := withoutEnding(filepath.Base(f.source))
	var id any = name
	if number, err := strconv.Atoi(name[strings.LastIndex(name, "_")+1:]); err == nil {
		id = number
	}
	objects := make([]any, len(detections))
	for i, d := range detections {
		category := d.Class + 1
		for _, unused := range unusedCOCOCategories {
			if category >= unused {
				category++
			}
		}
		left, top, right, bottom := f.corners(d)
		box := []float32{float32(left), float32(top), float32(right - left), float32(bottom - top)}
		objects[i] = map[string]any{"image_id": id, "category_id": category, "bbox": box, "score": d.Probability}
	}
	return objects
}

// vocFiles has a file for each class, in which pixels count from 1.
type vocFiles struct {
	files   []*os.File
	writers []*bufio.Writer
}

func newVOCFiles(prefix string, labels []string) (*vocFiles, error) {
	v := &vocFiles{}
	for _, label := range labels {
		file, err := os.Create(prefix + strings.NewReplacer("/", "_", `\`, "_").Replace(label) + ".txt")
		if err != nil {
			return nil, errors.Join(err, v.Close())
		}
		v.files, v.writers = append(v.files, file), append(v.writers, bufio.NewWriter(file))
	}
	return v, nil
}

func (v *vocFiles) add(f frame, detections []darknet.Detection) error {
	name, width, height := withoutEnding(filepath.Base(f.source)), float64(f.picture.Width), float64(f.picture.Height)
	for _, d := range detections {
		if d.Class < len(v.writers) {
			left, top, right, bottom := f.corners(d)
			// A failed write stays in the writer, and Close reports it.
			fmt.Fprintf(v.writers[d.Class], "%s %f %f %f %f %f\n", name, d.Probability, left+1, top+1, min(right+1, width), min(bottom+1, height))
		}
	}
	return nil
}

func (v *vocFiles) Close() (err error) {
	for i, file := range v.files {
		err = cmp.Or(err, v.writers[i].Flush(), file.Close())
	}
	return err
}
