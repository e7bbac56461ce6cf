package results

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/darknet/darknet/detect"
	"github.com/darknet/darknet/internal/outfile"
)

type vocFiles struct {
	files   []*os.File
	writers []*bufio.Writer
}

// CreateVOC starts the files for Pascal VOC's evaluation tools: PREFIXNAME.txt for each class, in
// which pixels count from 1.
func CreateVOC(prefix string, names []string) (Writer, error) {
	v := &vocFiles{}
	var taken outfile.Names // ImageNet has two classes "crane"
	for _, name := range names {
		file, err := os.Create(prefix + taken.Next(strings.NewReplacer("/", "_", `\`, "_").Replace(name), ".txt"))
		if err != nil {
			return nil, errors.Join(err, v.Close())
		}
		v.files, v.writers = append(v.files, file), append(v.writers, bufio.NewWriter(file))
	}
	return v, nil
}

func (v *vocFiles) Add(at Image, detections []detect.Detection) error {
	name, width, height := outfile.Stem(at.Source), float64(at.Size.X), float64(at.Size.Y)
	for _, d := range detections {
		if d.Class >= 0 && d.Class < len(v.writers) {
			left, top, right, bottom := at.corners(d.Box)
			// A failed write stays in the writer, and Close reports it.
			fmt.Fprintf(v.writers[d.Class], "%s %f %f %f %f %f\n", name, d.Probability, left+1, top+1, min(right+1, width), min(bottom+1, height))
		}
	}
	return nil
}

func (v *vocFiles) Close() (err error) {
	for i, file := range v.files {
		err = cmp.Or(err, v.writers[i].Flush(), file.Close())
	}
	return err
}
