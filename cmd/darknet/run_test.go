package main

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/fixture"
	"github.com/darknet/darknet/internal/npy"
	"github.com/darknet/darknet/internal/testfiles"
)

func TestAnONNXModelWorksInTheCommands(t *testing.T) {
	t.Chdir(t.TempDir())
	fixture.Write(t, "net.cfg", "[net]\nwidth=8\nheight=6\nchannels=3\n[convolutional]\nfilters=10\nsize=3\n[avgpool]\n[softmax]\n")
	runCommand(t, "train net.cfg --data synthetic --steps 1").succeeds()
	runCommand(t, "export net.cfg backup/net.weights --out net.onnx").succeeds()
	var array bytes.Buffer
	values := make([]float32, 2*3*6*8)
	for i := range values {
		values[i] = float32(i%13) / 3
	}
	if err := npy.Write(&array, []int{2, 3, 6, 8}, values); err != nil {
		t.Fatal(err)
	}
	fixture.Write(t, "output.npy", array.String())

	runCommand(t, "run --model net.onnx output.npy --out onnx").succeeds().prints(`^onnx/output.npy: \[2 10\]$`)
	runCommand(t, "run net.cfg backup/net.weights output.npy --out cfg").succeeds()
	_, got, _ := npy.Decode([]byte(fixture.Read(t, "onnx/output.npy")))
	_, want, _ := npy.Decode([]byte(fixture.Read(t, "cfg/output.npy")))
	if len(want) != 20 || !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-6 }) {
		t.Errorf("the export gives %v, and the cfg %v", got, want)
	}

	runCommand(t, "inspect --model net.onnx").succeeds().prints(`convolutional +6x4x10`, `ONNX$`)
	runCommand(t, "inspect net.onnx").succeeds().prints(`ONNX$`)
	runCommand(t, "classify", testfiles.Repository(t, "examples/cat.jpg"), "net.onnx").succeeds().notes(`ONNX, 8x6`)
	runCommand(t, "eval net.cfg backup/net.weights --data synthetic --input-mean 0.5").exits(exitUsage).notes("--input-mean is for ONNX")
	runCommand(t, "bench --model net.onnx --batch 2 --time 1ms").succeeds()
	runCommand(t, "eval --model net.onnx --data synthetic --input-scale 2 --input-bgr").succeeds().notes(`8x6 BGR from 0 to 1 --input-scale 2`)
	runCommand(t, "run --model net.onnx output.npy --out .").exits(exitFailure).notes("output.npy")
	runCommand(t, "run --model net.onnx onnx/output.npy --out o").exits(exitFailure).notes(`takes "images" of \[any 3 6 8\], not \[2 10\]`)
	runCommand(t, "train --model net.onnx --data synthetic").exits(exitFailure).notes("not trained")
	runCommand(t, "export --model net.onnx --out again.onnx").exits(exitFailure).notes("ONNX file already")
}

func TestAPublishedONNXDetectorFindsTheDog(t *testing.T) {
	model, photo := testfiles.Shared(t, "models/onnx/FastestDet.onnx"), testfiles.Shared(t, "images/dog.jpg")
	t.Chdir(t.TempDir())
	runCommand(t, "detect --thresh 0.7 --model", model, photo).succeeds().prints(`^dog: 8\d%`, `^bicycle: 7\d%`)
}

func TestOutputsKeepToTheirFolder(t *testing.T) {
	got := arrayPaths("out", []darknet.Array{{Name: "../up"}, {Name: "a/b"}, {Name: "A:b"}, {Name: ""}})
	if want := []string{"out/.._up.npy", "out/a_b.npy", "out/A_b_2.npy", "out/_3.npy"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
