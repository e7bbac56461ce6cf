package onnx

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"github.com/darknet/darknet/internal/modelfolder"
	"github.com/darknet/darknet/onnx/internal/lower"
)

// File is an ONNX model that has been read. Any number of goroutines may share it.
type File struct{ source *lower.File }

// Port is an input or output of a file. A dimension that the file leaves free is 0.
type Port struct {
	Name  string
	Shape []int
}

// Open reads an ONNX file. Its external data must lie in its folder or, if it is a link, in its target's.
// The error of a file with operators that are not supported names them all.
func Open(name string) (*File, error) {
	folder, err := modelfolder.Of(name)
	if err != nil {
		return nil, err
	}
	return read(folder, filepath.Base(name), name)
}

// OpenFS is Open for a file system, such as an embedded one.
func OpenFS(fsys fs.FS, name string) (*File, error) {
	folder, err := fs.Sub(fsys, path.Dir(name))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return read(folder, path.Base(name), name)
}

func read(folder fs.FS, base, name string) (*File, error) {
	source, err := lower.Read(folder, base, name)
	if err != nil {
		return nil, err
	}
	return &File{source}, nil
}

// Inputs lists what Session.Run needs.
func (f *File) Inputs() []Port { return ports(f.source.Inputs) }

// Outputs lists what Session.Run returns.
func (f *File) Outputs() []Port { return ports(f.source.Outputs) }

func ports(own []lower.Port) (all []Port) {
	for _, port := range own {
		all = append(all, Port{port.Name, slices.Clone(port.Shape)})
	}
	return all
}
