package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/labelfile"
)

// export writes detections into files, in a form that other tools read.
type export interface {
	add(f frame, detections []darknet.Detection) error
}

// labelFiles writes a YOLO label file for each image.
type labelFiles struct {
	app    *app
	folder outputFolder // without a path, beside the images
}

func (l *labelFiles) add(f frame, detections []darknet.Detection) error {
	if f.seconds != nil { // a file for each frame of a video
		f.source = fmt.Sprintf("%s_%08d.txt", stemOf(f.source), f.number+1)
	}
	path := withoutEnding(f.source) + ".txt"
	if l.folder.path != "" {
		path = l.folder.name(f.source, ".txt")
	}
	if own := displacedLabels(f.source, path); own != "" && !l.app.original.used {
		l.app.warn(own + " is kept, as it may be somebody's work: give --out another folder for the new labels")
		return nil
	}
	return atomicfile.Write(path, func(w io.Writer) error { return darknet.WriteLabels(w, detections) })
}

// displacedLabels returns the image's own label file if one at path would overwrite or hide it, else "".
func displacedLabels(image, path string) string {
	if absolute, err := filepath.Abs(image); err == nil {
		image = absolute // the working folder may itself be images/
	}
	inTheWay := false
	for _, place := range labelfile.Places(image) {
		inTheWay = inTheWay || atomicfile.Same(filepath.Dir(place), filepath.Dir(path))
		if inTheWay && exists(place) {
			return place
		}
	}
	return ""
}

// jsonArray is a file that holds one array, with an element on each line.
type jsonArray struct {
	file     *os.File
	buffered *bufio.Writer
	elements func(frame, []darknet.Detection) []any
	count    int
}

func newJSONArray(path string, elements func(frame, []darknet.Detection) []any) (*jsonArray, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	j := &jsonArray{file: file, buffered: bufio.NewWriter(file), elements: elements}
	return j, j.buffered.WriteByte('[')
}

func (j *jsonArray) add(f frame, detections []darknet.Detection) error {
	for _, element := range j.elements(f, detections) {
		encoded, err := json.Marshal(element)
		if err != nil {
			return err
		}
		separator := ",\n"
		if j.count++; j.count == 1 {
			separator = "\n"
		}
		if _, err := j.buffered.WriteString(separator + string(encoded)); err != nil {
			return err
		}
	}
	return nil
}

func (j *jsonArray) Close() error {
	_, err := j.buffered.WriteString("\n]\n")
	return cmp.Or(err, j.buffered.Flush(), j.file.Close())
}

// originalResults makes the elements of AlexeyAB's result.json, which counts frames from 1.
type originalResults struct{ frames int }

func (r *originalResults) objects(f frame, detections []darknet.Detection) []any {
	type coordinates struct {
		X float32 `json:"center_x"`
		Y float32 `json:"center_y"`
		W float32 `json:"width"`
		H float32 `json:"height"`
	}
	type object struct {
		Class       int         `json:"class_id"`
		Name        string      `json:"name"`
		Coordinates coordinates `json:"relative_coordinates"`
		Confidence  float32     `json:"confidence"`
	}
	objects := make([]object, len(detections))
	for i, d := range detections {
		objects[i] = object{d.Class, d.Label, coordinates{d.X, d.Y, d.W, d.H}, d.Probability}
	}
	r.frames++
	return []any{struct {
		Frame    int      `json:"frame_id"`
		Filename string   `json:"filename"`
		Objects  []object `json:"objects"`
	}{r.frames, f.source, objects}}
}
