package main

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/darknet/darknet/internal/fixture"
)

func TestOriginalCommandLinesBecomeOurs(t *testing.T) {
	for line, want := range map[string]string{
		"classifier train d c w -clear -gpus 0,1":    "train --clear --device=opencl:0,1 -- d c w",
		"-i 1 detector -dont_show train d c -map":    "train --device=opencl:1 --validate -- d c",
		"detector test d c w -i -1 --threads 2":      "detect --paths-from-stdin --device=host --threads 2 -- d c w",
		"detector map d c w -iou_thresh .75":         "eval --iou=.75 -- d c w",
		"detect c.cfg w.weights -thresh .1 x.jpg":    "detect --thresh=.1 -- c.cfg w.weights x.jpg",
		"yolo test c w x -thresh .3":                 "detect --thresh=0.2 --nms=0.4 --thresh=.3 -- c w x",
		"-nogpu classify c.cfg w.weights x.jpg":      "classify --device=host -- c.cfg w.weights x.jpg",
		"classify --labels -t x.jpg":                 "classify --labels -t x.jpg",
		"classify --json -- -nogpu":                  "classify --json -- -nogpu",
		"detector calc_anchors d -num_of_clusters 6": "anchors --count=6 -- d",
	} {
		a := &app{}
		if got, err := a.translate(newRootCommand(a), strings.Fields(line)); err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s became %q (%v), want %s", line, got, err, want)
		}
	}
}

func TestOriginalTrainingLinesAndFiles(t *testing.T) {
	const number = `\d+\.\d{6}`
	for _, c := range []struct {
		line, prints string
		files        []string
	}{
		{"classifier train colours.data classifier.cfg", `^2, 0\.500: N, N avg, N rate, N seconds, 16 images$`,
			[]string{"saved/classifier.backup", "saved/classifier.weights"}},
		{"classifier train colours.data classifier.cfg -topk -dont_show", `^2, 0\.500: .* 16 images, N hours left\n7: top 1: N`,
			[]string{"saved/classifier_last.weights", "saved/classifier_final.weights", "saved/classifier_best.weights", "chart.png"}},
		{"detector train colours.data detector.cfg -map", `^ 2: N, N avg loss, N rate, N seconds, 16 images, N hours left$(?s:.*)mean average precision`,
			[]string{"saved/detector_last.weights", "saved/detector_final.weights", "saved/detector_best.weights", "chart.png"}},
		{"detector train colours.data detector.cfg --dialect pjreddie", `^2: N, N avg, N rate, N seconds, 16 images$`,
			[]string{"saved/detector.backup", "saved/detector_final.weights"}},
	} {
		fixture.Enter(t)
		runCommand(t, c.line+" --steps 2").succeeds().prints(strings.ReplaceAll(c.prints, "N", number)).writes(c.files...)
	}
}

func TestOriginalClassifierCommands(t *testing.T) {
	enterTrained(t)
	runCommand(t, "classifier valid colours.data"+classifierFiles).succeeds().prints(`^7: top 1: 1.000000, top 1: 1.000000$`)
	runCommand(t, "classifier predict colours.data"+classifierFiles+redImage).succeeds().prints(`\A *\d+\.\d\d%: red\n\z`)
	runCommand(t, "classifier predict colours.data -t 2 -dont_show"+classifierFiles+redImage).succeeds().
		prints(`Predicted in [0-9.]+ milli-seconds.\nred: [01]\.\d{6}\nblue: 0\.\d{6}\n\z`)
	runWithInput(t, redImage+"\r\n\nnothing.png\n"+strings.ReplaceAll(blueImage, "/", `\`), "classifier predict colours.data"+classifierFiles).
		exits(exitFailure).prints(`^Enter Image Path: set/test/red/0.png: Predicted.*\n.*%: red\n(?s:.*)%: blue$`).notes("nothing.png")

	// The original knows its arguments by their places.
	fixture.Write(t, "network.txt", fixture.ClassifierCfg)
	fixture.Write(t, "settings", fixture.Read(t, "colours.data"))
	runCommand(t, "classifier predict settings network.txt classifier.weights "+blueImage).succeeds().prints("%: blue")
}

func TestOriginalDetectorCommands(t *testing.T) {
	enterTrained(t)
	const test = "detector test colours.data" + detectorFiles
	runWithInput(t, blueImage+"\n"+redImage+"\n", test+"-ext_output -dont_show -out result.json").succeeds().
		prints(`^red: \d+%\t\(left_x: [ \d-]{4}   top_y: [ \d-]{4}   width: [ \d]{4}   height: [ \d]{4}\)$`).writes("predictions.jpg")
	var frames []struct {
		ID       int `json:"frame_id"`
		Filename string
		Objects  []struct {
			Class int `json:"class_id"`
			Name  string
			Box   map[string]float64 `json:"relative_coordinates"`
		}
	}
	if err := json.Unmarshal([]byte(fixture.Read(t, "result.json")), &frames); err != nil || len(frames) != 2 {
		t.Fatalf("result.json has %d frames (%v), want 2", len(frames), err)
	}
	if f := frames[1]; f.ID != 2 || f.Filename != redImage || f.Objects[0].Class != 1 || f.Objects[0].Name != "red" || f.Objects[0].Box["center_x"] == 0 {
		t.Errorf("the second frame is %+v", f)
	}
	runCommand(t, test+redImage+" -out drawn --dialect pjreddie -thresh 0.1").succeeds().prints(`Predicted in [0-9.]+ seconds`, `^red: \d+%$`).writes("drawn.jpg")
	fixture.Write(t, "new.png", fixture.Read(t, redImage))
	runCommand(t, test+"new.png -save_labels -letter_box").succeeds().writes("new.txt")

	runCommand(t, "detector map colours.data"+detectorFiles+"-iou_thresh 0.25 -points 11").succeeds().
		prints(`^class_id = 1, name = red, ap = \d+\.\d\d%`, "used 11 Recall-points", `mean average precision \(mAP@0\.25\) = [01]\.\d{6}, or \d+\.\d\d %`)
	runCommand(t, "detector calc_anchors colours.data -num_of_clusters 1 -width 64 -height 64").succeeds().prints("^anchors =  28, 28$").writes("anchors.txt")

	runCommand(t, "results data.yaml"+detectorFiles).exits(exitUsage).notes(`takes a \.data file`)
	runCommand(t, "detector valid colours.data"+detectorFiles).succeeds().matches(fixture.Read(t, "results/comp4_det_test_red.txt"), []string{`^3( \d+\.\d{6}){5}$`})
	fixture.Write(t, "coco.data", fixture.Read(t, "colours.data")+"eval = coco\n")
	runCommand(t, "detector valid coco.data"+detectorFiles).succeeds().matches(fixture.Read(t, "results/coco_results.json"), []string{`"category_id":2,"image_id":3,`})
}
