package main

import (
	"cmp"
	"fmt"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/parallel"
)

// pictureWriter saves annotated images while the next batch runs. With neither a file nor a folder
// it saves nothing.
type pictureWriter struct {
	app    *app
	file   string // receives the last image
	folder outputFolder
	// inputsByName finds the inputs that a picture could overwrite.
	inputsByName map[string][]string
	pending      chan error
	written      int
}

// newPictureWriter refuses a path that cannot be written before any work is done.
func (n *inference) newPictureWriter(path string) (*pictureWriter, error) {
	w := &pictureWriter{app: n.app, inputsByName: map[string][]string{}}
	if path == "" {
		return w, nil
	}
	for _, input := range n.paths {
		name := strings.ToLower(filepath.Base(input))
		w.inputsByName[name] = append(w.inputsByName[name], input)
	}
	switch {
	case namesVideo(path) && !slices.Contains(n.isVideo, true):
		return nil, usagef("no input is a video, so --out must be a .jpg, a .png or a folder, not %s", path)
	case hasEnding(path, ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".json", ".txt", ".csv"):
		return nil, usagef("--out draws the results into a .jpg, a .png, a video or a folder, not into %s; --json prints them", path)
	case !hasEnding(path, ".jpg", ".jpeg", ".png") && !namesVideo(path):
		w.folder.path = path
		return w, atomicfile.PrepareFolder(path)
	case len(n.paths) > 1 && !n.original.used:
		return nil, usagef("there are %d inputs, so --out must be a folder, not %s", len(n.paths), path)
	}
	w.file = path
	return w, atomicfile.PrepareFolder(filepath.Dir(path))
}

// write starts on a batch once the one before is saved.
func (w *pictureWriter) write(frames []frame, results []result, wait bool) error {
	if err := w.wait(); err != nil || w.file == "" && w.folder.path == "" {
		return err
	}
	if w.file != "" {
		frames, results = frames[len(frames)-1:], results[len(frames)-1:]
	}
	paths := make([]string, len(frames))
	for i, f := range frames {
		if paths[i] = w.file; w.file == "" {
			paths[i] = w.folder.name(f.source, ".jpg")
		}
		if err := spareInputs(paths[i], append(w.inputsByName[strings.ToLower(filepath.Base(paths[i]))], f.source)...); err != nil {
			return err
		}
		if w.file == "" && exists(paths[i]) && atomicfile.Same(w.folder.path, filepath.Dir(f.source)) {
			return fmt.Errorf("the output would overwrite the input's neighbour %s: give it another folder", paths[i])
		}
	}
	w.written += len(frames)
	w.pending = make(chan error, 1)
	go func(done chan<- error) {
		failures := make([]error, len(paths))
		parallel.For(0, len(paths), 1, func(i, _ int) { failures[i] = savePicture(paths[i], results[i].annotated()) })
		done <- cmp.Or(failures...)
	}(w.pending)
	if wait {
		return w.wait()
	}
	return nil
}

func (w *pictureWriter) wait() (err error) {
	if w.pending != nil {
		err, w.pending = <-w.pending, nil
	}
	return err
}

func (w *pictureWriter) finish() error {
	err := w.wait()
	if err == nil && w.written > 0 && w.file != "" {
		w.app.notef("wrote %s", w.file)
	} else if err == nil && w.written > 0 {
		w.app.notef("wrote %s into %s", counted(w.written, "picture"), w.folder.path)
	}
	return err
}

func savePicture(path string, picture image.Image) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		if hasEnding(path, ".png") {
			return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, picture)
		}
		return jpeg.Encode(w, picture, &jpeg.Options{Quality: 90})
	})
}

// outputFolder names outputs after their inputs, and keeps inputs of one name apart.
type outputFolder struct {
	path  string
	taken map[string]bool
}

func (f *outputFolder) name(source, ending string) string {
	if f.taken == nil {
		f.taken = map[string]bool{}
	}
	stem := withoutEnding(filepath.Base(source))
	name := stem + ending
	for number := 2; f.taken[strings.ToLower(name)]; number++ {
		name = fmt.Sprintf("%s-%d%s", stem, number, ending)
	}
	f.taken[strings.ToLower(name)] = true
	return filepath.Join(f.path, name)
}

func withoutEnding(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }
