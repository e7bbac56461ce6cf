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
	"testing"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/fixture"
	"github.com/darknet/darknet/internal/testfiles"
)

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
