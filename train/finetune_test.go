package train_test

import (
	"context"
	"errors"
	"fmt"
	"image"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/fixture"
	"github.com/darknet/darknet/train"
)

// tuning trains a fixture's network into base/, and returns the options that fine-tune it on a set of one part.
func tuning(t *testing.T, name string) train.Options {
	fixture.Enter(t)
	mustTrain(t, name+".cfg", colours("base"))
	options := colours("out")
	options.Weights, options.FineTune, options.Data = "base/"+name+".weights", true, "own"
	for i := range 30 {
		// The classes are in another order, and a third has no image yet.
		corner, class := image.Pt(i%17, i*5%17), 1-i%2
		path := fmt.Sprintf("own/%s/%d", []string{"fire", "sea"}[class], i)
		fixture.Write(t, path+".png", fixture.PNG(t, fixture.Image(i%2, corner)))
		if name == "detector" {
			const half, side = fixture.Square / 2, float64(fixture.Side)
			fixture.Write(t, path+".txt", fmt.Sprintln(class, float64(corner.X+half)/side, float64(corner.Y+half)/side, 2*half/side, 2*half/side))
			fixture.Write(t, "own/classes.txt", "fire\nsea\ngrass\n")
		}
	}
	return options
}

func TestFineTuningTakesItsClassesFromTheData(t *testing.T) {
	for name, want := range map[string]struct {
		labels []string
		score  float64
	}{"classifier": {[]string{"fire", "sea"}, 1}, "detector": {[]string{"fire", "sea", "grass"}, 0.6}} {
		t.Run(name, func(t *testing.T) {
			options := tuning(t, name)
			var start train.Start
			options.Started = func(s train.Start) { start = s }
			_, result := mustTrain(t, "", options)
			notes := strings.Join(start.Notes, "\n")
			if start.Step != 0 || start.Examples != 24 || !strings.Contains(notes, "kept 2 of the 3 layers") || !strings.Contains(notes, "6 of its images are held out") {
				t.Errorf("started after step %d on %d images, with the notes\n%s", start.Step, start.Examples, notes)
			}
			if score := result.Evaluation.Score(); score < want.score || score != result.Best.Value || result.Weights != result.BestWeights {
				t.Errorf("%s scores %v, and the best %v", result.Weights, score, result.Best)
			}
			if err := os.Remove("out/" + name + ".yaml"); err != nil { // the cfg and the names are enough
				t.Fatal(err)
			}
			model, err := darknet.Open(t.Context(), result.Weights, onHost)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = model.Close() }()
			if e, err := model.Evaluate(t.Context(), "own", darknet.EvalOptions{}); err != nil || e.Score() < want.score || !slices.Equal(model.Labels(), want.labels) {
				t.Errorf("the saved model knows %v and scores %v (%v)", model.Labels(), e.Score(), err)
			}
		})
	}
}

func TestAHeadKeepsTheClassesThatItKnowsByName(t *testing.T) {
	options := tuning(t, "detector")
	fixture.Write(t, "own/classes.txt", "red\nblue\n")
	options.Steps, options.Set = 1, []string{"learning_rate=0", "bn_momentum=1"}
	if _, result := mustTrain(t, "", options); result.Evaluation.Score() < 0.9 {
		t.Errorf("it scores %v before it has learnt anything", result.Evaluation.Score())
	}
}

func TestFrozenLayersStayAsTheyAre(t *testing.T) {
	options := tuning(t, "classifier")
	options.Epochs, options.Freeze = 2, 1
	model, result := mustTrain(t, "", options)
	const header = 20
	first := header + 4*model.Network().Layers[0].Parameters
	before, after := fixture.Read(t, options.Weights), fixture.Read(t, result.Weights)
	if before[header:first] != after[header:first] || before[first:first+400] == after[first:first+400] {
		t.Error("the first layer has changed, or the second has not")
	}
	if want := (2*24 + model.Network().Batch - 1) / model.Network().Batch; result.Step != want {
		t.Errorf("two epochs took %d steps, want %d", result.Step, want)
	}
	options.Freeze = 4
	_, _, err := train.Run(t.Context(), "", options)
	wantError(t, err, "nothing to learn")
}

func TestFineTuningResumesToTheSameBytes(t *testing.T) {
	options := tuning(t, "detector")
	options.Epochs = 20
	_, whole := mustTrain(t, "", options)

	options.Out, options.Resume, options.Steps = "broken", true, 25
	mustTrain(t, "", options)
	ctx, cancel := context.WithCancel(t.Context())
	options.Steps, options.Started = 0, func(train.Start) { cancel() }
	if _, _, err := train.Run(ctx, "", options); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	options.Started = nil
	if _, result := mustTrain(t, "", options); result.Step != whole.Step || fixture.Read(t, "out/detector.weights") != fixture.Read(t, "broken/detector.weights") {
		t.Errorf("the weights after step %d differ from those after step %d", result.Step, whole.Step)
	}
}

