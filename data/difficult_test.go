package data

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestDifficultLabelsAndTooFewClasses(t *testing.T) {
	folder := t.TempDir()
	for name, content := range map[string]string{
		"voc.data": "valid=valid.txt\ndifficult=hard.txt\nnames=voc.names", "voc.names": "cat\ndog",
		"valid.txt": "a.ppm", "a.ppm": "P6 1 1 255 rgb", "a.txt": "1 0.5 0.5 0.2 0.2",
		"hard.txt": "difficult_a.jpg", "difficult_a.txt": "0 0.25 0.25 0.125 0.125", // VOC's script writes no such image
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(folder, "voc.data")
	set, err := Open(path, Options{Detector: true, Classes: 2, Warn: func(message string) { t.Error(message) }})
	if err != nil {
		t.Fatal(err)
	}
	got := slices.Collect(set.Test.All(3))[0]
	if len(got.Boxes) != 1 || !slices.Equal(got.Difficult, []Box{{X: 0.25, Y: 0.25, W: 0.125, H: 0.125}}) {
		t.Errorf("got %+v", got)
	}
	if _, err := Open(path, Options{Detector: true, Classes: 1}); err == nil || !strings.Contains(err.Error(), "--set classes=2") {
		t.Errorf("with one class: %v", err)
	}
}
