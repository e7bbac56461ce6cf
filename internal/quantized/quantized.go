// Package quantized reads and writes the file of `darknet quantize`: a ZIP archive, not compressed, of
// a model's own files and quantized.json, which has the range of each 8-bit convolution's input.
package quantized

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"testing/fstest"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/memory"
)

const (
	version      = 1
	manifestName = "quantized.json"
	// A ZIP archive's first name follows a header of this size.
	headerBytes = 30
	// mostManifestBytes is room for some three million channels.
	mostManifestBytes = 64 << 20
	// mostObjects bounds the convolutions, each of which can grow from three bytes to eighty.
	mostObjects = 1 << 18
)

// File is a model with its calibration.
type File struct {
	Version int `json:"version"`
	// Model names the .weights or .onnx file among Parts, and Cfg the former's cfg.
	Model        string          `json:"model"`
	Cfg          string          `json:"cfg,omitempty"`
	Settings     []string        `json:"settings,omitempty"`
	Dialect      compute.Dialect `json:"dialect"`
	Labels       []string        `json:"labels,omitempty"`
	Threshold    float32         `json:"threshold,omitempty"`
	Smooth       bool            `json:"smooth,omitempty"`
	Convolutions []Convolution   `json:"convolutions"`

	Parts map[string][]byte `json:"-"`
}

// Convolution has its weights' filters, height, width and depth. Unless it stays wide it has, for each
// channel of its input, the least and the most that the levels reach.
type Convolution struct {
	Shape [4]int    `json:"shape"`
	Least []float32 `json:"least,omitempty"`
	Most  []float32 `json:"most,omitempty"`
}

// ShapeOf returns a Convolution's Shape.
func ShapeOf(weights compute.Shape) [4]int { return [4]int{weights.N, weights.H, weights.W, weights.C} }

// Levels returns nil for a convolution that stays wide.
func (c Convolution) Levels() *compute.Levels {
	if len(c.Most) == 0 {
		return nil
	}
	l := &compute.Levels{Gains: make([]float32, len(c.Most)), Zeros: make([]float32, len(c.Most))}
	for i, most := range c.Most {
		least := float64(min(c.Least[i], 0))
		gain := 255 / max(float64(max(most, 0))-least, 1e-20)
		l.Gains[i], l.Zeros[i] = float32(gain), float32(math.Round(-least*gain))
	}
	return l
}

// FS holds the parts.
func (f *File) FS() fs.FS {
	files := fstest.MapFS{}
	for name, content := range f.Parts {
		files[name] = &fstest.MapFile{Data: content}
	}
	return files
}

// Write writes the file in the current version.
func (f *File) Write(w io.Writer) error {
	f.Version = version
	manifest, err := json.Marshal(f)
	archive := zip.NewWriter(w)
	add := func(name string, content []byte) {
		var entry io.Writer
		if err == nil {
			entry, err = archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		}
		if err == nil {
			_, err = entry.Write(content)
		}
	}
	add(manifestName, manifest)
	for _, name := range slices.Sorted(maps.Keys(f.Parts)) {
		add(name, f.Parts[name])
	}
	return errors.Join(err, archive.Close())
}

// Is reports whether a file starts as Write starts one. Nil files mean the disk.
func Is(files fs.FS, path string) bool {
	open := func(name string) (fs.File, error) { return os.Open(name) }
	if files != nil {
		open = files.Open
	}
	if info, err := stat(files, path); err != nil || !info.Mode().IsRegular() { // reading a pipe would use it up
		return false
	}
	file, err := open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start := make([]byte, headerBytes+len(manifestName))
	_, err = io.ReadFull(file, start)
	return err == nil && bytes.HasPrefix(start, []byte("PK\x03\x04")) && string(start[headerBytes:]) == manifestName
}

// Read reads the file at a path. Nil files mean the disk.
func Read(files fs.FS, path string) (*File, error) {
	info, err := stat(files, path)
	if err != nil {
		return nil, err
	}
	if err := memory.Check("reading it", 2*info.Size()); err != nil { // the parts are copied out of it
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	var content []byte
	if files != nil {
		content, err = fs.ReadFile(files, path)
	} else {
		content, err = os.ReadFile(path)
	}
	if err != nil {
		return nil, err
	}
	f, err := Parse(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func stat(files fs.FS, path string) (fs.FileInfo, error) {
	if files != nil {
		return fs.Stat(files, path)
	}
	return os.Stat(path)
}

// Parse reads a whole file.
func Parse(content []byte) (*File, error) {
	parts, err := unpack(content)
	if err != nil {
		return nil, fmt.Errorf("the file is damaged or cut short: %w", err)
	}
	manifest := parts[manifestName]
	delete(parts, manifestName)
	if len(manifest) > mostManifestBytes {
		return nil, fmt.Errorf("its %s has more than %d bytes", manifestName, mostManifestBytes)
	}
	if bytes.Count(manifest, []byte("{")) > mostObjects {
		return nil, fmt.Errorf("its %s has more than %d convolutions", manifestName, mostObjects)
	}
	f := &File{Parts: parts}
	err = json.Unmarshal(manifest, f)
	switch {
	case f.Version > version:
		return nil, fmt.Errorf("it has version %d, and this program reads version %d", f.Version, version)
	case err != nil:
		return nil, fmt.Errorf("its %s: %w", manifestName, err)
	case f.Version < 1 || parts[f.Model] == nil || slices.ContainsFunc(f.Convolutions, func(c Convolution) bool { return len(c.Least) != len(c.Most) }):
		return nil, fmt.Errorf("its %s lacks a version, a model or a range", manifestName)
	}
	return f, nil
}

func unpack(content []byte) (map[string][]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	if err != nil {
		return nil, err
	}
	parts, room := map[string][]byte{}, uint64(len(content))
	for _, entry := range archive.File {
		if entry.UncompressedSize64 > room {
			return nil, errors.New("its parts are larger than the whole")
		}
		room -= entry.UncompressedSize64
		reader, err := entry.Open()
		if err != nil {
			return nil, err
		}
		part := bytes.NewBuffer(make([]byte, 0, entry.UncompressedSize64+bytes.MinRead))
		if _, err := part.ReadFrom(reader); err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name, err)
		}
		parts[entry.Name] = part.Bytes()
	}
	return parts, nil
}
