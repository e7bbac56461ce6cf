package engine

import (
	"slices"
	"unsafe"

	"github.com/darknet/darknet/detect"
	"github.com/darknet/darknet/internal/plan"
	"github.com/darknet/darknet/nn"
)

// These are for callers that bring a network's input ready-made, as floats in Darknet's order: each
// image channel by channel.

// Exclusively gives work the model below m, while nothing else uses it.
func Exclusively(m *Model, work func(*nn.Model) error) error { return m.use(work) }

// Interleave writes an image's planes channels last.
func Interleave(to, planes []float32, channels int) {
	plan.Transposed(to, planes, channels, len(planes)/channels)
}

// ClassifyPlanes returns each image's classes, the most probable first.
func ClassifyPlanes(m *Model, images [][]float32) (results [][]Prediction, err error) {
	err = m.withPlanes(images, func(lane *plan.Lane, input nn.Input) error {
		outputs, err := lane.Forward(input)
		if err != nil {
			return err
		}
		output := outputs[len(outputs)-1]
		output.Values = output.DarknetOrder()
		for i := range images {
			if slices.ContainsFunc(output.Image(i), notFinite) {
				return m.notFiniteError()
			}
			m.network.ToLeaves(output.Image(i))
			results = append(results, m.mostProbable(output.Image(i), len(m.labels)))
		}
		return nil
	})
	return results, err
}

// DetectPlanes returns each image's objects, with boxes as fractions of the network's input.
func DetectPlanes(m *Model, images [][]float32, options DetectOptions) (results [][]Detection, err error) {
	err = m.withPlanes(images, func(lane *plan.Lane, input nn.Input) error {
		found, err := lane.Detect(input, m.Threshold(options), options.TreeThreshold)
		for i := 0; i < len(images) && err == nil; i++ {
			results = append(results, m.labelled(detect.Resolve(found[i], detect.Fit{}, m.nms(options))))
		}
		return err
	})
	return results, err
}

// withPlanes makes one batch of the images, filled up with blank ones.
func (m *Model) withPlanes(images [][]float32, run func(*plan.Lane, nn.Input) error) error {
	size, count := m.network.Input.Len(), floorPowerOfTwo(2*len(images)-1)
	return m.lanes.use(func(lane *plan.Lane) error {
		values := unsafe.Slice((*float32)(unsafe.Pointer(&lane.Room(4 * count * size)[0])), count*size)
		for i, planes := range images {
			Interleave(values[i*size:], planes, m.network.Input.C)
		}
		clear(values[len(images)*size:])
		return run(lane, nn.Input{Images: count, Values: values})
	})
}
