package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/results"
)

func newResultsCommand(a *app) *cobra.Command {
	d := &detector{inference: inference{app: a}, silent: true}
	var name string
	command := &cobra.Command{
		Use:   "results {MODEL | CFG WEIGHTS} DATA",
		Short: "Write a detector's results for VOC's or COCO's evaluation tools",
		Long: `Detect the objects in a .data file's valid list, which needs no labels, and write them into its
results folder: a text file for each class as Pascal VOC wants, or with eval=coco one JSON file.
For a COCO file it writes JSON with that file's own ids of images and categories.`,
		Example: "  darknet results yolov4.cfg yolov4.weights coco.data",
		RunE: func(command *cobra.Command, args []string) (err error) {
			files, err := a.parseArguments(args, "CFG WEIGHTS DATA")
			if err != nil {
				return err
			}
			if isYAML(files.data) {
				return usagef("results takes a .data file or a COCO file; for %s, detect --results writes the detections and eval scores them", files.data)
			}
			kind := a.dataKey(files.data, "eval")
			var set *data.Set
			if !hasEnding(files.data, ".json") {
				files.inputs, err = data.ReadDataImages(files.data)
			} else if set, err = data.Open(files.data, data.Options{Detector: true, Warn: a.warn}); err == nil {
				kind, files.inputs = "coco", set.Train.Paths()
			}
			if err != nil {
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
			export, err := openSubmission(kind, folder, name, d.model.Labels(), set)
			if err != nil {
				return err
			}
			defer closeInto(&err, export)
			d.exports = append(d.exports, export)
			a.notef("writing the results of %d images into %s", len(d.job.Inputs), folder)
			return d.runOnInputs(command.Context(), d.run)
		},
	}
	command.Flags().StringVar(&name, "out", "", "start of the files' `name`s (default: comp4_det_test_ or coco_results)")
	command.Flags().BoolVar(&d.settings.Letterbox, "letterbox", false, "keep an image's proportions where the dialect would stretch it")
	a.addModelFlags(command)
	return command
}

// openSubmission takes its ids from a COCO set, unless that is nil.
func openSubmission(kind, folder, name string, labels []string, set *data.Set) (results.Writer, error) {
	if err := atomicfile.PrepareFolder(folder); err != nil {
		return nil, err
	}
	switch strings.ToLower(kind) {
	case "coco":
		path := filepath.Join(folder, cmp.Or(name, "coco_results")+".json")
		if set == nil {
			return results.CreateCOCO(path, results.UsualCategories(len(labels)), nil)
		}
		return results.CreateCOCO(path, set.CategoryIDs(labels), set.COCO.Images)
	case "", "voc":
		return results.CreateVOC(filepath.Join(folder, cmp.Or(name, "comp4_det_test_")), labels)
	}
	return nil, fmt.Errorf("eval=%s is not supported: use voc or coco", kind)
}