func TestFineTuningInTheModelsOwnFolderCanBeRepeated(t *testing.T) {
	options := tuning(t, "detector")
	options.Weights, options.Epochs = "base/detector_best.weights", 3
	mustTrain(t, "", options)

	options.Out = "base"
	for range 2 {
		ctx, cancel := context.WithCancel(t.Context())
		options.Started = func(train.Start) { cancel() }
		if _, _, err := train.Run(ctx, "", options); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
	}
	mustTrain(t, "", options)
	if fixture.Read(t, "base/detector.weights") != fixture.Read(t, "out/detector.weights") {
		t.Error("the weights differ from those of an unbroken run")
	}
}

func TestEpochsStretchACfgsSchedule(t *testing.T) {
	fixture.Enter(t)
	options := colours("out")
	options.Epochs, options.Set = 5, []string{"policy=steps", "steps=150,0.9", "scales=.1,.1", "burn_in=60"}
	_, result := mustTrain(t, "classifier.cfg", options)
	saved := fixture.Read(t, "out/classifier.cfg")
	if result.Step != 20 || !strings.Contains(saved, "steps=10,0.9\n") || !strings.Contains(saved, "burn_in=4\n") {
		t.Errorf("took %d steps with\n%s", result.Step, saved)
	}
}

func TestAUsersCfgAndNamesAreNeverReplaced(t *testing.T) {
	fixture.Enter(t)
	fixture.Write(t, "detector.names", "mine\n")
	options := colours(".")
	options.Steps, options.Set = 1, []string{"width=32"}
	for range 2 {
		mustTrain(t, "detector.cfg", options)
	}
	if fixture.Read(t, "detector.cfg") != fixture.DetectorCfg || fixture.Read(t, "detector.names") != "mine\n" {
		t.Error("they have changed")
	}
	model, err := darknet.Open(t.Context(), "detector.weights", onHost)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = model.Close() }()
	if model.Network().Input.W != 32 || !slices.Equal(model.Labels(), fixture.Labels) {
		t.Errorf("the weights alone have the input %v and the names %v", model.Network().Input, model.Labels())
	}
}

func TestWhatCannotBeFineTunedIsRefused(t *testing.T) {
	options := tuning(t, "classifier")
	for want, change := range map[string]func(*train.Options){
		"not trained":      func(o *train.Options) { o.Weights = "model.onnx" },
		"give --data":      func(o *train.Options) { o.Data = "" },
		"no model named":   func(o *train.Options) { o.Weights = "resnet" },
		"no cfg beside it": func(o *train.Options) { o.Weights = "alone.weights" },
		"too few classes":  func(o *train.Options) { o.Data = "one" },
	} {
		fixture.Write(t, "alone.weights", fixture.Read(t, options.Weights))
		fixture.Write(t, "one/sea/0.png", fixture.Read(t, "own/sea/0.png"))
		changed := options
		change(&changed)
		_, _, err := train.Run(t.Context(), "", changed)
		wantError(t, err, want)
	}
}

func TestTinyPicturesGetASmallerInputUnlessOneIsSet(t *testing.T) {
	options := tuning(t, "classifier")
	fixture.Write(t, "base/classifier.cfg", strings.ReplaceAll(fixture.ClassifierCfg, "=16\nheight=16", "=224\nheight=224"))
	options.Steps = 1
	for want, settings := range map[int][]string{128: nil, 224: {"width=224"}} {
		options.Set = settings
		if model, _ := mustTrain(t, "", options); model.Network().Input.H != want {
			t.Errorf("with %q the input is %v, want %d", settings, model.Network().Input, want)
		}
	}
}

func TestAnchorsAreReplacedOnlyIfTheBoxesAreUnlikeThem(t *testing.T) {
	options := tuning(t, "detector")
	options.Steps = 1
	for own, want := range map[string]string{"6,9": "6,9", "2,30": "7,7"} {
		fixture.Write(t, "base/detector.cfg", strings.Replace(fixture.DetectorCfg, "7,7", own, 1))
		if model, _ := mustTrain(t, "", options); model.Network().Last().Section.Peek("anchors") != want {
			t.Errorf("the anchors %s became %s, want %s", own, model.Network().Last().Section.Peek("anchors"), want)
		}
	}
}
