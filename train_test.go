package darknet_test

import (
	"image"
	"slices"
	"strings"
	"testing"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/fixture"
)

func TestAFineTunedDetectorLabelsAnImage(t *testing.T) {
	fixture.Enter(t)
	options := darknet.TrainOptions{Data: "colours.data", Out: "base", Seed: 1}
	options.Device = darknet.DeviceOptions{Name: "host", Threads: 1}
	base, result, err := darknet.Train(t.Context(), "detector.cfg", options)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = base.Close() }()
	options.Out, options.Epochs = "", 1
	tuned, _, err := darknet.FineTune(t.Context(), result.Weights, options)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = tuned.Close() }()
	found, err := tuned.Detect(fixture.Image(1, image.Pt(9, 9)), darknet.DetectOptions{})
	if err != nil || len(found) == 0 || !slices.Equal(tuned.Labels(), fixture.Labels) {
		t.Fatalf("found %v among %q: %v", found, tuned.Labels(), err)
	}
	var labels strings.Builder
	if err := darknet.WriteLabels(&labels, found[:1]); err != nil || !strings.HasPrefix(labels.String(), "1 0.") {
		t.Errorf("the red square's label is %q: %v", labels.String(), err)
	}
}
