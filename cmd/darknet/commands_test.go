package main

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/data"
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
		"trian":                                                  `unknown command "trian"(?s:.*)train`,
		"train":                                                  "CFG is missing",
		"train a.cfg b.cfg":                                      "a.cfg and b.cfg are both",
		"train a.cfg photo.jpg":                                  `unexpected argument "photo.jpg"`,
		"train --model a.weights cells":                          "goes after --data",
		"run a.npy --out o":                                      "with --model",
		"detect a.onnx --model b.onnx x.jpg":                     "both name a model",
		"detect a.cfg resnet18 x.jpg":                            "both name a model",
		"detect --input-size big x.jpg":                          "640x480",
		"detect --time-limit soon x.jpg":                         "1m30s",
		"detect --log a.jpg b.jpg":                               "ends in .log",
		"serve --listen eight":                                   "a port or HOST:PORT",
		"serve --max-body 1,5MB":                                 "1.5GB",
		"train a.cfg a.data --data b":                            "both name a data set",
		"train a.cfg --steps 0":                                  "more than 0",
		"train a.cfg --steps":                                    "needs a value",
		"train a.cfg --set batch":                                "key=value",
		"classify":                                               "INPUT is missing",
		"classify a.cfg photo.jpg":                               "WEIGHTS is missing",
		"classify --colour photo.jpg":                            "unknown flag",
		"detect a.weights photo.jpg":                             "CFG is missing",
		"detect a.cfg a.weights x --thresh 2":                    "from 0 to 1",
		"devices --device cuda":                                  "unknown device",
		"devices --precision int4":                               "unknown precision",
		"devices --dialect yolo":                                 "unknown dialect",
		"check no-such-case":                                     "no case matches",
		"compare a.log --chart c.svg":                            "end c.svg in .png",
		"detect a.cfg a.weights x --out a.json --results b.json": "both name",
		"compare":                          "at least 1 arg",
		"detector fly a.data":              "one of: calc_anchors",
		"detector map a.data a.cfg":        "takes DATA CFG WEIGHTS",
		"detector map a b c -colour":       "unknown flag -colour",
		"partial a.cfg a.weights out many": "number of layers",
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
	fixture.Write(t, "named.yaml", "cfg: detector.cfg\nlabels: [blue, red]\n")
	fixture.Write(t, "named.weights", fixture.Read(t, "detector.weights"))
	runCommand(t, "eval detector.cfg named.weights --data set/test").succeeds().prints(`^ +red +4 `)
	runCommand(t, "detect --json --thresh 1"+detectorFiles+redImage).succeeds().prints(`"detections":\[\]`)
	if exists("predictions.jpg") {
		t.Error("--json drew a picture")
	}
	runCommand(t, "detect"+detectorFiles+redImage).succeeds().prints(`^1: \d+%$`).writes("predictions.jpg")
	runCommand(t, "detect colours.data --out one.png"+detectorFiles+redImage).succeeds().prints(`^red: \d+%$`).writes("one.png")
	runCommand(t, "detect --out one.bmp"+detectorFiles+redImage).exits(exitUsage).notes("not into one.bmp")
	runCommand(t, "detect --out one.png"+detectorFiles+"set/test").exits(exitUsage).notes("must be a folder")
	runCommand(t, "detect --out "+redImage+detectorFiles+redImage).exits(exitFailure).notes("would overwrite the input")

	runCommand(t, "detect --out found --save-labels"+detectorFiles+"set/test/red/*.png").succeeds().writes("found/3.png", "found/classes.txt", "found/drawn/3.jpg")
	if images, err := data.Expand([]string{"found"}); err != nil || len(images) != 4 || fixture.Read(t, "found/0.png") != fixture.Read(t, redImage) {
		t.Errorf("the labelled set has the images %v (%v)", images, err)
	}
	if labels := fixture.Read(t, "found/3.txt"); !strings.HasPrefix(labels, "1 0.") {
		t.Errorf("the label file is %q", labels)
	}
	truth := fixture.Read(t, "set/test/red/0.txt")
	runCommand(t, "detect --save-labels"+detectorFiles+redImage).succeeds().notes("is kept")
	if fixture.Read(t, "set/test/red/0.txt") != truth {
		t.Error("a label file was overwritten")
	}
}

