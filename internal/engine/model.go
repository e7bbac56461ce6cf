// Package engine is a model on a device: loading, batching, classifying, detecting and scoring.
// The root package offers its types and their methods to users. Its other functions are for the project's own packages.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"sync"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/catalogue"
	"github.com/darknet/darknet/internal/plan"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/onnx"
	"github.com/darknet/darknet/picture"
	"github.com/darknet/darknet/weights"
)

// Model is a network with its weights on a device. Any number of goroutines may use it at once:
// one's images are prepared and go up while another's run.
type Model struct {
	network *nn.Network
	labels  []string
	info    compute.Info
	options Options
	// trainedLabels are nil where it is not known which names the weights were trained with.
	trainedLabels []string
	// smooth shrinks large photos with antialiasing, in place of Darknet's resizing.
	smooth bool
	// ownThreshold, if not 0, takes the place of the dialect's.
	ownThreshold float32
	// centreCrop is the cfg's centre_crop, or 0.
	centreCrop float32
	// letterbox is the cfg's letter_box.
	letterbox bool
	onnxPath  string // empty unless the model is ONNX

	lanes lanes

	mutex   sync.Mutex // guards all below
	devices []compute.Device
	engine  *nn.Model     // nil once closed
	session *onnx.Session // for Run; nil unless the model is ONNX
}

// ErrClosed is the error of a Model that is used after Close.
var ErrClosed = errors.New("the model is closed")

// Load reads a cfg and its weights, and opens a device for them.
func Load(cfgPath, weightsPath string, options Options) (*Model, error) {
	if weightsPath == "" {
		return nil, fmt.Errorf("%s needs a .weights file", cfgPath)
	}
	return options.open(context.Background(), cfgPath, weightsPath)
}

// Open loads a model that has a name, downloading it if need be, or a file that needs no other.
func Open(ctx context.Context, model string, options Options) (*Model, error) {
	m, err := options.open(ctx, "", model)
	if named, unknown := catalogue.Find(model); err == nil && unknown == nil {
		m.ownThreshold = named.Threshold
	}
	return m, err
}

func (o Options) open(ctx context.Context, cfgPath, weightsPath string) (*Model, error) {
	o, cfgPath, weightsPath, err := o.unpacked(cfgPath, weightsPath)
	if err != nil {
		return nil, err
	}
	if path, err := o.onnxPath(ctx, cfgPath, weightsPath); err != nil {
		return nil, err
	} else if path != "" {
		return o.openONNX(path)
	}
	network, values, trainedLabels, err := o.read(ctx, cfgPath, weightsPath, false)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	if o.quantized != nil {
		trainedLabels = o.quantized.Labels
	}
	if len(trainedLabels) != classCount(network) {
		trainedLabels = nil
	}
	return o.load(network, values, trainedLabels)
}

func (o Options) load(network *nn.Network, values *weights.File, trainedLabels []string) (*Model, error) {
	m, err := o.openModel(network)
	if err != nil {
		return nil, err
	}
	m.labels, m.trainedLabels = o.chooseLabels(network, trainedLabels), trainedLabels
	if err := m.engine.Load(values); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// quickWork is about what a small CPU does while a GPU's driver starts.
const quickWork = 20e9 // floating-point operations

// openModel returns a model whose parameters have no values yet.
func (o Options) openModel(network *nn.Network) (*Model, error) {
	wantsTensorCores := o.Device.Precision == compute.BF16 || o.Device.Precision == compute.FP16
	if o.Device.isAuto() && !wantsTensorCores && o.ExpectedImages > 0 && float64(o.ExpectedImages)*imageFLOPs(network) < quickWork {
		o.Device.Name = "host"
	}
	if err := o.checkPrecision(network); err != nil {
		return nil, err
	}
	if o.opening != nil {
		o.opening(network)
	}
	o.Device.prefersInt8 = o.quantized != nil
	device, err := OpenDevice(o.Device)
	if err != nil {
		return nil, err
	}
	m := &Model{network: network, info: device.Info(), options: o, devices: []compute.Device{device}}
	m.letterbox = network.File.Net.Bool("letter_box")
	if !network.IsDetector() {
		m.centreCrop = network.File.Net.Float("centre_crop", 0)
		m.smooth = m.centreCrop > 0
	}
	settings := nn.ModelOptions{Warn: o.Device.Warn}
	if o.Device.Name != "host" {
		if settings.Fallback, err = (DeviceOptions{Threads: o.Device.Threads}).openHost(); err != nil {
			return nil, errors.Join(err, m.Close())
		}
		m.devices = append(m.devices, settings.Fallback)
	}
	if m.engine, err = nn.NewModel(network, device, settings); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	if o.quantized != nil {
		if err := m.useQuantized(o.quantized); err != nil {
			return nil, errors.Join(err, m.Close())
		}
	}
	m.lanes.open(plan.Of(m.engine.Handle()).NewLanes(laneCount, &m.mutex))
	return m, nil
}

func imageFLOPs(network *nn.Network) (flops float64) {
	for _, layer := range network.Layers {
		flops += float64(layer.FLOPs)
	}
	return flops
}

// Close frees the model and its device. It waits for the calls that are under way.
func (m *Model) Close() error {
	m.lanes.close()
	m.mutex.Lock()
	defer m.mutex.Unlock()
	var err error
	if m.engine != nil {
		err = errors.Join(m.closeSession(), m.engine.Close())
	}
	for _, device := range m.devices {
		err = errors.Join(err, device.Close())
	}
	m.engine, m.devices = nil, nil
	return err
}

// Network describes the model's layers, input and dialect. Do not change it.
func (m *Model) Network() *nn.Network { return m.network }

// Device describes the device that the model runs on.
func (m *Model) Device() compute.Info { return m.info }

// Labels returns the name of each class.
func (m *Model) Labels() []string { return slices.Clone(m.labels) }

// Weights returns the parameters, ready to be written as a .weights file.
func (m *Model) Weights() (file *weights.File, err error) {
	err = m.use(func(engine *nn.Model) error {
		file, err = engine.Weights()
		return err
	})
	return file, err
}

// Predict runs the network on a program's own numbers: the inputs of one or more examples, one after
// another and channels last. It returns their outputs in the same way.
func (m *Model) Predict(inputs []float32) ([]float32, error) {
	size := m.network.Input.Len()
	if len(inputs)%size != 0 {
		return nil, fmt.Errorf("%d values are not a whole number of inputs of %d", len(inputs), size)
	}
	results := make([]float32, 0, len(inputs)/size*m.network.Outputs())
	for len(inputs) > 0 {
		count := floorPowerOfTwo(min(len(inputs)/size, m.BatchSize()))
		err := m.use(func(engine *nn.Model) error {
			outputs, err := engine.Forward(nn.Input{Images: count, Values: inputs[:count*size]})
			if err == nil {
				results = append(results, outputs[len(outputs)-1].Values...)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		inputs = inputs[count*size:]
	}
	return results, nil
}

// use gives work its turn on the device.
func (m *Model) use(work func(*nn.Model) error) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.engine == nil {
		return ErrClosed
	}
	return work(m.engine)
}

// ReadImage decodes an image file as a viewer would show it, upright and in RGB. It reads JPEG, PNG,
// GIF, BMP, TIFF, WebP and Netpbm.
func ReadImage(path string) (image.Image, error) {
	decoded, err := picture.Decoder{FFmpeg: true}.Read(nil, path, 3)
	if err != nil {
		return nil, err
	}
	return decoded, nil
}
