package engine

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/quantized"
	"github.com/darknet/darknet/internal/runrecord"
	"github.com/darknet/darknet/layers"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/weights"
)

// Options say how to read a network and where to run it. The zero value suits most programs.
type Options struct {
	Device DeviceOptions
	// FS holds the cfg and the weights, for a program that embeds them. Nil means the disk.
	FS fs.FS
	// Labels name the classes. The default is those of the training run whose record lies beside
	// the weights, else COCO's, VOC's or CIFAR's where the network suggests them, else numbers.
	Labels []string
	// Dialect overrides what the cfg and the weights suggest.
	Dialect compute.Dialect
	// PreferAlexeyAB chooses that dialect unless Dialect or the cfg names one.
	PreferAlexeyAB bool
	// Set overrides keys of the cfg's [net] section, each as "key=value".
	// "classes=N" changes a detector's heads, and the filters before them. Weights that were trained
	// so need it again only if the run's record is no longer beside them.
	// An ONNX model has the keys of [onnx.File.Network], which say how its input is scaled.
	Set []string
	// ExpectedImages, if not 0, is about how many images the model will see. Where the host would be
	// done with them before a GPU has started, the device "auto" is the host.
	ExpectedImages int
	// Pulling, if set, hears of the bytes of a named model as they arrive.
	Pulling func(done, total int64)

	opening     func(*nn.Network)
	quantized   *quantized.File // that FS comes from
	calibrating bool
}

// WhileOpening returns options that hand the network to a function before its device is opened, which on a
// GPU takes long enough to decode the first images meanwhile.
func WhileOpening(o Options, opening func(*nn.Network)) Options {
	o.opening = opening
	return o
}

func (o Options) warn(format string, args ...any) { o.Device.warn(format, args...) }

// ReadNetwork reads a cfg, and weights unless their path is empty, without opening a device.
// Where no such file exists, "cfg/NAME.cfg" names a bundled network.
func ReadNetwork(cfgPath, weightsPath string, options Options) (*nn.Network, *weights.File, error) {
	options, cfgPath, weightsPath, err := options.unpacked(cfgPath, weightsPath)
	if err != nil {
		return nil, nil, err
	}
	return options.readNetwork(cfgPath, weightsPath, false)
}

func (o Options) readNetwork(cfgPath, weightsPath string, training bool) (*nn.Network, *weights.File, error) {
	network, values, _, err := o.read(context.Background(), cfgPath, weightsPath, training)
	return network, values, err
}

// read is the one way from what users name to a network, its weights and the names it was trained with.
func (o Options) read(ctx context.Context, cfgPath, weightsPath string, training bool) (*nn.Network, *weights.File, []string, error) {
	path, err := o.onnxPath(ctx, cfgPath, weightsPath)
	if err != nil {
		return nil, nil, nil, err
	}
	if path != "" && !training {
		file, network, err := o.readONNX(path)
		if err != nil {
			return nil, nil, nil, err
		}
		return network, nil, file.Labels(), nil
	}
	parts, err := ReadParts(ctx, cfgPath, weightsPath, o)
	if err != nil {
		return nil, nil, nil, err
	}
	network, err := NewNetwork(parts.Cfg, parts.Weights, training, o)
	return network, parts.Weights, parts.Labels, err
}

// RecordOf returns the record of the run that wrote a .weights file. It is empty if there is none.
func RecordOf(weightsPath string, o Options) runrecord.Record {
	if o.FS != nil {
		return runrecord.Record{}
	}
	return runrecord.Of(weightsPath)
}

// ReadCfg reads a cfg and applies the options' settings.
func ReadCfg(path string, o Options) (*cfg.File, error) {
	file, err := readFrom(o.FS, path, cfg.Load, cfg.Parse)
	if err != nil {
		return nil, err
	}
	return file, ApplySettings(file, o.Set)
}

// ApplySettings changes a cfg as Options.Set describes.
func ApplySettings(file *cfg.File, settings []string) error {
	for _, setting := range settings {
		key, value, ok := strings.Cut(setting, "=")
		if key = strings.ToLower(strings.TrimSpace(key)); !ok || key == "" {
			return fmt.Errorf("the setting %q is not key=value", setting)
		}
		if value = strings.TrimSpace(value); key != "classes" {
			file.Net.Set(key, value)
		} else if classes, err := strconv.Atoi(value); err != nil {
			return fmt.Errorf("the setting %q needs a whole number", setting)
		} else if err := layers.SetClasses(file, classes); err != nil {
			return err
		}
	}
	return nil
}

// ReadWeights reads the weights for a cfg. It returns nil for an empty path.
func ReadWeights(path string, file *cfg.File, o Options) (*weights.File, error) {
	if path == "" {
		return nil, nil
	}
	// A large file that cannot be this network's, such as a video, is refused before it fills the memory.
	const large = 256 << 20
	if info, err := os.Stat(path); err == nil && o.FS == nil && info.Size() > large {
		network, err := nn.NewNetwork(file, nn.Options{})
		if err != nil {
			return nil, err
		}
		if need := network.WeightsBytes(); info.Size() > need+large {
			return nil, fmt.Errorf("%s has %d bytes, but %s needs %d: it is far too long", path, info.Size(), file.Name, need)
		}
	}
	return readFrom(o.FS, path, weights.Load, weights.Read)
}

func readFrom[T any](fsys fs.FS, path string, load func(string) (*T, error), read func(string, io.Reader) (*T, error)) (*T, error) {
	if fsys == nil {
		return load(path)
	}
	file, err := fsys.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return read(path, file)
}

// NewNetwork builds the network of a cfg, and reports its warnings.
func NewNetwork(file *cfg.File, values *weights.File, training bool, o Options) (*nn.Network, error) {
	dialect, err := compute.ParseDialect(string(o.Dialect))
	if err != nil {
		return nil, err
	}
	network, err := nn.NewNetwork(file, nn.Options{Dialect: dialect, Weights: values, PreferAlexeyAB: o.PreferAlexeyAB, Training: training})
	if err != nil {
		return nil, err
	}
	for _, warning := range network.Warnings() {
		o.warn("%s", warning)
	}
	return network, nil
}
