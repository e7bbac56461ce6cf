package engine

import (
	"image"
	"time"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/detect"
	"github.com/darknet/darknet/internal/parallel"
	"github.com/darknet/darknet/internal/plan"
	"github.com/darknet/darknet/nn"
)

// DeviceTimes are what one batch takes once it is decoded.
type DeviceTimes struct {
	Upload  time.Duration
	Network time.Duration // with the resizing and the read-back
	Results time.Duration // NMS, or the choice of the top classes
}

// TimeBatch runs the stages of one batch apart. timed returns the time of one call of its work.
func TimeBatch(m *Model, images []image.Image, timed func(work func() error) (time.Duration, error)) (times DeviceTimes, err error) {
	fit := data.PredictFit(m.network.Dialect)
	if m.network.IsDetector() {
		fit = m.detectFit(DetectOptions{})
	}
	pictures, err := m.pictures(images, fit)
	if err != nil {
		return times, err
	}
	err = m.lanes.use(func(lane *plan.Lane) error {
		input := m.stage(lane, pictures, fit)
		if times.Upload, err = m.timeUpload(input.Pixels, timed); err != nil {
			return err
		}
		var finish func(image int)
		whole, err := timed(func() (err error) {
			finish, err = m.runForTiming(lane, input)
			return err
		})
		if err != nil {
			return err
		}
		times.Network = max(whole-times.Upload, 1)
		times.Results, err = timed(func() error {
			parallel.For(0, len(images), 1, func(i, _ int) { finish(i) })
			return nil
		})
		return err
	})
	return times, err
}

func (m *Model) timeUpload(pixels []byte, timed func(func() error) (time.Duration, error)) (took time.Duration, err error) {
	err = m.use(func(*nn.Model) error {
		device := m.devices[0]
		var buffer compute.Buffer
		if buffer, err = device.Alloc(len(pixels)); err != nil {
			return err
		}
		defer buffer.Release()
		took, err = timed(func() error {
			if err := device.Write(buffer, 0, pixels); err != nil {
				return err
			}
			return device.Wait()
		})
		return err
	})
	return took, err
}

// runForTiming returns what turns an image's outputs into its result.
func (m *Model) runForTiming(lane *plan.Lane, input nn.Input) (finish func(image int), err error) {
	if m.network.IsDetector() {
		found, err := lane.Detect(input, m.Threshold(DetectOptions{}), 0)
		return func(i int) { detect.Resolve(found[i], detect.Fit{}, m.nms(DetectOptions{})) }, err
	}
	outputs, err := lane.Forward(input)
	return func(i int) { m.mostProbable(outputs[len(outputs)-1].Image(i), min(5, len(m.labels))) }, err
}
