package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/internal/checkpoint"
	"github.com/darknet/darknet/internal/engine"
	"github.com/darknet/darknet/internal/outfile"
	"github.com/darknet/darknet/internal/runrecord"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/weights"
)

// pretrained is the model that a run fine-tunes.
type pretrained struct {
	network *nn.Network
	values  *weights.File
	labels  []string
}

// runName returns the name of the cfg that a run's files are called after.
func (o Options) runName(cfgPath string) (string, error) {
	switch {
	case o.Epochs < 0 || o.Freeze < 0:
		return "", errors.New("the numbers of epochs and of frozen layers cannot be negative")
	case !o.FineTune:
		return cfgPath, nil
	case o.Weights == "":
		return "", errors.New("fine-tuning needs a model to start from")
	case strings.EqualFold(filepath.Ext(o.Weights), ".onnx"):
		return "", fmt.Errorf("%s: an ONNX model can be run but not trained: fine-tune a .weights file, or a model such as yolo-fastest or resnet18", o.Weights)
	case o.Data == "" || o.Source != nil:
		return "", errors.New("fine-tuning takes its classes from a data set: give --data")
	}
	stems := runrecord.Stems(filepath.Base(cmp.Or(cfgPath, o.Weights)))
	return stems[len(stems)-1] + runrecord.CfgEnding, nil
}

// planFineTuning opens the data set, and returns the cfg of the run, made to fit it.
func (t *training) planFineTuning(ctx context.Context, cfgPath string, saved *checkpoint.File) (*cfg.File, error) {
	o := &t.options
	onGPU := make(chan bool, 1)
	go func() { onGPU <- engine.TrainsOnGPU(o.Device) }()
	if saved != nil {
		return t.replan(saved)
	}
	if err := t.readPretrained(ctx, cfgPath); err != nil {
		return nil, err
	}
	if err := t.openOwnClasses(t.base.network.IsDetector()); err != nil {
		return nil, err
	}
	file, err := rebuild(t.base.network, t.name, len(t.set.Labels))
	if err == nil {
		err = engine.ApplySettings(file, o.Set)
	}
	if err != nil {
		return nil, err
	}
	recipe := recipe{file: file, base: t.base, images: t.set.Train, epochs: o.Epochs, onGPU: <-onGPU}
	recipe.sizeIsSet = slices.ContainsFunc(o.Set, func(setting string) bool {
		key, _, _ := strings.Cut(strings.ToLower(setting), "=")
		return slices.Contains([]string{"width", "height"}, strings.TrimSpace(key))
	})
	t.start.Notes = append(t.start.Notes, recipe.write()...)
	return file, nil
}

// replan returns the cfg that an interrupted run chose, since another device would choose otherwise.
func (t *training) replan(saved *checkpoint.File) (*cfg.File, error) {
	stem := runStem(t.options.Out, t.name)
	file, err := cfg.Parse(t.name, strings.NewReader(runrecord.Of(stem+".weights").Settings))
	if err != nil {
		return nil, fmt.Errorf("%s is missing or damaged, so the run cannot resume: %w", stem+runrecord.Ending, err)
	}
	network, err := nn.NewNetwork(file, nn.Options{Dialect: saved.Dialect})
	if err == nil {
		err = t.openOwnClasses(network.IsDetector())
	}
	if err != nil {
		return nil, err
	}
	if classes := len(engine.ClassNames(network, nil)); classes != len(t.set.Labels) {
		return nil, fmt.Errorf("the checkpoint has %d classes, and %s has %d: give the same data set, or leave out --resume", classes, t.set.Name, len(t.set.Labels))
	}
	if err := engine.ApplySettings(file, t.options.Set); err != nil {
		return nil, err
	}
	return file, applyEpochs(file, t.options.Epochs, t.set.Train.Len())
}

