package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/internal/catalogue"
	"github.com/darknet/darknet/internal/quantized"
	"github.com/darknet/darknet/internal/runrecord"
)

// ErrNoCfg is in the error for weights that were given alone and have no cfg beside them.
var ErrNoCfg = errors.New("there is no cfg beside it")

// IsModelName reports whether a model is given by a name, and not by a file.
func IsModelName(model string) bool {
	_, unknown := catalogue.Find(model)
	_, absent := os.Stat(model)
	return unknown == nil || absent != nil && !strings.ContainsAny(model, `./\`)
}

// HasCfgBeside reports whether a .weights file can stand alone.
func HasCfgBeside(weightsPath string) bool {
	_, err := Options{}.findBeside(weightsPath)
	return !errors.Is(err, ErrNoCfg) && !errors.Is(err, fs.ErrNotExist)
}

// ReadParts reads a cfg, with the options' settings, and any weights. Without cfgPath, weightsPath is
// a whole model: a name of the catalogue, or weights with their cfg beside them.
// The labels are those that the weights were trained with, or nil if nobody knows.
func ReadParts(ctx context.Context, cfgPath, weightsPath string, o Options) (parts catalogue.Parts, err error) {
	switch {
	case quantized.Is(o.FS, weightsPath):
		return parts, fmt.Errorf("%s is quantized, so it can be run but not trained or changed", weightsPath)
	case cfgPath != "":
		record := RecordOf(weightsPath, o)
		o.Set, parts.Labels = record.WithClasses(o.Set, cfgPath), record.Labels
		parts.Cfg, err = readFrom(o.FS, cfgPath, cfg.Load, cfg.Parse)
	case weightsPath == "":
		return parts, errors.New("no model is given")
	case o.FS == nil && IsModelName(weightsPath):
		parts, err = o.pull(ctx, weightsPath)
	default:
		parts, err = o.findBeside(weightsPath)
	}
	if err == nil {
		err = ApplySettings(parts.Cfg, o.Set)
	}
	if err == nil && parts.Weights == nil {
		parts.Weights, err = ReadWeights(weightsPath, parts.Cfg, o)
	}
	return parts, err
}

// onnxPath returns the file of a model that is ONNX, by its ending or in the catalogue, or else "".
func (o Options) onnxPath(ctx context.Context, cfgPath, model string) (string, error) {
	if cfgPath == "" && isONNX(model) {
		return model, nil
	}
	named, unknown := catalogue.Find(model)
	if cfgPath != "" || o.FS != nil || unknown != nil || !named.IsONNX() {
		return "", nil
	}
	paths, err := named.Pull(ctx, o.Pulling)
	if err != nil {
		return "", err
	}
	return paths[0], nil
}

func (o Options) pull(ctx context.Context, name string) (catalogue.Parts, error) {
	model, err := catalogue.Find(name)
	if err != nil {
		return catalogue.Parts{}, err
	}
	paths, err := model.Pull(ctx, o.Pulling)
	if err != nil {
		return catalogue.Parts{}, err
	}
	return model.Read(paths)
}

// findBeside returns the cfg and the names of a .weights file. A run's record holds both, and outranks
// files of the same name that the run did not write, since --set may have changed what they say.
func (o Options) findBeside(weightsPath string) (parts catalogue.Parts, err error) {
	if info, err := o.stat(weightsPath); err != nil {
		return parts, err
	} else if info.IsDir() {
		return parts, fmt.Errorf("%s is a folder: give the .weights or .onnx file in it", weightsPath)
	}
	switch ending := strings.ToLower(filepath.Ext(weightsPath)); ending {
	case ".onnx":
		return parts, fmt.Errorf("%s is an ONNX model, which can be run but not trained or changed", weightsPath)
	case ".pt", ".pth", ".safetensors", ".h5", ".tflite":
		return parts, fmt.Errorf("%s: %s files are not read: export the model as ONNX", weightsPath, ending)
	}
	record := RecordOf(weightsPath, o)
	beside := func(ending string) string {
		for _, stem := range runrecord.Stems(weightsPath) {
			if _, err := o.stat(stem + ending); err == nil && (record.Settings == "" || record.Wrote(ending)) {
				return stem + ending
			}
		}
		return ""
	}
	if path := beside(runrecord.CfgEnding); path != "" {
		parts.Cfg, err = readFrom(o.FS, path, cfg.Load, cfg.Parse)
	} else if record.Settings != "" {
		parts.Cfg, err = cfg.Parse(record.Cfg, strings.NewReader(record.Text(runrecord.CfgEnding)))
	} else {
		err = fmt.Errorf("%s: %w, such as %s: give the cfg too", weightsPath, ErrNoCfg, runrecord.Stems(weightsPath)[0]+runrecord.CfgEnding)
	}
	parts.Labels = record.Labels
	if path := beside(runrecord.NamesEnding); path != "" && err == nil && o.FS == nil {
		parts.Labels, err = data.ReadLabels(path)
	}
	return parts, err
}

func (o Options) stat(path string) (fs.FileInfo, error) {
	if o.FS != nil {
		return fs.Stat(o.FS, path)
	}
	return os.Stat(path)
}
