package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/darknet/darknet/internal/fixture"
	"github.com/darknet/darknet/internal/testfiles"
)

func TestANameIsAModelUnlessAFileHasIt(t *testing.T) {
	photo := fixture.Read(t, testfiles.Repository(t, "examples/cat.jpg"))
	t.Chdir(t.TempDir())
	fixture.Write(t, "resnet18/cat.jpg", photo)
	runCommand(t, "classify resnet18").succeeds().prints(`%: cat$`)
	runCommand(t, "classify resnet50 resnet18").exits(exitFailure).notes("resnet50 is not on this machine")
}

func TestModelsAreListedAndUnknownNamesRefused(t *testing.T) {
	runCommand(t, "models").succeeds().prints(`^resnet50 +classify +102.5 MB +no .*Apache-2.0`)
	runCommand(t, "models --json").succeeds().prints(`^{"name":"yolo-fastest","task":"detect","bytes":1393953,"cached":false`)
	runCommand(t, "models pull resnet51").exits(exitUsage).notes("resnet18, resnet50")
	runCommand(t, "inspect --model resnet51").exits(exitUsage).notes("resnet18, resnet50")
	runCommand(t, "inspect a.cfg --model resnet50").exits(exitUsage).notes("only one")
	runCommand(t, "inspect --model resnet50").exits(exitFailure).notes("Fetch .*model.safetensors and put it at")
}

// useYOLOFastest gives the test a cache that holds the default detector.
func useYOLOFastest(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("DARKNET_MODELS", folder)
	for _, name := range []string{"yolo-fastest-1.1.cfg", "yolo-fastest-1.1.weights"} {
		fixture.Write(t, filepath.Join(folder, name), fixture.Read(t, testfiles.Shared(t, "models/yolo-fastest-1.1/"+name)))
	}
}

func TestDetectHasADefaultModel(t *testing.T) {
	useYOLOFastest(t)
	runCommand(t, "detect --json", testfiles.Shared(t, "images/dog.jpg")).succeeds().prints(`"label":"dog"`).notes("yolo-fastest, the default")
	runCommand(t, "models --json").succeeds().prints(`"name":"yolo-fastest",.*"cached":true`)
}

func TestWeightsFindTheCfgAndNamesBesideThem(t *testing.T) {
	fixture.Enter(t)
	runCommand(t, "train detector.cfg colours.data --steps 1 --set width=32 --set height=32 --out out").succeeds()
	runCommand(t, "inspect --model out/detector_best.weights").succeeds().prints(`input +32x32x3`)
	runCommand(t, "eval out/detector.weights colours.data").succeeds().prints(`blue`)

	fixture.Write(t, "other/net_final.weights", fixture.Read(t, "out/detector.weights"))
	runCommand(t, "inspect --model other/net_final.weights").exits(exitFailure).notes("no cfg beside it")
	fixture.Write(t, "other/net.cfg", fixture.DetectorCfg)
	fixture.Write(t, "other/net.names", "sea\nfire\n")
	runCommand(t, "detect --model other/net_final.weights --thresh 0 --json set/test/red/0.png").succeeds().prints(`"label":"fire"`)
}

// This is the one test that reaches out of the machine.
func TestResNetGivesTimmsProbability(t *testing.T) {
	photo := testfiles.Shared(t, "images/dog-320x320.png")
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Skip(err)
	}
	t.Setenv("DARKNET_MODELS", filepath.Join(cache, "darknet", "models"))
	if pulled := runCommand(t, "models pull resnet18"); pulled.code != exitSuccess {
		t.Skip(pulled.stderr)
	}
	// timm gives 0.804.
	runCommand(t, "classify --model resnet18 --top 1 --json", photo).succeeds().prints(`"class":249,"label":"malamute","probability":0\.80[34]`)
}

func TestANamedONNXModelHasItsOwnThreshold(t *testing.T) {
	folder, photo := t.TempDir(), testfiles.Shared(t, "images/dog.jpg")
	t.Setenv("DARKNET_MODELS", folder)
	file := testfiles.Shared(t, "models/onnx/FastestDet.onnx")
	fixture.Write(t, filepath.Join(folder, "FastestDet.onnx"), fixture.Read(t, file))
	named := runCommand(t, "detect --json --model fastestdet", photo).succeeds().prints(`"label":"dog"`)
	if want := runCommand(t, "detect --json --thresh 0.65 --model", file, photo).succeeds(); named.stdout != want.stdout {
		t.Errorf("got %s, want %s", named.stdout, want.stdout)
	}
	runCommand(t, "train --model fastestdet --data synthetic --out", folder).exits(exitFailure).notes("not trained")
}
