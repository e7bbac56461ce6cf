package engine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/modelfolder"
	"github.com/darknet/darknet/internal/plan"
	"github.com/darknet/darknet/internal/quantized"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/onnx"
)

// unpacked leads to the model inside a quantized file. Any other model's options and paths stay as they are.
func (o Options) unpacked(cfgPath, model string) (_ Options, innerCfg, innerModel string, err error) {
	if !quantized.Is(o.FS, model) {
		return o, cfgPath, model, nil
	}
	if cfgPath != "" {
		return o, "", "", fmt.Errorf("%s holds its own network: give it without %s", model, cfgPath)
	}
	if o.quantized, err = quantized.Read(o.FS, model); err != nil {
		return o, "", "", err
	}
	o.FS, o.Dialect, o.Set = o.quantized.FS(), cmp.Or(o.Dialect, o.quantized.Dialect), slices.Concat(o.quantized.Settings, o.Set)
	return o, o.quantized.Cfg, o.quantized.Model, nil
}

// checkPrecision refuses 8 bits for a model that has no levels.
func (o Options) checkPrecision(network *nn.Network) error {
	if o.Device.Precision == compute.INT8 && o.quantized == nil && !o.calibrating {
		return fmt.Errorf("%s is not quantized: int8 runs a file that darknet quantize has written", network.File.Name)
	}
	return nil
}

// useQuantized takes over what a quantized file says of its model.
func (m *Model) useQuantized(file *quantized.File) error {
	m.smooth, m.ownThreshold = m.smooth || file.Smooth, file.Threshold
	if m.info.Inference.Arithmetic != compute.Int8 {
		if m.options.Device.Precision == compute.INT8 {
			m.options.warn("this processor cannot multiply in 8 bits, so the model runs in float32")
		}
		return nil
	}
	leveler, err := LevelerOf(m)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(file.Convolutions, leveler.Convolutions, func(stored quantized.Convolution, c plan.Convolution) bool {
		return stored.Shape == quantized.ShapeOf(c.Weights)
	}) {
		return errors.New("the quantized file's ranges are for other convolutions than its network has")
	}
	levels := make([]*compute.Levels, len(file.Convolutions))
	for i, c := range file.Convolutions {
		levels[i] = c.Levels()
	}
	return leveler.Set(levels)
}

// Calibrating returns options that open a model for package quantize.
func Calibrating(o Options) Options {
	o.Device.Name, o.Device.Precision, o.Device.Tier, o.calibrating = "host", compute.INT8, "", true
	return o
}

// LevelerOf returns a model's leveler, for use while nothing else uses the model.
func LevelerOf(m *Model) (*plan.Leveler, error) { return plan.Of(m.engine.Handle()).Leveler() }

// Packed returns a model as a quantized file that has no ranges yet.
func Packed(m *Model) (*quantized.File, error) {
	f := &quantized.File{Dialect: m.network.Dialect, Threshold: m.ownThreshold, Smooth: m.smooth, Parts: map[string][]byte{}}
	if m.options.Labels != nil || m.trainedLabels != nil { // others are guessed again
		f.Labels = m.Labels()
	}
	if m.onnxPath != "" {
		f.Settings = m.options.Set
		return f, m.packONNX(f)
	}
	values, err := m.Weights()
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	_, err = values.WriteTo(&content)
	stem := strings.TrimSuffix(filepath.Base(m.network.File.Name), ".cfg")
	f.Cfg, f.Model = stem+".cfg", stem+".weights"
	f.Parts[f.Cfg], f.Parts[f.Model] = []byte(m.network.File.String()), content.Bytes()
	return f, err
}

// packONNX reads the model again, to learn which files hold its external data.
func (m *Model) packONNX(f *quantized.File) (err error) {
	folder := opened{names: map[string]bool{}}
	if m.options.FS != nil {
		f.Model = path.Base(m.onnxPath)
		folder.FS, err = fs.Sub(m.options.FS, path.Dir(m.onnxPath))
	} else {
		f.Model = filepath.Base(m.onnxPath)
		folder.FS, err = modelfolder.Of(m.onnxPath)
	}
	if err == nil {
		_, err = onnx.OpenFS(folder, f.Model)
	}
	for name := range folder.names {
		if err == nil {
			f.Parts[name], err = fs.ReadFile(folder.FS, name)
		}
	}
	return err
}

// opened notes the files that are opened.
type opened struct {
	fs.FS
	names map[string]bool
}

func (o opened) Open(name string) (fs.File, error) {
	o.names[name] = true
	return o.FS.Open(name)
}
