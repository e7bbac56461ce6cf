package nn

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/darknet/darknet/compute"
)

func TestAResumedRunEqualsAnUnbrokenOne(t *testing.T) {
	for _, keys := range []string{"", "adam=1 ", "subdivisions=2 nesterov=1 lookahead=2 lookahead_power=1 ", "policy=random "} {
		text := small + keys + classifier
		unbroken := newModel(t, text, newSpy(t))
		trainer := newTrainer(t, unbroken)
		train(t, trainer, 3)
		state, saved := must(trainer.State())(t), must(unbroken.Weights())(t)
		train(t, trainer, 4)

		resumed := newModel(t, text, newSpy(t))
		must(0, resumed.Load(saved))(t)
		trainer = must(NewTrainer(resumed, &noise{outputs: 5}, TrainerOptions{Seed: 999}))(t)
		must(0, trainer.Restore(state))(t)
		must(resumed.Forward(Input{Images: 64, Values: randomValues(64 * 8 * 8 * 3)}))(t) // which outgrows the working memory
		if reports := train(t, trainer, 4); reports[0].Step != 4 || !slices.Equal(valuesOf(t, resumed), valuesOf(t, unbroken)) {
			t.Errorf("%s: the runs differ", keys)
		}
	}
}

func TestRestoreRefusesWhatDoesNotBelong(t *testing.T) {
	trainer := newTrainer(t, newModel(t, small+classifier, newSpy(t)))
	state := must(trainer.State())(t)
	changed := func(at int) []byte { return slices.Concat(state[:at], []byte{state[at] ^ 2}, state[at+1:]) }
	expectError(t, trainer.Restore(nil), "not an optimiser's state")
	expectError(t, trainer.Restore(changed(8)), "version 3")
	expectError(t, trainer.Restore(changed(200)), "damaged")
	for size := 8; size < 120; size++ {
		expectError(t, trainer.Restore(state[:size]), "cut short")
	}
	expectError(t, newTrainer(t, newModel(t, small+"adam=1 "+classifier, newSpy(t))).Restore(state), "another optimiser")
	train(t, trainer, 1)
	expectError(t, trainer.Restore(state), "does not belong")
}

func TestDivergenceNamesItsStepAndLayer(t *testing.T) {
	for _, gpu := range []bool{false, true} {
		device := newSpy(t)
		device.info.GPU = gpu
		model := newModel(t, small+"subdivisions=2 "+classifier, device)
		trainer := must(NewTrainer(model, &noise{outputs: 5, poisoned: 6}, TrainerOptions{}))(t)
		var reports []Report
		var err error
		for range 150 {
			var block []Report
			block, err = trainer.Step()
			reports = append(reports, block...)
		}
		var diverged *NonFiniteError
		if !errors.As(err, &diverged) || diverged.Step != 6 || diverged.Layer != 0 || len(reports) != 5 || trainer.Steps() != 5 {
			t.Errorf("got %v after %d reports", err, len(reports))
		}
		if _, err := trainer.State(); err == nil {
			t.Error("a diverged run has a state to save")
		}
	}

	model := newModel(t, small+classifier, newSpy(t))
	file := must(model.Weights())(t)
	file.Values[model.Network.storedValues(4)-1] = float32(math.NaN())
	must(0, model.Load(file))(t)
	trainer := newTrainer(t, model)
	_, err := trainer.Step()
	expectError(t, err, "step 1", "layer 3 [convolutional]")
}

