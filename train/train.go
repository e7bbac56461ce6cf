// Package train is a training run: its set-up, steps, validation, checkpoints, log and workers.
// Programs call it as darknet.Train and darknet.FineTune. The arithmetic of one step is in package nn.
package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/darknet/darknet/cluster"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/curve"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/internal/checkpoint"
	"github.com/darknet/darknet/internal/engine"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/weights"
)

// Options describe a training run. All may be left out.
type Options struct {
	engine.Options
	// Weights is a file to start from: a whole network's, whose step counter goes on, or a backbone.
	Weights string
	// FineTune takes Weights as a pretrained model, which without a cfg may be a model's name. The run takes
	// its classes from Data, rebuilds the heads, chooses its own schedule, and ends with its best weights.
	FineTune bool
	// Epochs, if not 0, is how often the run goes through the training images, counted from step 0.
	// The schedule of the learning rate is stretched to fit.
	Epochs int
	// Freeze keeps so many of the first layers as they are.
	Freeze int
	// Clear sets the step counter to 0.
	Clear bool
	// Data is any path that [data.Open] takes. Empty means CIFAR-10, which is downloaded if need be.
	Data string
	// Source, such as one from [data.Arrays], takes the place of Data.
	Source compute.Source
	// Steps ends the run early, after so many. The learning rate still follows the cfg.
	Steps int
	// Seed decides the starting weights, sampling, augmentation and dropout.
	Seed uint64
	// Validate scores a classifier while it trains, and keeps the best weights. A detector always is.
	Validate bool
	// ValidateEpochs is the number of epochs between two scores, which are at least 100 steps apart: by default 4.
	ValidateEpochs int
	// ImageCache is the most bytes of decoded training images that are kept, on a GPU and then in memory.
	// 0 follows the machine, and a negative number keeps none. It changes no result.
	ImageCache int64
	// Worker, from [cluster.Join], makes this process one of several that share each batch. Only rank 0
	// writes files and calls the functions below. The caller leaves the group.
	Worker *cluster.Worker

	// Out is the folder for NAME.weights, .cfg, .names, .checkpoint, .log, .png and .yaml, where NAME is the cfg's.
	// An earlier run's files move to a folder within it. Empty means that nothing is written.
	Out string
	// OriginalNames names the weights as the dialect's Darknet does, and adds its chart.png.
	OriginalNames bool
	// Resume goes on from the checkpoint in Out, if there is one, exactly as an unbroken run would.
	Resume bool
	// CheckpointEvery is the time between checkpoints: by default a minute.
	CheckpointEvery time.Duration

	// SnapshotEvery, if not 0, also keeps the weights after each so many steps, as NAME_1000.weights.
	SnapshotEvery int

	// Downloading hears of the bytes of CIFAR-10 as they arrive.
	Downloading func(done, total int64)
	// Started is called before the first step.
	Started func(Start)
	// Progress is called for each step, in order, on a goroutine that the steps do not wait for.
	Progress func(Progress)
}

// Start describes a run that is about to take its first step.
type Start struct {
	Network  *nn.Network
	Device   compute.Info
	Data     string // the data set's name
	Examples int
	Decoder  string // of JPEG files, as picture.JPEGDecoder names it; "" for a set without any
	Workers  int    // that share each batch
	Seed     uint64
	// The run takes the steps after Step, up to LastStep. LastStep is 0 for a run without end.
	Step, LastStep int
	// Notes say where the weights come from, and where an earlier run's files went.
	Notes []string
}

// Progress is the outcome of one step.
type Progress struct {
	curve.Entry
	// Evaluation is set in a second call for a step after which the model was scored.
	Evaluation *engine.Evaluation
}

// Result is the outcome of a run.
type Result struct {
	Step int     // the last one taken
	Loss float64 // its running mean
	// Evaluation is the returned model's score on the test part. It is nil where there is none.
	Evaluation *engine.Evaluation
	// Best is the best score while training, whose weights were kept. Its Step is 0 if there is none.
	Best curve.Score
	// StepTime is the time spent on the steps, and DeviceBytes the memory that the model held.
	StepTime    time.Duration
	DeviceBytes int64
	// Weights, BestWeights, Log and Chart are the paths of the files that were written.
	// Weights holds the returned model: the last weights, or after fine-tuning the best.
	Weights, BestWeights, Log, Chart string
}

// training is a run.
type training struct {
	options Options
	files   runFiles
	start   Start
	run     checkpoint.Run
	// cfgPath is the cfg that was given, if any, and name the one that the run's files are called after.
	cfgPath, name string
	set           *data.Set
	base          *pretrained // while a fine-tuning run is set up
	bestValues    *weights.File

	model      *engine.Model
	parameters *nn.Model // the model's
	labels     []string
	trainer    *nn.Trainer
	tests      *testSet // nil without a test part
	log        *runLog
	saver      saver
	result     Result
	// agreeToStop, for several workers, ends the run's context on all if any was interrupted.
	agreeToStop func() error
}

