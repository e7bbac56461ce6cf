package main

import (
	"strings"
	"testing"

	"github.com/darknet/darknet/internal/fixture"
)

func TestExportWritesTheModelWithItsLabels(t *testing.T) {
	t.Chdir(t.TempDir())
	fixture.Write(t, "finder.cfg", fixture.DetectorCfg)
	fixture.Write(t, "three.names", "ant\nbee\ncat\n")
	runCommand(t, "train finder.cfg --set classes=10 --data synthetic --steps 1").succeeds()
	const export = "export finder.cfg backup/finder.weights "

	runCommand(t, export+"three.names --set width=48 --out finder.onnx").succeeds().prints(`^finder.onnx: .*\[batch, 3, \d+, 48\]`)
	if file := fixture.Read(t, "finder.onnx"); !strings.Contains(file, `["ant","bee","cat","3",`) || !strings.Contains(file, "scores") {
		t.Error("the file lacks the labels or the scores")
	}
	runCommand(t, export+"--set classes=2 --out finder.onnx").exits(exitFailure).notes("another number of classes")
	runCommand(t, export+"--out absent/finder.onnx").exits(exitFailure).notes("cannot write absent")
	runCommand(t, export+"--out backup/finder.weights").exits(exitUsage).notes(`ends in \.onnx`)
}
