package results

import (
	"image"
	"os"
	"strings"
	"testing"

	"github.com/darknet/darknet/detect"
)

func TestClassesOfOneNameGetFilesOfTheirOwn(t *testing.T) {
	t.Chdir(t.TempDir())
	w, err := CreateVOC("det_", []string{"../crane", ".._crane"})
	if err != nil {
		t.Fatal(err)
	}
	_ = w.Add(Image{Source: "a.jpg", Size: image.Pt(9, 9)}, []detect.Detection{{Class: 0, Probability: 0.5}, {Class: 1, Probability: 0.25}})
	_ = w.Close()
	for name, want := range map[string]string{"det_.._crane.txt": "a 0.50", "det_.._crane-2.txt": "a 0.25"} {
		if got, err := os.ReadFile(name); !strings.HasPrefix(string(got), want) {
			t.Errorf("%s holds %q, %v", name, got, err)
		}
	}
}
