package main

import (
	"encoding/json"
	"image"
	"image/draw"
	"math"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/fixture"
	"github.com/darknet/darknet/internal/testfiles"
)

type jsonResult struct {
	Source      string
	Frame       *int
	Predictions []darknet.Prediction
	Detections  []darknet.Detection
}

func TestWrongUsageExitsWithTwo(t *testing.T) {
	t.Chdir(t.TempDir())
	for line, want := range map[string]string{
		"trian":                               `unknown command "trian"(?s:.*)train`,
		"train":                               "CFG is missing",
		"train a.cfg b.cfg":                   "a.cfg and b.cfg are both",
		"train a.cfg photo.jpg":               `unexpected argument "photo.jpg"`,
		"train a.cfg a.data --data b":         "both name a data set",
		"train a.cfg --steps 0":               "more than 0",
		"train a.cfg --steps":                 "needs a value",
		"train a.cfg --set batch":             "key=value",
		"classify":                            "INPUT is missing",
		"classify a.cfg photo.jpg":            "WEIGHTS is missing",
		"classify --colour photo.jpg":         "unknown flag",
		"detect photo.jpg":                    "CFG is missing",
		"detect a.cfg a.weights x --thresh 2": "from 0 to 1",
		"devices --device cuda":               "unknown device",
		"devices --precision int8":            "unknown precision",
		"devices --dialect yolo":              "unknown dialect",
		"check no-such-case":                  "no case matches",
		"compare":                             "at least 1 arg",
		"detector fly a.data":                 "one of: calc_anchors",
		"detector map a.data a.cfg":           "takes DATA CFG WEIGHTS",
		"detector map a b c -colour":          "unknown flag -colour",
		"partial a.cfg a.weights out many":    "number of layers",
	} {
		if o := runCommand(t, line).exits(exitUsage).notes(want); o.stdout != "" {
			t.Errorf("darknet %s printed %q as a result", line, o.stdout)
		}
	}
}

func TestEveryCommandHasAnExampleAndCompletes(t *testing.T) {
	for _, command := range newRootCommand(&app{}).Commands() {
		if !command.IsAdditionalHelpTopicCommand() {
			runCommand(t, command.Name()+" --help").succeeds().prints(`Examples:\n.*darknet ` + command.Name())
		}
	}
	for _, line := range []string{"help original", "help detector", "classifier --help"} {
		runCommand(t, line).succeeds().prints(`^  detector map DATA CFG WEIGHTS +eval$`, `^  -iou_thresh X +--iou=X$`)
	}
	runCommand(t, "__complete cla").succeeds().prints("^classify")
	runCommand(t, "__complete train --precision b").succeeds().prints("^bf16")
	runCommand(t, "completion bash").succeeds().prints("__start_darknet")
	runCommand(t, "version").succeeds().prints(`^darknet \S+ \(go`)
}

func TestTrainingAndEvaluatingAClassifier(t *testing.T) {
	fixture.Enter(t)
	runCommand(t, "train classifier.cfg --data set").succeeds().
		notes(`\A.+ kernels, fp32, pjreddie dialect$`).
		prints(`^top-1 100.00%.* on 8 images of set$`, `^300 steps of .* s in all; .*B of device memory$`).
		writes("backup/classifier.weights", "backup/classifier.checkpoint", "backup/classifier.log", "backup/classifier.png", "backup/classifier.yaml")
	runCommand(t, "eval backup/classifier.weights classifier.cfg --data set --json").succeeds().prints(`"images":8`, `"top1":1\b`)
	runCommand(t, "classify classifier.cfg backup/classifier.weights "+redImage).succeeds().prints(`\A *[0-9.]+%: red\n *[0-9.]+%: blue\n\z`)
	runCommand(t, "compare backup/classifier.log backup/classifier.log --chart both.png").succeeds().prints("matches").writes("both.png")
	runCommand(t, "train classifier.cfg --data set --out slow --set learning_rate=0.00001 --json").succeeds().prints(`"step":300`)
	runCommand(t, "compare slow/classifier.log backup/classifier.log").exits(exitFailure).notes("the curves part")
	runCommand(t, "compare slow/classifier.log").exits(exitFailure).notes("give a second log")
}

func TestClassifyingAFolderAsJSON(t *testing.T) {
	enterTrained(t)
	o := runCommand(t, "classify set/test --json --top 1 --out drawn colours.names"+classifierFiles).succeeds().writes("drawn/0.jpg", "drawn/0-2.jpg")
	results := decodeLines[jsonResult](o)
	if len(results) != 8 {
		t.Fatalf("got %d results, want 8", len(results))
	}
	for _, r := range results {
		if p := r.Predictions; r.Frame == nil || len(p) != 1 || p[0].Label != filepath.Base(filepath.Dir(r.Source)) || p[0].Probability > 1 {
			t.Errorf("got %+v", r)
		}
	}
}

