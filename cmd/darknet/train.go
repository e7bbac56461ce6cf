package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/cluster"
	"github.com/darknet/darknet/curve"
)

const maxValidateEpochs = 1 << 20

func newTrainCommand(a *app) *cobra.Command {
	var options darknet.TrainOptions
	var labels string
	var view viewFlag
	command := &cobra.Command{
		Use:   "train {MODEL | CFG [WEIGHTS]} [DATA]",
		Short: "Train a classifier or a detector",
		Long: `Train a classifier or a detector.

With MODEL it fine-tunes a pretrained one: it takes the classes from the data, chooses
the schedule, holds out a validation part if there is none, and keeps the best weights.

With CFG it trains as the cfg says, from random weights or from WEIGHTS. Without a data set
that is on CIFAR-10, which it finds in data/cifar, $DARKNET_DATA or the user's cache, or downloads.

It writes NAME.weights, .cfg, .names, .checkpoint, .log, .png and .yaml.
Ctrl-C saves a checkpoint, and --resume goes on from it.`,
		Example: `  darknet train --model yolo-fastest --data cells
  darknet train --model resnet18 --data flowers --epochs 20
  darknet train cfg/cifar.cfg
  darknet train cfg/cifar-small.cfg --data synthetic --steps 200
  darknet train yolov4-tiny.cfg yolov4-tiny.conv.29 obj.data --out runs
  darknet train cfg/cifar.cfg --device opencl:0,1
  mpirun -n 4 darknet train cfg/cifar.cfg`,
		RunE: func(command *cobra.Command, args []string) error {
			files, err := a.parseArguments(args, "CFG [WEIGHTS] [DATA] [NAMES]")
			if err != nil {
				return err
			}
			if options.Steps < 1 && command.Flags().Changed("steps") || options.CheckpointEvery <= 0 {
				return usagef("--steps and --checkpoint-every must be more than 0")
			}
			if options.Epochs < 1 && command.Flags().Changed("epochs") || options.Freeze < 0 {
				return usagef("--epochs must be more than 0, and --freeze cannot be negative")
			}
			if options.SnapshotEvery < 0 || options.ValidateEpochs < 0 || options.ValidateEpochs > maxValidateEpochs {
				return usagef("--snapshot-every and --validate-epochs cannot be negative, and --validate-epochs is at most %d", maxValidateEpochs)
			}
			if a.original.Used && !command.Flags().Changed("snapshot-every") {
				options.SnapshotEvery = 1000
			}
			if options.Data, err = dataPath(files, options.Data); err != nil {
				return err
			}
			options.Options, options.Weights, options.OriginalNames = a.options(), files.weights, a.original.Used
			if options.FineTune = files.cfg == "" || files.weights != "" && files.weights == a.model.value; options.FineTune && options.Data == "" {
				return usagef("fine-tuning takes its classes from a data set: give --data")
			}
			if options.Labels, err = a.readLabels(labels, files.names); err != nil {
				return err
			}
			options.Out = cmp.Or(options.Out, a.dataKey(options.Data, "backup"), "backup")
			if cluster.Launched() {
				return a.trainAsRank(command.Context(), files.cfg, options, view)
			}
			return a.train(command.Context(), files.cfg, options, view)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Data, "data", "", "the data set's `path`: a .data file, a data.yaml, a COCO file, a folder, CIFAR-10's archive, or synthetic")
	flags.IntVar(&options.Epochs, "epochs", 0, "go through the training images so many times, with the rate's schedule stretched to fit")
	flags.IntVar(&options.Freeze, "freeze", 0, "keep the first `N` layers as they are")
	flags.IntVar(&options.Steps, "steps", 0, "stop after so many steps; the rate still follows the cfg")
	flags.Uint64Var(&options.Seed, "seed", 1, "decides the starting weights, sampling, augmentation and dropout")
	flags.StringVar(&options.Out, "out", "", "`folder` for the results (default: the .data file's backup, else backup)")
	flags.BoolVar(&options.Resume, "resume", false, "go on from the checkpoint in that folder")
	flags.BoolVar(&options.Clear, "clear", false, "count the steps of WEIGHTS from 0 again")
	flags.BoolVar(&options.Validate, "validate", false, "score a classifier while it trains and keep the best weights, as for a detector")
	flags.DurationVar(&options.CheckpointEvery, "checkpoint-every", time.Minute, "time between checkpoints")
	flags.Var((*imageCacheFlag)(&options.ImageCache), "image-cache", "most memory for decoded images, on the GPU and then the host: auto, 0, or such as 8GB")
	flags.IntVar(&options.SnapshotEvery, "snapshot-every", 0, "also keep the weights after each so many `steps`, as NAME_1000.weights (the original's commands: 1000)")
	flags.IntVar(&options.ValidateEpochs, "validate-epochs", 0, "`epochs` between two scores (default 4)")
	view.addTo(command, "the loss curve")
	addLabelsFlag(command, &labels)
	a.addModelFlags(command)
	return command
}

func (a *app) train(ctx context.Context, cfgPath string, options darknet.TrainOptions, view viewFlag) (err error) {
	began := time.Now()
	printer := &trainPrinter{app: a, meter: a.newMeter(), fineTunes: options.FineTune}
	options.Downloading, options.Started, options.Progress = printer.meter.download, printer.started, printer.progress
	if page, failure := a.servePage(view); failure != nil {
		return failure
	} else if page != nil {
		defer closeInto(&err, page)
		viewTraining(page, &options)
	}
	model, result, err := darknet.Train(ctx, cfgPath, options)
	printer.meter.clear()
	if options.Worker != nil && result.StepTime > 0 && errors.Is(err, context.Canceled) {
		err = stoppedTogether{err}
	}
	if errors.Is(err, context.Canceled) && result.Weights != "" {
		a.notef("saved %s after step %d: the same command with --resume goes on from there", result.Weights, result.Step)
	}
	if err != nil {
		return err
	}
	defer closeInto(&err, model)
	if options.Worker != nil && options.Worker.Rank() > 0 {
		return nil
	}
	return printer.finished(result, time.Since(began))
}

type trainPrinter struct {
	*app
	meter     *meter
	start     darknet.TrainStart
	line      []byte
	fineTunes bool
}

func (p *trainPrinter) started(start darknet.TrainStart) {
	p.start = start
	p.noteSetup(start.Device, start.Device.Training, start.Network, start.Decoder)
	for _, note := range start.Notes {
		p.note(note)
	}
	steps := fmt.Sprintf("steps %d to %d", start.Step+1, start.LastStep)
	if start.LastStep == 0 {
		steps = "until Ctrl-C, as there is no max_batches"
	} else if start.Step >= start.LastStep {
		steps = "no steps left"
	}
	if start.Workers > 1 {
		steps += fmt.Sprintf(", on %d workers", start.Workers)
	}
	p.notef("training %s on %s: %d images, batch %d, seed %d, %s",
		start.Network.File.Name, start.Data, start.Examples, start.Network.Batch, start.Seed, steps)
}

func (p *trainPrinter) progress(step darknet.Progress) {
	network, asOriginal := p.start.Network, p.original.Used && !p.json
	switch e := step.Evaluation; {
	case e != nil && asOriginal && e.Report != nil:
		p.printOriginalMAP(*e, darknet.EvalOptions{})
	case e != nil && asOriginal:
		p.printOriginalAccuracy(*e)
	case e != nil:
		p.notef("step %d: %s %.2f%%", step.Step, e.Metric(), 100*e.Score())
	case asOriginal:
		p.line = curve.Style{Dialect: network.Dialect, Detector: network.IsDetector()}.Append(p.line[:0], step.Entry)
		p.printf("%s", p.line)
	default:
		p.meter.show(int64(step.Step), int64(p.start.LastStep), func() string {
			left := time.Duration(step.HoursLeft * float64(time.Hour)).Round(time.Second)
			return fmt.Sprintf("step %d, loss %.4f, %.0f images/s, %v left", step.Step, step.Average, float64(network.Batch)/step.Seconds, left)
		})
	}
}

func (p *trainPrinter) finished(result darknet.TrainResult, took time.Duration) error {
	steps := result.Step - p.start.Step
	stepTime := result.StepTime / time.Duration(max(steps, 1))
	if p.json {
		fields := map[string]any{}
		if result.Evaluation != nil {
			fields = evaluationFields(*result.Evaluation)
		}
		maps.Copy(fields, map[string]any{
			"data": p.start.Data, "device": p.start.Device.Name, "step": result.Step, "loss": result.Loss, "seconds": took.Seconds(),
			"step_ms": milliseconds(stepTime), "device_bytes": result.DeviceBytes, "weights": result.Weights, "log": result.Log, "chart": result.Chart,
		})
		if result.BestWeights != "" {
			fields["best_weights"], fields["best_step"], fields["best_score"] = result.BestWeights, result.Best.Step, result.Best.Value
		}
		return p.printJSON(fields)
	}
	if result.Evaluation != nil {
		p.printf("%s\n", describeEvaluation(*result.Evaluation))
	} else {
		p.note("the data set has no test part, so there is no accuracy to give")
	}
	if result.BestWeights != "" {
		p.printf("best %.2f%% after step %d, kept as %s\n", 100*result.Best.Value, result.Best.Step, result.BestWeights)
	}
	p.printf("%s of %.2f ms, loss %.4f; %.2f s in all; %s of device memory\n",
		counted(steps, "step"), milliseconds(stepTime), result.Loss, took.Seconds(), formatBytes(result.DeviceBytes))
	p.printf("wrote %s\n", strings.TrimSuffix(strings.Join([]string{result.Weights, result.Log, result.Chart}, ", "), ", "))
	if p.fineTunes {
		verb := map[bool]string{true: "detect", false: "classify"}[p.start.Network.IsDetector()]
		p.printf("use it with: darknet %s --model %s PHOTO\n", verb, result.Weights)
	}
	return nil
}
