package nn

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/plan"
)

// ModelOptions are the optional parts of a model.
type ModelOptions struct {
	// Fallback runs the ops that the device lacks or cannot build. Without it they are an error.
	Fallback compute.Device
	// Warn hears, once for each kind of op, that the fallback is used.
	Warn func(message string)
}

// Model is a network with its parameters on a device. One goroutine at a time may use it.
type Model struct {
	Network *Network
	// Seen counts the images trained on. It is saved with the weights and decides the next step's
	// number, so setting it to 0 starts the schedule again.
	Seen int64
	// TreeThreshold is how probable a class of a [region]'s tree must be for Detect to name it, and
	// not its parent. 0 means 0.5.
	TreeThreshold float32

	planned *plan.Model
	loaded  int // the layers before this one have their parameters from a file
}

type (
	// Input is a batch for inference: Images of Width x Height, which default to one of the cfg's
	// size. It has one of Values (float32, channels last), Bytes (likewise; 255 stands for 1), or
	// Patches, the same number for each image, which paint it on the device from the pictures in Pixels.
	Input = plan.Input
	// Output is the Values, channels last, of one Layer for a whole batch of a Shape. Image(n) returns
	// one image's, and DarknetOrder a copy that goes channel by channel.
	Output = plan.Output
	// Launch is one Kernel's run within a pass: its Layer, Op, Duration, FLOPs and Bytes.
	Launch = plan.Launch
	// MemoryError says that a network is too large for a Device: its Need and the Supply in bytes, and
	// the fewest Subdivisions with which training would fit.
	MemoryError = plan.MemoryError
	// Trace is a model's inference on one float32 image, written down for package onnx.
	Trace = plan.Trace
)

// NewModel makes room for a network's parameters. Give them values by Load, LoadBackbone or Initialize.
func NewModel(network *Network, device compute.Device, options ModelOptions) (*Model, error) {
	planned, err := plan.NewModel(&network.graph, device, plan.ModelOptions(options))
	if err != nil {
		return nil, err
	}
	return &Model{Network: network, planned: planned}, nil
}

// Close frees the model's memory on the device, and its trainer's. It leaves the device open.
func (m *Model) Close() error { return m.planned.Close() }

// DeviceBytes is the memory that the model and its trainer hold, without the device's own scratch.
func (m *Model) DeviceBytes() int64 { return m.planned.DeviceBytes() }

// Forward runs a batch of any size, and returns the output of each head and of the last layer that
// is not [cost], in the layers' order. The next call reuses their memory.
func (m *Model) Forward(input Input) ([]Output, error) { return m.planned.Forward(input) }

// Detect runs a batch, and returns for each image the boxes and classes whose probability is above
// a threshold, before NMS. The next call reuses their memory.
func (m *Model) Detect(input Input, threshold float32) ([][]compute.Candidate, error) {
	return m.planned.Detect(input, threshold, m.TreeThreshold)
}

// StartSequence makes the images from now on the frames of one video or text, in the order in which
// they are given, and clears what the recurrent layers remember. Without it each image stands alone.
func (m *Model) StartSequence() error { return m.planned.SetSequence(true) }

// EndSequence makes each image stand alone again.
func (m *Model) EndSequence() error { return m.planned.SetSequence(false) }

// Profile is Forward, or for a detector Detect at its last threshold, but reports each launch in place of the results.
func (m *Model) Profile(input Input) ([]Launch, error) { return m.planned.Profile(input) }

// Handle is for this module's own packages. Other programs can do nothing with it.
func (m *Model) Handle() plan.Handle { return plan.HandleOf(m.planned) }

// Trace returns the ops and the parameters of inference, without running anything.
func (m *Model) Trace() (Trace, error) { return m.planned.Trace() }
