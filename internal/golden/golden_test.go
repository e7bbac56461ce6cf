package golden

import (
	"cmp"
	"math"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host"
	"github.com/darknet/darknet/layers"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/opencl"
)

func TestHost(t *testing.T) {
	for _, instructions := range host.InstructionSets() {
		t.Run(instructions, func(t *testing.T) {
			runAll(t, must(host.Open(host.Options{Precision: compute.FP32, Instructions: instructions}))(t))
		})
	}
}

// padded asks for gaps between pixels, as a GPU does, so that some routes copy and others do not.
type padded struct{ compute.Device }

func (d padded) Info() compute.Info {
	info := d.Device.Info()
	info.Training.ChannelAlign, info.Inference.ChannelAlign = 4, 4
	return info
}

func TestPaddedChannels(t *testing.T) {
	runAll(t, padded{must(host.Open(host.Options{Instructions: "plain"}))(t)})
}

func TestOpenCL(t *testing.T) {
	asked := os.Getenv("DARKNET_TEST_OPENCL")
	device, err := opencl.Open(opencl.Options{Index: must(strconv.Atoi(cmp.Or(asked, "0")))(t), Precision: compute.FP32})
	if err != nil && asked == "" && os.Getenv("CI") != "true" {
		t.Skip(err)
	}
	runAll(t, must(device, err)(t))
}

func runAll(t *testing.T, device compute.Device) {
	t.Log(device.Info().Name, device.Info().Kernels)
	for _, c := range readCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			spy := &deltaSpy{Device: device}
			model := must(nn.NewModel(c.network(t), spy, nn.ModelOptions{}))(t)
			defer func() { must(0, model.Close())(t) }()
			must(0, model.Load(c.weights(t, "init.weights")))(t)
			input := nn.Input{Images: c.Batch, Values: c.input(t, model.Network.Input)}
			c.checkOutputs(t, model, input)
			if model.Network.IsDetector() {
				c.checkBoxes(t, model, input)
			}
			if len(c.Steps) > 0 {
				c.checkTraining(t, model, spy, oneBatch{c.Batch, input.Values, c.truth(t)})
			}
		})
	}
	must(0, device.Close())(t)
}

func (c *goldenCase) checkOutputs(t *testing.T, model *nn.Model, input nn.Input) {
	outputs := must(model.Forward(input))(t)
	if len(outputs) != len(c.Outputs) {
		t.Fatalf("%d outputs, want %d", len(outputs), len(c.Outputs))
	}
	for i, want := range c.Outputs {
		got := outputs[i].DarknetOrder()
		if model.Network.Layers[want.Layer].Type == "region" && c.Reference == "alexeyab" {
			got = outputs[i].Values
		}
		compare(t, want.File, got, c.floats(t, want.File))
	}
}

func (c *goldenCase) checkTraining(t *testing.T, model *nn.Model, spy *deltaSpy, source compute.Source) {
	trainer := must(nn.NewTrainer(model, source, nn.TrainerOptions{}))(t)
	for i, want := range c.Steps {
		reports := slices.Clone(must(trainer.Step())(t))
		got := append(reports, must(trainer.Flush())(t)...)[0]
		if !(math.Abs(float64(got.Loss/want.Loss-1)) <= 1e-3 && math.Abs(float64(got.Rate-want.Rate)) <= 1e-5*float64(want.Rate)) {
			t.Errorf("step %d has loss %v and rate %v, want %v and %v", i+1, got.Loss, got.Rate, want.Loss, want.Rate)
		}
		if i == 0 {
			c.checkDeltas(t, spy)
		}
	}
	if c.After != "" {
		c.checkWeights(t, model)
	}
}

// checkWeights wants each array within a small share of how far it moved.
func (c *goldenCase) checkWeights(t *testing.T, model *nn.Model) {
	got, want, start := must(model.Weights())(t), c.weights(t, c.After), c.weights(t, "init.weights")
	if got.Seen != want.Seen || len(got.Values) != len(want.Values) {
		t.Fatalf("%d values after %d images, want %d after %d", len(got.Values), got.Seen, len(want.Values), want.Seen)
	}
	n, at := model.Network, 0
	for _, node := range must(layers.Parse(n.File, n.Input, n.Dialect))(t) {
		for _, param := range node.Params {
			var moved, off float64
			for end := at + param.Shape.Len(); param.Role.Stored() && at < end; at++ {
				moved = max(moved, math.Abs(float64(want.Values[at]-start.Values[at])))
				off = max(off, math.Abs(float64(want.Values[at]-got.Values[at])))
			}
			if !(off <= 2e-3*moved+1e-6) {
				t.Errorf("layer %d's %s are off by %g, having moved by %g", param.Layer, param.Name, off, moved)
			}
		}
	}
}
