package main

import (
	"os"
	"path/filepath"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/labelfile"
	"github.com/darknet/darknet/internal/results"
)

// openOutputs makes ready all that the flags ask to be written, and spares the inputs.
func (d *detector) openOutputs(inputs []string) error {
	picturePath, resultsPath := d.outputPaths()
	t := &d.tracking
	if t.motPath != "" && d.hasVideo && len(d.job.Inputs) > 1 {
		return usagef("--mot holds one sequence: give one video, or images alone")
	}
	for _, path := range []string{resultsPath, t.motPath} {
		if err := prepareFile(path, inputs); err != nil {
			return err
		}
	}
	if err := d.drawInto(picturePath); err != nil {
		return err
	}
	if d.savesLabels {
		if err := d.saveLabels(); err != nil {
			return err
		}
	}
	if t.motPath != "" {
		file, err := os.Create(t.motPath)
		if err != nil {
			return err
		}
		t.mot = file
	}
	if resultsPath != "" {
		export, err := results.CreateJSON(resultsPath, d.names)
		if err != nil {
			return err
		}
		d.exports = append(d.exports, export)
	}
	if d.streamAddress != "" {
		address, err := resolveAddress("--json-port", d.streamAddress)
		if err != nil {
			return err
		}
		stream, err := results.ServeJSON(address.String(), d.names)
		if err != nil {
			return err
		}
		d.exports = append(d.exports, stream)
		d.notef("results at http://%s", stream.Address)
	}
	return nil
}

// closeOutputs is for defer.
func (d *detector) closeOutputs(err *error) {
	for _, export := range d.exports {
		closeInto(err, export)
	}
	if d.tracking.mot != nil {
		closeInto(err, d.tracking.mot)
	}
}

// outputPaths sorts out --out, which names a JSON file in AlexeyAB's Darknet and a picture without
// its ending in pjreddie's.
func (d *detector) outputPaths() (picturePath, resultsPath string) {
	switch picturePath, resultsPath = d.out, d.resultsPath; {
	case hasEnding(d.out, ".json"), d.original.NamesOut && d.model.Network().Dialect == compute.AlexeyAB && !hasEnding(d.out, ".jpg", ".png"):
		picturePath, resultsPath = "", d.out
	case d.original.NamesOut && !hasEnding(d.out, ".jpg", ".png"):
		picturePath += ".jpg"
	}
	if picturePath == "" && !d.json && !d.hasVideo && (len(d.job.Inputs) == 1 || d.original.Used) {
		picturePath = "predictions.jpg"
	}
	return picturePath, resultsPath
}

// saveLabels moves the drawn pictures out of the folder of labels, where they would spoil a training run.
func (d *detector) saveLabels() error {
	labels := &results.LabelFiles{Folder: d.job.Folder, Names: d.names, Replace: d.original.Used, Warn: d.warn}
	if d.exports = append(d.exports, labels); d.job.Folder == "" {
		return nil
	}
	d.job.Folder = filepath.Join(d.job.Folder, "drawn")
	if err := atomicfile.PrepareFolder(d.job.Folder); err != nil {
		return err
	}
	return atomicfile.WriteBytes(filepath.Join(d.job.Folder, labelfile.NoMedia), nil)
}
