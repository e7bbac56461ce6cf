package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/engine"
	"github.com/darknet/darknet/internal/outfile"
	"github.com/darknet/darknet/internal/quantize"
	"github.com/darknet/darknet/internal/quantized"
)

const mostCalibrationImages = 4096

type quantizing struct {
	*app
	set, out  string
	names     []string // nil unless the user gave them
	images    int
	mostError float32
}

func newQuantizeCommand(a *app) *cobra.Command {
	q := &quantizing{app: a, mostError: 0.05}
	var labels string
	command := &cobra.Command{
		Use:   "quantize [MODEL | CFG WEIGHTS] --data PATH --out FILE",
		Short: "Calibrate a model to run in 8 bits on the CPU",
		Long: `Calibrate a model on some images, and write one file that --model takes and the CPU runs in 8 bits.
The layers that would change the answers most stay in float32. For a labelled data set it reports the accuracy lost.`,
		Example: `  darknet quantize --model resnet50 --data photos --out resnet50.int8
  darknet quantize yolov4-tiny.cfg yolov4-tiny.weights obj.data --out tiny.int8`,
		RunE: func(command *cobra.Command, args []string) error {
			files, err := a.parseArguments(args, "[CFG] [WEIGHTS] [DATA] [NAMES]")
			if err == nil {
				q.set, err = dataPath(files, q.set)
			}
			if err = cmp.Or(err, q.checkFlags(args, files)); err != nil {
				return err
			}
			options := engine.Calibrating(a.options())
			if q.names, err = a.readLabels(labels, files.names, files.data); err != nil {
				return err
			}
			options.Labels = q.names
			model, err := a.loadModel(files, options)
			if err != nil {
				return err
			}
			return errors.Join(q.run(command.Context(), model), model.Close())
		},
	}
	flags := command.Flags()
	flags.StringVar(&q.set, "data", "", "the `path` of a data set, as for train, or of a folder or list of images like those that the model will see")
	flags.StringVar(&q.out, "out", "", "the `file` to write, such as model.int8")
	flags.IntVar(&q.images, "images", 128, "the most images to calibrate on")
	flags.Var(newShare(&q.mostError, q.mostError), "max-error", "how far the answers may move before layers are kept in float32")
	addLabelsFlag(command, &labels)
	a.addModelFlags(command)
	return command
}

func (q *quantizing) checkFlags(args []string, files arguments) error {
	switch {
	case q.set == "" || q.out == "":
		return usagef("give the images with --data, and the file to write with --out")
	case q.images < 1 || q.images > mostCalibrationImages:
		return usagef("--images must be from 1 to %d", mostCalibrationImages)
	case outfile.Exists(q.out) && !quantized.Is(nil, q.out):
		return fmt.Errorf("%s exists and is no quantized model: give --out another name", q.out)
	}
	return cmp.Or(outfile.Spare(q.out, append(args, files.weights)...), atomicfile.PrepareFolder(filepath.Dir(q.out)))
}

// read returns the images to calibrate on, and whether the set has labels to score by.
func (q *quantizing) read(ctx context.Context, model *darknet.Model) (images []image.Image, labelled bool, err error) {
	network := model.Network()
	set, notASet := engine.OpenSet(ctx, q.set, network, nil, data.Options{Labels: q.names, Warn: q.warn})
	if notASet == nil {
		images, err = quantize.FromSplit(ctx, cmp.Or(set.Train, set.Test), q.images, network.Input, q.warn)
		return images, true, err
	}
	paths, err := data.Expand([]string{q.set})
	if info, _ := os.Stat(q.set); err != nil || info == nil || !info.IsDir() && !hasEnding(q.set, ".txt", ".list") {
		return nil, false, notASet
	}
	cause, _, _ := strings.Cut(notASet.Error(), "\n")
	q.notef("no accuracy will be reported: %s", strings.TrimSuffix(cause, ":"))
	images, err = quantize.FromFiles(ctx, paths, q.images, network.Input, q.warn)
	return images, false, err
}

func (q *quantizing) run(ctx context.Context, model *darknet.Model) error {
	if err := model.Network().Unusable(); err != nil {
		return err
	}
	images, labelled, err := q.read(ctx, model)
	if err != nil {
		return err
	}
	meter := q.newMeter()
	defer meter.clear()
	progress := func(stage string, done, total int) {
		meter.show(int64(done), int64(total), func() string { return fmt.Sprintf("%s: %d of %d", stage, done, total) })
	}
	r, err := quantize.Calibrate(ctx, model, images, float64(q.mostError), progress)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(q.out, r.File.Write); err != nil {
		return err
	}
	meter.clear()
	fields := map[string]any{"out": q.out, "images": len(images), "int8_convolutions": r.Narrow, "int8_share": r.Share, "sensitive_layers": r.Sensitive, "error": r.Error}
	if !q.json {
		q.printf("wrote %s: %d of %s in 8 bits, with %.0f%% of the work; the answers for %s moved by %.1f%%\n",
			q.out, r.Narrow, counted(len(r.File.Convolutions), "convolution"), 100*r.Share, counted(len(images), "image"), 100*r.Error)
		if r.Sensitive != nil {
			q.printf("sensitive layers, kept in float32: %v\n", r.Sensitive)
		}
	}
	if labelled {
		wide, narrow, err := quantize.Score(ctx, model, q.set, progress)
		if meter.clear(); err != nil {
			return err
		}
		fields["metric"], fields["fp32"], fields["int8"] = wide.Metric(), wide.Score(), narrow.Score()
		if !q.json {
			q.printf("%s on %s: %.2f%% in float32, %.2f%% in 8 bits\n", wide.Metric(), counted(wide.Images, "image"), 100*wide.Score(), 100*narrow.Score())
		}
	}
	if q.json {
		return q.printJSON(fields)
	}
	return nil
}