func TestDetecting(t *testing.T) {
	enterTrained(t)
	runCommand(t, "eval colours.data --json"+detectorFiles).succeeds().prints(`"images":8`, `"map50":(1\b|0\.9)`)
	runCommand(t, "eval colours.data"+detectorFiles).succeeds().prints(`^ +red +4 `, `^mAP@0.50 `)
	runCommand(t, "detect --json --thresh 1"+detectorFiles+redImage).succeeds().prints(`"detections":\[\]`)
	if exists("predictions.jpg") {
		t.Error("--json drew a picture")
	}
	runCommand(t, "detect"+detectorFiles+redImage).succeeds().prints(`^1: \d+%$`).writes("predictions.jpg")
	runCommand(t, "detect colours.data --out one.png"+detectorFiles+redImage).succeeds().prints(`^red: \d+%$`).writes("one.png")
	runCommand(t, "detect --out one.png"+detectorFiles+"set/test").exits(exitUsage).notes("must be a folder")
	runCommand(t, "detect --out "+redImage+detectorFiles+redImage).exits(exitFailure).notes("would overwrite the input")

	runCommand(t, "detect --out found --save-labels"+detectorFiles+"set/test/red/*.png").succeeds().writes("found/3.jpg")
	if labels := fixture.Read(t, "found/3.txt"); !strings.HasPrefix(labels, "1 0.") {
		t.Errorf("the label file is %q", labels)
	}
	truth := fixture.Read(t, "set/test/red/0.txt")
	runCommand(t, "detect --save-labels"+detectorFiles+redImage).succeeds().notes("is kept")
	if fixture.Read(t, "set/test/red/0.txt") != truth {
		t.Error("a label file was overwritten")
	}
}

func TestNoOutputTakesAnInputsPlace(t *testing.T) {
	enterTrained(t)
	fixture.Write(t, "set/test/red/0.jpg", fixture.Read(t, blueImage))
	fixture.Write(t, "run.log", "1: 2.0, 2.0 avg, 0.1 rate, 1 seconds, 8 images\n")
	for line, input := range map[string]string{
		"partial" + classifierFiles + "classifier.cfg 2":                                             "classifier.cfg",
		"compare run.log run.log --chart ./run.log":                                                  "run.log",
		"detect" + detectorFiles + redImage + " --results detector.weights":                          "detector.weights",
		"detect" + detectorFiles + "set/test/red --out set/test/red":                                 "set/test/red/0.jpg",
		"detect" + detectorFiles + redImage + " set/test/red/0.jpg --out set/test/red --save-labels": "set/test/red/0.txt",
	} {
		before := fixture.Read(t, input)
		runCommand(t, line).exits(exitFailure).notes("would overwrite the input")
		if fixture.Read(t, input) != before {
			t.Errorf("darknet %s changed %s", line, input)
		}
	}
	runCommand(t, "partial"+classifierFiles+"set 2").exits(exitFailure).notes("not a file")
}

// fullDisk is an output that takes nothing.
type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

func TestResultsThatCannotBePrintedFailTheCommand(t *testing.T) {
	enterTrained(t)
	for _, line := range []string{"version", "inspect classifier.cfg", "eval colours.data" + classifierFiles, "detect --json" + detectorFiles + redImage} {
		var notes strings.Builder
		code := run(t.Context(), strings.Fields(line+" --device host"), nil, fullDisk{}, &notes)
		if code != exitFailure || !strings.Contains(notes.String(), "no space left") {
			t.Errorf("darknet %s: exit code %d and the notes %q", line, code, &notes)
		}
	}
}

func TestTheBuiltInModelNamesTheSamplePhoto(t *testing.T) {
	photo := testfiles.Repository(t, "examples/cat.jpg")
	t.Chdir(t.TempDir())
	runCommand(t, "classify", photo).succeeds().prints(`\A *[0-9.]+%: cat$`).notes("knows only ten classes")
}

func TestInspectingAndCuttingWeights(t *testing.T) {
	enterTrained(t)
	report := decodeLines[inspection](runCommand(t, "inspect --json"+classifierFiles).succeeds())[0]
	if size := len(fixture.Read(t, "classifier.weights")); len(report.Layers) != 6 || report.Outputs != 2 || report.WeightsBytes != int64(size) {
		t.Errorf("got %+v, want 6 layers, 2 outputs and %d bytes", report, size)
	}
	runCommand(t, "inspect cfg/cifar.cfg").succeeds().prints(`^ +0  convolutional +28x28x128`, "10 outputs")
	runCommand(t, "partial"+classifierFiles+"start.conv.2 2").succeeds()
	runCommand(t, "inspect detector.cfg start.conv.2").succeeds().prints("backbone.*before layer 2")
	runCommand(t, "train detector.cfg start.conv.2 colours.data --steps 2").succeeds().notes("layers from 2 on", "steps 1 to 2")
}

