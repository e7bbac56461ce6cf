package train

import (
	"bytes"
	"fmt"
	"path/filepath"

	"github.com/darknet/darknet/curve"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/internal/atomicfile"
)

// drawChart starts to draw the steps so far, and returns a function that waits for the files.
func (t *training) drawChart() (wait func() error) {
	_, _, _ = t.log.sync() // a failure is reported when the log is closed
	var drawing saver
	if len(t.log.entries) == 0 {
		return drawing.wait
	}
	name, info := filepath.Base(t.start.Network.File.Name), t.start.Device
	chart := curve.Chart{
		Title:    name + " on " + t.start.Data,
		Subtitle: fmt.Sprintf("%s, %s kernels, %v", info.Name, info.Kernels, info.Training.Arithmetic),
		Curves:   []curve.Curve{{Name: filepath.Base(t.files.stem), Entries: t.log.entries}},
		Scores:   t.run.Scores, ScoreName: "top-1",
	}
	if t.start.Network.IsDetector() {
		chart.ScoreName = "mAP@0.5"
	}
	t.result.Chart = t.files.charts[0]
	_ = drawing.start(func() error {
		if t.options.Data != data.Synthetic {
			chart.Reference, _ = curve.ReferenceFor(chart.Curves[0])
		}
		var picture bytes.Buffer
		err := chart.WritePNG(&picture)
		for _, path := range t.files.charts {
			if err == nil {
				err = atomicfile.WriteBytes(path, picture.Bytes())
			}
		}
		return err
	})
	return drawing.wait
}
