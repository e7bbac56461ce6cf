package darknet_test

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/curve"
	"github.com/darknet/darknet/internal/fixture"
	"github.com/darknet/darknet/internal/robottest"
	"github.com/darknet/darknet/internal/runrecord"
	"github.com/darknet/darknet/internal/testfiles"
)

var samplesDevice = darknet.Options{Device: darknet.DeviceOptions{Name: "host", Threads: 1}}

// enterSamples enters a copy of the formats' samples and of the data set that they were made from.
func enterSamples(t *testing.T) {
	folder := t.TempDir()
	for _, from := range []string{"testdata/formats", "testdata/released/folder"} {
		robottest.Check(t, os.CopyFS(folder, os.DirFS(testfiles.Repository(t, from))))
	}
	t.Chdir(folder)
}

func TestVersion1OfAFineTuningRunGoesOn(t *testing.T) {
	enterSamples(t)
	options := darknet.TrainOptions{Options: samplesDevice, Weights: "stored/detector.weights", FineTune: true, Data: "colours.data", Out: "run-1", Resume: true}
	options.Device.Warn = func(message string) { t.Error(message) }
	first := 0
	options.Started = func(start darknet.TrainStart) { first = start.Step }
	model, result, err := darknet.Train(t.Context(), "", options)
	robottest.Check(t, err)
	defer func() { robottest.Check(t, model.Close()) }()
	steps := len(robottest.Must(curve.ReadFile(result.Log)).Entries)
	if first != 60 || steps != 100 || math.Abs(result.Loss/0.017216-1) > 0.01 || !slices.Equal(model.Labels(), fixture.Labels) {
		t.Errorf("went on after step %d, logged %d steps, and ended with the loss %v and the classes %v", first, steps, result.Loss, model.Labels())
	}
}

func TestVersion1OfEachKindOfModelFileOpens(t *testing.T) {
	enterSamples(t)
	for path, blue := range map[string]float64{"export-1.onnx": 2.834e-4, "quantized-onnx-1.int8": 1.77e-10} {
		model := robottest.Must(darknet.Open(t.Context(), path, samplesDevice))
		got := robottest.Must(model.Classify(robottest.Must(darknet.ReadImage("set/test/red/0.png")), 2))
		if got[0].Label != "red" || math.Abs(float64(got[1].Probability)/blue-1) > 0.01 {
			t.Errorf("%s gives %v", path, got)
		}
		robottest.Check(t, model.Close())
	}
}

func TestARecordOfALaterVersionIsPassedOver(t *testing.T) {
	enterSamples(t)
	const weights, record = "run-1/detector_best.weights", "run-1/detector.yaml"
	if got := runrecord.Of(weights); !slices.Equal(got.Labels, fixture.Labels) || !got.Wrote(runrecord.CfgEnding) {
		t.Errorf("version 1 is read as %+v", got)
	}
	fixture.Write(t, record, strings.NewReplacer("version: 1", "version: 2", "blue", "other").Replace(fixture.Read(t, record)))
	model := robottest.Must(darknet.Open(t.Context(), weights, samplesDevice))
	if !slices.Equal(model.Labels(), fixture.Labels) {
		t.Errorf("the classes are %v", model.Labels())
	}
	robottest.Check(t, model.Close())
}
