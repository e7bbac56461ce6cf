package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/report"
)

func newEvalCommand(a *app) *cobra.Command {
	var options darknet.EvalOptions
	var set, labels, reportFolder string
	command := &cobra.Command{
		Use:   "eval [MODEL | CFG WEIGHTS] [DATA]",
		Short: "Measure a classifier's accuracy or a detector's mAP",
		Long: `Measure a classifier's accuracy or a detector's mean average precision on the test part
of a data set: by default CIFAR-10. Without a model it measures the built-in model.`,
		Example: `  darknet eval --model backup/yolo-fastest_best.weights --data cells --report report
  darknet eval cfg/cifar.cfg backup/cifar.weights
  darknet eval yolov4-tiny.cfg yolov4-tiny_best.weights obj.data --iou 0.75`,
		RunE: func(command *cobra.Command, args []string) error {
			files, err := a.parseArguments(args, "[CFG] [WEIGHTS] [DATA] [NAMES]")
			if err != nil {
				return err
			}
			if options.Top < 0 || options.Points < 0 || options.Points > maxRecallPoints {
				return usagef("--top and --points cannot be negative, and --points is at most %d", maxRecallPoints)
			}
			if set, err = dataPath(files, set); err != nil {
				return err
			}
			options.Top = cmp.Or(options.Top, a.defaultTop(set))
			settings := a.options()
			if settings.Labels, err = a.readLabels(labels, files.names); err != nil {
				return err
			}
			model, err := a.loadModel(files, settings)
			if err != nil {
				return err
			}
			return errors.Join(a.eval(command.Context(), model, set, options, reportFolder), model.Close())
		},
	}
	flags := command.Flags()
	flags.StringVar(&set, "data", "", "the data set's `path`, as for train")
	flags.IntVar(&options.Top, "top", 0, "the k of top-k accuracy (default: the .data file's top, else 5)")
	flags.Var(newShare(&options.IoU, 0.5), "iou", "overlap that makes a detection right")
	flags.IntVar(&options.Points, "points", 0, "recall points: 11 for VOC 2007, 101 for COCO (default: the area under the curve)")
	flags.Var(newShare(&options.Detect.Threshold, 0.25), "thresh", "probability for precision and recall; it does not affect mAP")
	flags.BoolVar(&options.Detect.Letterbox, "letterbox", false, "keep the images' proportions where the dialect would stretch them")
	flags.StringVar(&reportFolder, "report", "", "write index.html into this `folder`: curves, the confusion matrix and the worst images")
	addLabelsFlag(command, &labels)
	a.addModelFlags(command)
	return command
}

const maxRecallPoints = 10001

func (a *app) eval(ctx context.Context, model *darknet.Model, set string, options darknet.EvalOptions, reportFolder string) error {
	page := report.New(model.Network().IsDetector(), options.Detect.Threshold, options.IoU)
	if reportFolder != "" {
		if err := atomicfile.PrepareFolder(reportFolder); err != nil {
			return err
		}
		options.Each = page.Add
	}
	meter := a.newMeter()
	options.Downloading = meter.download
	options.Progress = func(soFar darknet.Evaluation, total int) {
		meter.show(int64(soFar.Images), int64(total), func() string { return fmt.Sprintf("%d of %d images", soFar.Images, total) })
	}
	e, err := model.Evaluate(ctx, set, options)
	meter.clear()
	switch {
	case err != nil:
		return err
	case a.json:
		err = a.printJSON(evaluationFields(e))
	case a.original.Used && e.Report != nil:
		a.printOriginalMAP(e, options)
	case a.original.Used:
		a.printOriginalAccuracy(e)
	case e.Report != nil:
		err = a.printClasses(e, options.Detect.Threshold)
		a.printCOCO(e)
		fallthrough
	default:
		a.printf("%s\n", describeEvaluation(e))
	}
	if path := filepath.Join(reportFolder, "index.html"); err == nil && reportFolder != "" {
		name := cmp.Or(a.model.value, model.Network().File.Name)
		if err = atomicfile.Write(path, func(w io.Writer) error { return page.Write(w, name, e) }); err == nil {
			a.notef("wrote %s", path)
		}
	}
	return cmp.Or(err, skippedError(e.Skipped))
}

// skippedError makes a command that could not read some of its images exit with 1.
func skippedError(skipped int) error {
	if skipped == 0 {
		return nil
	}
	return fmt.Errorf("%s could not be read", counted(skipped, "image"))
}