func TestSavedLabelsSpareThoseInALabelsFolder(t *testing.T) {
	enterTrained(t)
	const truth = "0 0.5 0.5 0.1 0.1\n"
	fixture.Write(t, "mine/images/old.png", fixture.Read(t, redImage))
	fixture.Write(t, "mine/images/new.png", fixture.Read(t, redImage))
	fixture.Write(t, "mine/labels/old.txt", truth)
	for _, out := range []string{"--out mine/labels", ""} {
		runCommand(t, "detect mine/images --save-labels"+detectorFiles+out).succeeds().notes("old.txt is kept").writes("mine/labels/new.txt")
		if fixture.Read(t, "mine/labels/old.txt") != truth || exists("mine/images/old.txt") {
			t.Errorf("with %q, a label file was overwritten or hidden", out)
		}
	}
}

func TestNoOutputTakesAnInputsPlace(t *testing.T) {
	enterTrained(t)
	fixture.Write(t, "set/test/red/0.jpg", fixture.Read(t, blueImage))
	fixture.Write(t, "mine/a.png", fixture.Read(t, redImage))
	fixture.Write(t, "mine/a.jpg", fixture.Read(t, blueImage))
	fixture.Write(t, "scans.pgm", "a log with an odd name")
	fixture.Write(t, "run.log", "1: 2.0, 2.0 avg, 0.1 rate, 1 seconds, 8 images\n")
	for line, input := range map[string]string{
		"partial" + classifierFiles + "classifier.cfg 2":                    "classifier.cfg",
		"grid scans.pgm --out scans.yaml":                                   "scans.pgm",
		"detect" + detectorFiles + "mine/a.png --out mine":                  "mine/a.jpg",
		"compare run.log run.log --chart ./run.log":                         "run.log",
		"detect" + detectorFiles + redImage + " --results detector.weights": "detector.weights",
		"detect" + detectorFiles + "test.txt --results " + redImage:         redImage,
		"detect" + detectorFiles + "set/test/red --out set/test/red":        "set/test/red/0.jpg",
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

func TestCIFARIsDownloadedOnlyWhereItIsMissing(t *testing.T) {
	fixture.Enter(t)
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("not the archive")) }))
	defer mirror.Close()
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData", "DARKNET_DATA"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("DARKNET_CIFAR_URL", mirror.URL)
	const line = "train cfg/cifar-small.cfg --steps 1 --set batch=2"
	runCommand(t, line).exits(exitFailure).notes(`^downloading CIFAR-10 \(170`, "checksum", `put it at data.cifar.cifar-10-binary\.tar\.gz`, "--data synthetic")

	for _, batch := range strings.Fields("data_batch_1 data_batch_2 data_batch_3 data_batch_4 data_batch_5 test_batch") {
		fixture.Write(t, "data/cifar/"+batch+".bin", strings.Repeat("\x03", 3073))
	}
	runCommand(t, line).succeeds().notes("on CIFAR-10: 5 images").prints("^1 step of")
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

func TestTrainingGoesOnWithTheRecordedClasses(t *testing.T) {
	fixture.Enter(t)
	const train = "train detector.cfg colours.data --steps "
	runCommand(t, train+"1 --set Classes=3").succeeds()
	runCommand(t, train+"2 --resume").succeeds().notes("steps 2 to 2")
	runCommand(t, train+"1 saved/detector.weights --out more").succeeds().notes("steps 3 to 3")
	runCommand(t, "inspect detector.cfg more/detector.weights").succeeds()
}

func TestOutputsGetTheirFoldersAndSpareTheInputs(t *testing.T) {
	enterTrained(t)
	runCommand(t, "detect --log a/run.log --mot b/tracks.txt --results c/found.json --time-limit 1m"+detectorFiles+redImage).
		succeeds().writes("b/tracks.txt", "c/found.json")
	if log := fixture.Read(t, "a/run.log"); !strings.Contains(log, "Predicted in") {
		t.Errorf("the log has %q", log)
	}
	fixture.Write(t, "list.txt", redImage)
	runCommand(t, "detect --log list.txt list.txt"+detectorFiles).exits(exitFailure).notes("the input list.txt")
	runCommand(t, "detect detector.cfg --model detector.weights --mot detector.weights "+redImage).exits(exitFailure).notes("the input detector.weights")
}