func TestLayerKeysDecideWhatLearns(t *testing.T) {
	plain := func(keys string) string { return "[conv] filters=4 activation=tanh " + keys + " " }
	for _, test := range []struct {
		keys          string // of the second of three convolutions
		first, second string // which of them move in that step
	}{
		{"", "111", "111"},
		{"learning_rate=0", "101", "101"},
		{"stopbackward=1", "001", "001"},
		{"onlyforward=1", "001", "001"},
		{"train_only_bn=1", "001", "001"},
		{"stopbackward=2", "001", "111"},
		{"dont_update=1", "101", "111"},
		{"update_until=1", "111", "101"},
	} {
		model := newModel(t, small+"dialect=alexeyab decay=0 "+plain("")+plain(test.keys)+plain("")+"[cost]", newSpy(t))
		n, trainer := model.Network, newTrainer(t, model)
		for step, want := range []string{test.first, test.second} {
			before := valuesOf(t, model)
			train(t, trainer, 1)
			after, got := valuesOf(t, model), ""
			for layer := range 3 {
				from, to := n.storedValues(layer), n.storedValues(layer+1)
				got += map[bool]string{true: "0", false: "1"}[slices.Equal(before[from:to], after[from:to])]
			}
			if got != want {
				t.Errorf("%s: in step %d the layers %s moved, want %s", test.keys, step+1, got, want)
			}
		}
	}
}

func TestNoDeltaPassesARouteThatIsOnlyForward(t *testing.T) {
	model := newModel(t, small+"decay=0 [conv] filters=4 [route] layers=0 onlyforward=1 [conv] filters=2 [cost]", newSpy(t))
	before := valuesOf(t, model)
	train(t, newTrainer(t, model), 1)
	if after, first := valuesOf(t, model), model.Network.storedValues(1); !slices.Equal(before[:first], after[:first]) || slices.Equal(before, after) {
		t.Error("the wrong layers have moved")
	}
}

func TestAFrozenBackboneKeepsItsStatisticsInTheFork(t *testing.T) {
	for dialect, kept := range map[string]bool{"alexeyab": true, "pjreddie": false} {
		model := newModel(t, small+"dialect="+dialect+" "+normalized+normalized+"stopbackward=1 "+classifier, newSpy(t))
		before := valuesOf(t, model)
		train(t, newTrainer(t, model), 1)
		if first := model.Network.storedValues(1); slices.Equal(before[:first], valuesOf(t, model)[:first]) != kept {
			t.Errorf("%s: want the first layer kept: %v", dialect, kept)
		}
	}
}

func TestBatchNormKeys(t *testing.T) {
	// The first layer's biases, scales and rolling means come first in the file.
	stepped := func(keys string) (biases, scales, means []float32) {
		model := newModel(t, small+keys+" "+classifier, newSpy(t))
		train(t, newTrainer(t, model), 1)
		values := valuesOf(t, model)
		return values[:8], values[8:16], values[16:24]
	}
	biases, _, means := stepped("")
	for i := range biases {
		biases[i], means[i] = 64*biases[i], 40*means[i]
	}
	fastBiases, scales, fastMeans := stepped("bn_bias_rate=64 bn_scale=0 bn_momentum=0.6")
	expectClose(t, fastBiases, biases, 1e-5)
	expectClose(t, fastMeans, means, 1e-4)
	expectClose(t, scales, slices.Repeat([]float32{1}, 8), 0)
}

func TestLookaheadPullsBackTowardsTheSlowCopy(t *testing.T) {
	plain, slow := newModel(t, small+classifier, newSpy(t)), newModel(t, small+"lookahead=3 lookahead_alpha=0.25 "+classifier, newSpy(t))
	want := valuesOf(t, plain)
	train(t, newTrainer(t, plain), 3)
	train(t, newTrainer(t, slow), 3)
	for i, fast := range valuesOf(t, plain) {
		want[i] = 0.25*want[i] + 0.75*fast
	}
	expectClose(t, valuesOf(t, slow), want, 1e-6)
}

func TestTheForksAverageRunsFromHalfWayAndIsAppliedOnce(t *testing.T) {
	type outcome struct {
		move    float32
		replace bool
	}
	for step, want := range map[int]outcome{1999: {}, 2000: {1, false}, 2001: {0.25, false}, 3000: {0, true}, 3001: {}} {
		if move, replace := (averaging{ema: 0.75}).after(step, 4000); (outcome{move, replace}) != want {
			t.Errorf("step %d: %v and %v, want %v", step, move, replace, want)
		}
	}
}

