package darknet

import (
	"context"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/engine"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/onnx"
	"github.com/darknet/darknet/weights"
)

// Model is a network with its weights on a device. Any number of goroutines may use it at once:
// they prepare their images in parallel and take turns on the device. Its main methods are
//
//	Classify(image.Image, top int) ([]Prediction, error)
//	Detect(image.Image, DetectOptions) ([]Detection, error)
//	Annotate(image.Image, []Detection) *image.RGBA
//	Evaluate(context.Context, dataPath string, EvalOptions) (Evaluation, error)
//	Predict(inputs []float32) ([]float32, error)
//	Run(inputs ...Array) ([]Array, error)
//	ExportONNX(io.Writer) error
//	Close() error
//
// [engine.Model] lists all, with the forms for many images and for a context.
type Model = engine.Model

// Array is a raw input or output of Model.Run: its Name, Shape and Values.
type Array = onnx.Array

// Options say how to read a network and where to run it. The zero value suits most programs.
type Options = engine.Options

// DeviceOptions choose where a network runs. The zero value takes the best GPU, else the CPU.
type DeviceOptions = engine.DeviceOptions

// ErrClosed is the error of a Model that is used after Close.
var ErrClosed = engine.ErrClosed

// Open loads a model in one word: a name such as "resnet50" or "yolo-fastest", which is downloaded to the
// user's cache on first use, an .onnx file, a .weights file that has its cfg beside it, as Train leaves it,
// or a file that "darknet quantize" wrote.
func Open(ctx context.Context, model string, options Options) (*Model, error) {
	return engine.Open(ctx, model, options)
}

// Load reads a cfg and its weights, and opens a device for them.
func Load(cfgPath, weightsPath string, options Options) (*Model, error) {
	return engine.Load(cfgPath, weightsPath, options)
}

// LoadDefault loads the built-in classifier, which needs no files. It knows only the ten classes of
// CIFAR-10: airplane, automobile, bird, cat, deer, dog, frog, horse, ship and truck.
func LoadDefault(options Options) (*Model, error) { return engine.LoadDefault(options) }

// ReadNetwork reads a cfg, and weights unless their path is empty, without opening a device.
// Where no such file exists, "cfg/NAME.cfg" names a bundled network.
// With an empty cfgPath, weightsPath is any model that [Open] takes.
func ReadNetwork(cfgPath, weightsPath string, options Options) (*nn.Network, *weights.File, error) {
	return engine.ReadNetwork(cfgPath, weightsPath, options)
}

// OpenDevice opens a device for use with the packages below this one. The caller closes it.
func OpenDevice(options DeviceOptions) (compute.Device, error) { return engine.OpenDevice(options) }
