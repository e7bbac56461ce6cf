package darknet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"strings"
	"sync"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/checkpoint"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/weights"
)

// residentBudget is the most bytes of decoded pictures that stay on the device.
const residentBudget = 1 << 30

// setUp does all that comes before the first step. Until all else has succeeded it changes no file.
func (t *training) setUp(ctx context.Context, cfgPath string) error {
	o := &t.options
	saved, err := t.findCheckpoint(cfgPath)
	if err != nil {
		return err
	}
	if saved != nil {
		o.Set = o.withRecordedClasses(cfgPath, saved.Weights.Name)
	} else {
		o.Set = o.withRecordedClasses(cfgPath, o.Weights)
	}
	network, values, err := t.readNetwork(cfgPath, saved)
	if err != nil {
		return err
	}
	if o.leads() {
		t.files = newRunFiles(o.Out, network, o.OriginalNames)
	}

	// A GPU's driver starts while the pictures are decoded.
	var opening sync.WaitGroup
	var openErr error
	opening.Go(func() { openErr = t.openModel(network, values, saved != nil) })
	set, source, err := t.openData(ctx, network)
	opening.Wait()
	if err = cmp.Or(openErr, err, ctx.Err()); err != nil {
		return err
	}
	if budget := t.model.residentBudget(); o.Source == nil && int64(len(source.Layout().Resident)) > budget {
		if source, err = newSource(set, network, budget); err != nil {
			return err
		}
	}
	t.model.labels = fitLabels(set.Labels, classCount(network))
	t.model.trainedLabels = t.model.labels
	group, err := t.joinOthers(network, values, set, source)
	if err != nil {
		return err
	}
	if t.trainer, err = nn.NewTrainer(t.model.engine, source, nn.TrainerOptions{Seed: o.Seed, Group: group}); err != nil {
		return err
	}
	t.start.Network, t.start.Device, t.start.Data, t.start.Examples = network, t.model.info, set.Name, source.Layout().Examples
	if err := t.takeUp(saved); err != nil {
		return err
	}
	t.start.Seed, t.start.Step = t.trainer.Seed(), t.trainer.Steps()
	if t.start.LastStep, err = t.lastStep(); err != nil {
		return err
	}
	if err := t.prepareFiles(saved != nil); err != nil {
		return err
	}
	if set.Test != nil {
		t.tests = newTestSet(set, network.Input.C, o.Worker)
	}
	return nil
}

func (t *training) notef(format string, args ...any) {
	t.start.Notes = append(t.start.Notes, fmt.Sprintf(format, args...))
}

// findCheckpoint returns nil for a run that starts anew.
func (t *training) findCheckpoint(cfgPath string) (*checkpoint.File, error) {
	o := &t.options
	if !o.Resume {
		return nil, nil
	}
	if o.Out == "" {
		return nil, errors.New("a run can only resume from its output folder")
	}
	path := runStem(o.Out, cfgPath) + checkpointEnding
	saved, err := checkpoint.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		t.notef("there is no %s to resume from, so this is a new run", path)
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%w; to go on without the optimiser's state, train from the weights beside it, without --resume", err)
	}
	return saved, nil
}

func (t *training) readNetwork(cfgPath string, saved *checkpoint.File) (network *nn.Network, values *weights.File, err error) {
	o := t.options.Options
	file, err := o.readCfg(cfgPath)
	if err != nil {
		return nil, nil, err
	}
	if saved != nil {
		values, o.Dialect = saved.Weights, cmp.Or(o.Dialect, saved.Dialect)
	} else if values, err = o.readWeights(t.options.Weights, file); err != nil {
		return nil, nil, err
	}
	network, err = o.newNetwork(file, values, true)
	return network, values, err
}

func (t *training) openModel(network *nn.Network, values *weights.File, resumed bool) (err error) {
	o := t.options
	o.ExpectedImages = 0
	if t.model, err = o.openModel(network); err != nil {
		return err
	}
	engine := t.model.engine
	switch {
	case values == nil:
		return engine.Initialize(o.Seed)
	case resumed:
		return engine.Load(values)
	}
	loaded, err := engine.LoadBackbone(values, o.Seed)
	if o.Clear {
		engine.Seen = 0
	}
	if loaded < len(network.Layers) {
		t.notef("%s is a backbone: the layers from %d on start from random weights", o.Weights, loaded)
	}
	return err
}