func (t *training) readPretrained(ctx context.Context, cfgPath string) error {
	o := t.options.Options
	o.Set = nil // the weights fit the cfg as it is
	path := t.options.Weights
	if cfgPath == "" && outfile.Exists(path) {
		path = originalOf(path, t.name)
	}
	parts, err := engine.ReadParts(ctx, cfgPath, path, o)
	if err != nil {
		return err
	}
	network, err := engine.NewNetwork(parts.Cfg, parts.Weights, false, o)
	if err != nil {
		return err
	}
	t.base = &pretrained{network, parts.Weights, engine.ClassNames(network, parts.Labels)}
	_, err = network.Reach(parts.Weights)
	return err
}

// openOwnClasses opens the data set with no regard to a network's classes, and sees that it has two parts.
func (t *training) openOwnClasses(detector bool) (err error) {
	o := t.options
	if t.set, err = data.Open(o.Data, data.Options{Detector: detector, Labels: o.Labels, Warn: o.Device.Warn}); err != nil {
		if errors.Is(err, fs.ErrNotExist) {
			return err
		}
		need := map[bool]string{true: "a detector, and needs labelled boxes", false: "a classifier, and needs a class for each image"}[detector]
		return fmt.Errorf("%w\n%s is %s", err, o.Weights, need)
	}
	switch classes := len(t.set.Labels); {
	case t.set.Train == nil:
		return fmt.Errorf("%s has no images to train on", t.set.Name)
	case classes == 0, classes == 1 && !detector:
		return fmt.Errorf("%s has too few classes to tell apart (%d): a classifier needs a folder of images for each, and a detector label files", t.set.Name, classes)
	}
	if t.set.Test == nil {
		if t.set.HoldOut(); t.set.Test != nil {
			t.notef("%s has no validation part, so %d of its images are held out", t.set.Name, t.set.Test.Len())
		}
	}
	const shown = 8
	names := t.set.Labels
	if len(names) > shown {
		names = append(slices.Clone(names[:shown]), "...")
	}
	t.notef("classes (%d): %s", len(t.set.Labels), strings.Join(names, ", "))
	return nil
}

// ownKeys are those of [net] that describe a network. All the others describe how it was once trained.
var ownKeys = []string{"width", "height", "channels", "letter_box", "centre_crop"}

// staleKeys are those of a layer that describe its earlier classes or training.
var staleKeys = []string{
	"counters_per_class", "map", "tree", "random", "learning_rate", "stopbackward", "onlyforward", "train_only_bn",
	"dont_update", "burnin_update", "update_until", "dontload", "dontloadscales",
}

// rebuild returns a network's cfg for other classes, with no word of training in it.
func rebuild(network *nn.Network, name string, classes int) (*cfg.File, error) {
	var text strings.Builder
	sections := 0
	for line := range strings.Lines(network.File.String()) {
		key, _, isKey := strings.Cut(line, "=")
		if !isKey && strings.HasPrefix(line, "[") {
			sections++
		}
		if !isKey || sections == 1 && slices.Contains(ownKeys, key) || sections > 1 && !slices.Contains(staleKeys, key) {
			text.WriteString(line)
		}
	}
	file, err := cfg.Parse(name, strings.NewReader(text.String()))
	if err != nil {
		return nil, err
	}
	file.Net.Set("dialect", string(network.Dialect))
	if network.IsDetector() {
		return file, engine.ApplySettings(file, []string{fmt.Sprint("classes=", classes)})
	}
	last := classLayers(network)
	if len(last) == 0 {
		return nil, fmt.Errorf("%s does not end in a [connected] or [convolutional] layer with one output for each class, so its classes cannot be changed", network.File.Name)
	}
	key := map[string]string{"connected": "output", "convolutional": "filters"}[network.Layers[last[0]].Type]
	file.Layers[last[0]].Set(key, fmt.Sprint(classes))
	return file, nil
}

// classLayers returns the layers whose size follows the number of classes.
func classLayers(network *nn.Network) (found []int) {
	for i, layer := range network.Layers {
		if layer.Head {
			found = append(found, i-1)
		}
	}
	if found != nil {
		return found
	}
	for i, layer := range slices.Backward(network.Layers) {
		if layer.Type == "connected" || layer.Type == "convolutional" {
			if layer.Output.C != network.Outputs() {
				return nil
			}
			return []int{i}
		}
	}
	return nil
}