func TestBenchAndCheck(t *testing.T) {
	fixture.Enter(t)
	runCommand(t, "bench classifier.cfg --time 5ms --layers --batch 3 --size 24x8").succeeds().prints(`12x4x8 +Conv`, `inference, batch 3, 24x8, on .*: [0-9.]+ ms`)
	runCommand(t, "bench detector.cfg --time 5ms --json").succeeds().prints(`"ms":[0-9.]+`, `"work":"inference"`)
	runCommand(t, "bench classifier.cfg --time 5ms --train --layers").succeeds().prints("ConvWeightDelta", "training, batch 8")
	runCommand(t, "check --quick ^copy/").succeeds().prints("^ok +copy/").notes(`[1-9]\d* passed, 0 failed`)
	runCommand(t, "devices").succeeds().prints("^host")
}

func TestThePublishedClassifierScoresAsInDarknet(t *testing.T) {
	folder, archive := testfiles.Shared(t, "models/cifar_small"), testfiles.Shared(t, "cifar10/part1.tar.gz")
	t.Chdir(t.TempDir())
	if output, err := exec.CommandContext(t.Context(), "tar", "xzf", archive, "cifar/test", "cifar/labels.txt").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	runCommand(t, "eval --data cifar --top 2", folder+"/cifar_small.cfg", folder+"/cifar_small_rgb.weights").succeeds().
		prints(`^top-1 72.0\d%, top-2 87.4\d% on 10000 images`)
}

func TestThePublishedDetectorFindsWhatDarknetFinds(t *testing.T) {
	model, folder := testfiles.Shared(t, "models/yolo-fastest-1.1")+"/yolo-fastest-1.1", testfiles.Shared(t, "images")
	type box struct {
		Name             string
		Prob, X, Y, W, H float32
	}
	var expected struct {
		Images map[string]struct {
			Lossless   bool
			Detections []box
			Below      []box `json:"just_below_thresh"`
		}
	}
	if err := json.Unmarshal([]byte(fixture.Read(t, folder+"/expected.json")), &expected); err != nil || len(expected.Images) == 0 {
		t.Fatal("no expected results: ", err)
	}
	for name, want := range expected.Images {
		tolerance := 0.02
		if want.Lossless {
			tolerance = 1e-3
		}
		same := func(b box, d darknet.Detection) bool {
			apart := func(a, b float32) float64 { return math.Abs(float64(a - b)) }
			return b.Name == d.Label && max(apart(b.Prob, d.Probability), apart(b.X, d.X), apart(b.Y, d.Y), apart(b.W, d.W), apart(b.H, d.H)) <= tolerance
		}
		got := decodeLines[jsonResult](runCommand(t, "detect --json", model+".cfg", model+".weights", filepath.Join(folder, name)).succeeds())[0].Detections
		for _, b := range want.Detections {
			if !slices.ContainsFunc(got, func(d darknet.Detection) bool { return same(b, d) }) {
				t.Errorf("%s: missed %+v", name, b)
			}
		}
		for _, d := range got {
			if !slices.ContainsFunc(slices.Concat(want.Detections, want.Below), func(b box) bool { return same(b, d) }) {
				t.Errorf("%s: made up %+v", name, d)
			}
		}
	}
}

func TestDebiansDarknetReadsOurWeights(t *testing.T) {
	const original = "/usr/bin/darknet"
	if !exists(original) {
		t.Skip("needs Debian's darknet")
	}
	enterTrained(t)
	// Half red and half blue, so that the probabilities are far from 0 and 1.
	picture := image.NewRGBA(image.Rect(0, 0, 16, 16))
	draw.Draw(picture, picture.Rect, fixture.Image(0, image.Pt(-7, 1)), image.Point{}, draw.Src)
	draw.Draw(picture, image.Rect(8, 0, 16, 16), fixture.Image(1, image.Pt(0, 1)), image.Point{}, draw.Src)
	fixture.Write(t, "both.png", fixture.PNG(t, picture))
	const line = "classifier predict colours.data" + classifierFiles + "both.png -t 2"
	theirs, err := exec.CommandContext(t.Context(), original, strings.Fields(line)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	ours := runCommand(t, line).succeeds().stdout
	read := func(output string) (percent float64, label string) {
		match := regexp.MustCompile(`([0-9.]+)%: (\w+)`).FindStringSubmatch(output)
		if match == nil {
			t.Fatalf("no prediction in %q", output)
		}
		percent, _ = strconv.ParseFloat(match[1], 64)
		return percent, match[2]
	}
	want, wantLabel := read(string(theirs))
	if got, label := read(ours); label != wantLabel || math.Abs(got-want) > 0.5 || got > 99 {
		t.Errorf("we print %q and the original %q", ours, theirs)
	}
}