func TestWhiteningGivesUncorrelatedOutputsOfUnitSize(t *testing.T) {
	const front = small + "[standardize] mean=0.3 std=0.5 [conv] filters=24 size=2 whiten=1 activation=linear "
	model := newModel(t, front+"[avgpool] [softmax]", newSpy(t))
	newTrainer(t, model)
	alone := newModel(t, front, newSpy(t))
	must(0, alone.Load(must(model.Weights())(t)))(t)
	out := must(alone.Forward(Input{Images: 200, Values: randomValues(200 * 8 * 8 * 3)}))(t)[0]
	for i := range 12 {
		for j := range 24 {
			var moment float64
			for pixel := range slices.Chunk(out.Values, 24) {
				moment += float64(pixel[i]*pixel[j]) / float64(out.Shape.Pixels())
			}
			if want := map[int]float64{i: 1, i + 12: -1}[j]; math.Abs(moment-want) > 0.25 {
				t.Errorf("outputs %d and %d have the moment %.2f, want %v", i, j, moment, want)
			}
		}
	}
}

func TestRandomSizesShareTheMemoryOfTheLargest(t *testing.T) {
	const text = "[net] width=32 height=32 channels=3 batch=2 max_batches=400 resize_step=8 learning_rate=0.0001 " +
		"[conv] filters=4 size=4 stride=4 activation=leaky [conv] filters=6 activation=linear [yolo] classes=1 num=1 anchors=8,8 random=1"
	device, source := newSpy(t), &noise{outputs: 10, boxes: true}
	model := newModel(t, text, device)
	trainer := must(NewTrainer(model, source, TrainerOptions{}))(t)
	bytes := model.DeviceBytes()
	train(t, trainer, 400)
	sizes := map[compute.Shape]bool{}
	for _, shape := range source.shapes {
		if sizes[shape] = true; shape.W < 24 || shape.W > 56 || shape.W%8 != 0 || shape.H != shape.W {
			t.Errorf("a batch of %v", shape)
		}
	}
	if first, last := source.shapes[0], source.shapes[len(source.shapes)-1]; first.W != 56 || last.W != 56 || len(sizes) < 3 {
		t.Errorf("the sizes were %v", source.shapes)
	}
	if model.DeviceBytes() != bytes || len(device.programs) != len(sizes) {
		t.Errorf("memory went from %d to %d bytes, with %d plans for %d sizes", bytes, model.DeviceBytes(), len(device.programs), len(sizes))
	}
}

// album is a source of two grey pictures that may stay on the device.
type album struct {
	noise
	pixels []byte
}

func (a *album) Layout() compute.SourceLayout {
	return compute.SourceLayout{Examples: 2, PatchesPerImage: 1, Resident: a.pixels, TruthPerImage: a.outputs}
}

func (a *album) Fill(r compute.BatchRequest, batch *compute.Batch) error {
	batch.Patches = batch.Patches[:0]
	for n := range r.Shape.N {
		batch.Patches = append(batch.Patches, wholePicture((r.Step+n)%2*1000))
	}
	return a.noise.Fill(r, batch)
}

func TestPicturesThatDoNotFitTheDeviceTravelWithEachBatch(t *testing.T) {
	pixels := make([]byte, 1<<20)
	copy(pixels, compute.Bytes(randomValues(1000)))
	var results [][]float32
	for _, memory := range []int64{0, 1 << 19} {
		device := newSpy(t)
		device.info.Memory = memory
		model := newModel(t, small+classifier, device)
		train(t, must(NewTrainer(model, &album{noise{outputs: 5}, pixels}, TrainerOptions{}))(t), 2)
		if resident := model.DeviceBytes() > 1<<20; resident != (memory == 0) {
			t.Errorf("%d bytes in use of %d", model.DeviceBytes(), memory)
		}
		results = append(results, valuesOf(t, model))
	}
	expectClose(t, results[1], results[0], 0)
}

func TestTrainerRefusesWhatCannotBeTrained(t *testing.T) {
	_, err := NewTrainer(newModel(t, small+normalized, newSpy(t)), &noise{outputs: 5}, TrainerOptions{})
	expectError(t, err, "cannot be trained")
	_, err = NewTrainer(newModel(t, small+classifier, newSpy(t)), &noise{outputs: 7}, TrainerOptions{})
	expectError(t, err, "test.cfg:", "5 outputs", "7 classes")
}