func (t *training) openData(ctx context.Context, network *nn.Network) (*data.Set, compute.Source, error) {
	o := t.options
	if o.Source != nil {
		return &data.Set{Name: "the program's own data", Labels: o.Labels}, o.Source, nil
	}
	set, err := openSet(ctx, o.Data, network, o.Downloading, data.Options{Labels: o.Labels, Warn: o.Device.Warn})
	if err != nil {
		return nil, nil, err
	}
	source, err := newSource(set, network, residentBudget)
	return set, source, err
}

func newSource(set *data.Set, network *nn.Network, budget int64) (compute.Source, error) {
	augmentation, err := data.ReadAugmentation(network.File, network.Dialect)
	if err != nil {
		return nil, err
	}
	truth := network.Outputs()
	if head := network.LastHead(); head != nil {
		truth = head.MaxBoxes * compute.BoxValues
	}
	return set.Train.Source(data.SourceOptions{Augmentation: augmentation, Input: network.Input, TruthPerImage: truth, Budget: budget})
}

// residentBudget leaves most of a small device to the network.
func (m *Model) residentBudget() int64 {
	return min(cmp.Or(m.info.Memory/4, residentBudget), cmp.Or(m.info.MaxBuffer, residentBudget), residentBudget)
}

// takeUp gives the run its past: a checkpoint's, or none.
func (t *training) takeUp(saved *checkpoint.File) error {
	network := t.model.network
	settings := crc32.ChecksumIEEE([]byte(network.File.String()))
	examples, labels := t.start.Examples, crc32.ChecksumIEEE([]byte(strings.Join(t.model.labels, "\n")))
	if saved == nil {
		t.run = checkpoint.Run{Dialect: network.Dialect, Settings: settings, Examples: examples, Labels: labels, FirstStep: t.trainer.Steps()}
		return nil
	}
	// People add images and mend names, but both at once is another data set, as when --data is forgotten.
	switch {
	case saved.Examples != examples && saved.Labels != labels:
		return fmt.Errorf("the checkpoint was trained on %d images of other classes than those of %s: give the same data set, or train from the weights without --resume",
			saved.Examples, t.start.Data)
	case saved.Examples != examples:
		t.options.warn("%s has %d images, but the checkpoint was trained on %d", t.start.Data, examples, saved.Examples)
	case saved.Labels != labels:
		t.options.warn("the names or the order of the classes have changed since the checkpoint")
	}
	if err := t.trainer.Restore(saved.State); err != nil {
		return fmt.Errorf("%s: %w", t.files.checkpoint, err)
	}
	if saved.Settings != settings {
		t.options.warn("%s or its settings have changed since the checkpoint", network.File.Name)
	}
	t.notef("resuming from %s, after step %d", t.files.checkpoint, t.trainer.Steps())
	t.run = saved.Run
	t.run.Settings, t.run.Examples, t.run.Labels = settings, examples, labels
	for _, score := range t.run.Scores {
		t.keepIfBest(score)
	}
	return nil
}

func (t *training) prepareFiles(resumed bool) (err error) {
	if atomicfile.Same(t.options.Data, t.files.record) {
		return fmt.Errorf("the run's record would take the place of the data set's %s: give another --out", t.options.Data)
	}
	if t.files.folder != "" && !resumed {
		earlier, err := t.files.setAside(t.options.Weights)
		if err != nil {
			return err
		}
		if earlier != "" {
			t.notef("an earlier run's files have moved to %s", earlier)
		}
	}
	t.result.Log = t.files.log
	if t.log, err = openRunLog(t.files.log, t.start, t.run, t.options.Progress); err != nil {
		return err
	}
	if err = t.writeRecord(errRunning); err != nil {
		_ = t.log.close()
	}
	return err
}