// Run trains the network of a cfg, and returns it as a model for the caller to close.
//
// When the context ends, Run saves a checkpoint and returns the context's error with the result
// so far. With any error the model is nil.
func Run(ctx context.Context, cfgPath string, options Options) (*engine.Model, Result, error) {
	if devices := engine.ListedDevices(options.Device); len(devices) > 1 && options.Worker == nil {
		return trainOnEach(ctx, cfgPath, options, len(devices))
	}
	name, err := options.runName(cfgPath)
	if err != nil {
		return nil, Result{}, err
	}
	if options.Out != "" && options.leads() {
		release, err := claimFiles(options.Out, name)
		if err != nil {
			return nil, Result{}, err
		}
		defer release()
	}
	t := &training{options: options.forWorker(), cfgPath: cfgPath, name: name}
	err = t.setUp(ctx, cfgPath)
	if err == nil {
		err = t.train(t.stoppingTogether(ctx))
	}
	if err != nil && t.model != nil {
		return nil, t.result, errors.Join(err, t.model.Close())
	}
	return t.model, t.result, err
}

func (t *training) train(ctx context.Context) error {
	if t.options.Started != nil {
		t.options.Started(t.start)
	}
	began := time.Now()
	err := t.takeSteps(ctx)
	t.result.StepTime = time.Since(began)
	var chart func() error
	if !t.validates() {
		chart = t.drawChart() // it has no score on it, so it need not wait for one
	}
	if err == nil {
		err = t.saveCheckpoint(ctx.Err() == nil)
	}
	if err == nil && ctx.Err() == nil && t.tests != nil {
		t.result.Evaluation, err = t.evaluate(ctx)
	}
	if err == nil && ctx.Err() == nil && t.tests != nil && t.options.FineTune {
		err = t.returnToBest(ctx)
	}
	t.result.DeviceBytes = t.parameters.DeviceBytes()
	err = cmp.Or(err, t.trainer.DropCache()) // the model may live long after
	if chart == nil {
		chart = t.drawChart()
	}
	err = cmp.Or(err, t.saver.wait(), t.log.close(), chart(), ctx.Err())
	t.result.Step, t.result.Loss = t.log.last.Step, t.log.last.Average
	return cmp.Or(err, t.writeRecord(err)) // the first error, since a full disk gives several
}

// takeSteps returns without an error when the context ends.
func (t *training) takeSteps(ctx context.Context) error {
	every := cmp.Or(t.options.CheckpointEvery, time.Minute)
	due := time.Now().Add(every)
	for ctx.Err() == nil && !t.done() {
		// This comes first so that a run stopped just before a validation resumes with it.
		if t.validationDue() {
			if _, err := t.evaluate(ctx); err != nil && ctx.Err() == nil {
				return err
			}
			continue
		}
		reports, err := t.trainer.Step()
		t.log.add(reports)
		if errors.Is(err, data.ErrUnreadable) {
			return t.saveWithoutImages(err)
		}
		if err = cmp.Or(err, t.log.failure(), t.saver.failure()); err != nil {
			return err
		}
		if err := cmp.Or(t.agreeToStop(), t.saveSnapshot()); err != nil {
			return err
		}
		if t.files.folder != "" && time.Now().After(due) && !t.saver.busy() {
			if err := t.saveCheckpoint(false); err != nil {
				return err
			}
			due = time.Now().Add(every)
		}
	}
	return t.flush()
}

// saveWithoutImages keeps the steps of a run whose images have gone, and adds that to the cause.
func (t *training) saveWithoutImages(cause error) error {
	if err := cmp.Or(t.saveCheckpoint(false), t.saver.wait()); err != nil || t.files.folder == "" {
		return errors.Join(cause, err)
	}
	return fmt.Errorf("%w\n%s was saved after step %d: once the images are back, --resume goes on from there", cause, t.files.checkpoint, t.trainer.Steps())
}

func (t *training) done() bool {
	return t.start.LastStep > 0 && t.trainer.Steps() >= t.start.LastStep
}

// flush waits for the queued steps and hands them to the log.
func (t *training) flush() error {
	reports, err := t.trainer.Flush()
	t.log.add(reports)
	return err
}

// saveCheckpoint copies the run's state off the device, and writes it in the background.
func (t *training) saveCheckpoint(final bool) error {
	if err := t.flush(); err != nil {
		return err
	}
	state, err := t.trainer.State() // this also refuses weights that are not finite
	if err != nil || t.files.folder == "" {
		return err
	}
	values, err := t.model.Weights()
	if err != nil {
		return err
	}
	saved := &checkpoint.File{Run: t.run, State: state, Weights: values}
	if saved.Average, saved.LogBytes, err = t.log.sync(); err != nil {
		return err
	}
	paths := []string{t.files.latest}
	if final && t.files.final != t.files.latest {
		paths = append(paths, t.files.final)
	}
	t.result.Weights = paths[len(paths)-1]
	jobs := []func() error{func() error { return saved.Write(t.files.checkpoint) }}
	for _, path := range paths {
		jobs = append(jobs, func() error { return values.Save(path) })
	}
	return t.saver.start(jobs...)
}

func (t *training) lastStep() (int, error) {
	network, step := t.model.Network(), t.trainer.Steps()
	last := network.MaxBatches
	if t.options.Weights != "" && last > 0 && t.run.FirstStep >= last {
		return 0, fmt.Errorf("%s has already had %d steps, and %s ends at max_batches=%d: use --clear to count from 0 again, or raise max_batches",
			t.options.Weights, step, network.File.Name, last)
	}
	if steps := t.options.Steps; steps > 0 && (last == 0 || steps < last-t.run.FirstStep) {
		last = t.run.FirstStep + steps
	}
	return last, nil
}
