package results

import (
	"testing"

	"github.com/darknet/darknet/detect"
)

func TestRecallIgnoresClasses(t *testing.T) {
	near, far := detect.Box{X: 0.25, Y: 0.25, W: 0.25, H: 0.25}, detect.Box{X: 0.75, Y: 0.75, W: 0.25, H: 0.25}
	var r Recall
	r.Add([]detect.Detection{{Class: 1, Probability: 0.1, Box: near}, {Class: 2, Probability: 0.2, Box: near}}, []detect.Object{{Box: near}, {Box: far}})
	if want := (Recall{Images: 1, Proposals: 1, Objects: 2, Found: 1, Overlaps: 1}); r != want {
		t.Errorf("got %+v, want %+v", r, want)
	}
}
