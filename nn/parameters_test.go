package nn

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/darknet/darknet/weights"
)

func TestWeightsComeBackAsTheyWereLoaded(t *testing.T) {
	for dialect, revision := range map[string]int32{"pjreddie": 0, "alexeyab": 5} {
		model := newModel(t, small+"dialect="+dialect+" "+normalized+"flipped=1 [batchnorm] [connected] output=3 batch_normalize=1", newSpy(t))
		want := &weights.File{Header: weights.Header{Minor: 2, Revision: revision, Seen: 1 << 40}}
		want.Values = randomValues(int(model.Network.WeightsBytes()-20) / 4)
		must(0, model.Load(want))(t)
		if got := must(model.Weights())(t); got.Header != want.Header || !slices.Equal(got.Values, want.Values) {
			t.Errorf("%s: the file has changed; its header is %+v", dialect, got.Header)
		}
	}
}

func TestABackboneIsForTrainingOnly(t *testing.T) {
	donor, model := settled(t, "", newSpy(t)), newModel(t, small+classifier, newSpy(t))
	backbone := must(donor.Network.Backbone(must(donor.Weights())(t), 2))(t)
	expectError(t, model.Load(backbone), fmt.Sprint(backbone.Size()), fmt.Sprint(model.Network.WeightsBytes()), "backbone")
	want := slices.Concat(backbone.Values, valuesOf(t, model)[len(backbone.Values):])
	if layers := must(model.LoadBackbone(backbone, 1))(t); layers != 3 || model.Seen != 0 || !slices.Equal(valuesOf(t, model), want) {
		t.Errorf("%d layers were loaded, after %d images", layers, model.Seen)
	}
	whole := valuesOf(t, donor)
	for cause, values := range map[string][]float32{"inside layer 3": whole[:len(backbone.Values)+1], "too long": append(whole, 0), "inside layer 0": nil} {
		_, err := model.LoadBackbone(&weights.File{Values: values}, 1)
		expectError(t, err, cause)
	}
}

func TestDontloadLeavesALayerAsItStarted(t *testing.T) {
	model := newModel(t, small+normalized+normalized+"dontload=1", newSpy(t))
	want, file := valuesOf(t, model), &weights.File{Values: randomValues(int(model.Network.storedValues(2)))}
	copy(want, file.Values[:model.Network.storedValues(1)])
	must(model.LoadBackbone(file, 1))(t)
	expectClose(t, valuesOf(t, model), want, 0)
}

func TestStartingWeightsHaveTheirDialectsSpread(t *testing.T) {
	spread := math.Sqrt(2.0 / 27)
	for keys, want := range map[string]float64{"": spread, "dilation=1": spread / math.Sqrt(3), "init=uniform init_scale=2": 2 * spread / math.Sqrt(3)} {
		values := valuesOf(t, newModel(t, small+"[conv] filters=500 size=3 "+keys, newSpy(t)))[500:]
		if got := math.Sqrt(dot(values, values) / float64(len(values))); math.Abs(got/want-1) > 0.02 {
			t.Errorf("%q: the deviation is %.4f, want %.4f", keys, got, want)
		}
	}
	image := randomValues(8 * 8 * 3)
	identity := newModel(t, small+"[conv] filters=3 size=3 pad=1 init=dirac activation=linear", newSpy(t))
	expectClose(t, forward(t, identity, Input{Values: image}), image, 1e-5)
}
