// Package modelfolder opens the files that a model names, and no others: those in the model's folder or below it.
// A model that is a link has two folders, its own and its target's. Hugging Face's cache needs both.
package modelfolder

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Of returns the files beside a model. The model itself is there under the last part of its path.
func Of(model string) (fs.FS, error) {
	target, err := resolve(model)
	if err != nil {
		return nil, err
	}
	own, _ := filepath.Split(model) // Dir would clean "link/.." away
	own, err = resolve(own + ".")
	return folders{own, filepath.Dir(target)}, err
}

func resolve(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, path), err
}

type folders [2]string

func (f folders) Open(name string) (fs.File, error) {
	path, err := f.find(name)
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

// Stat opens nothing, as a pipe would wait for its writer.
func (f folders) Stat(name string) (fs.FileInfo, error) {
	path, err := f.find(name)
	if err != nil {
		return nil, err
	}
	return os.Stat(path)
}

func (f folders) find(name string) (string, error) {
	path, err := filepath.EvalSymlinks(filepath.Join(f[0], name))
	if errors.Is(err, fs.ErrNotExist) {
		path, err = filepath.EvalSymlinks(filepath.Join(f[1], name))
	}
	if err != nil {
		return "", err
	}
	for _, folder := range f {
		if within, err := filepath.Rel(folder, path); err == nil && filepath.IsLocal(within) {
			return path, nil
		}
	}
	return "", &fs.PathError{Op: "open", Path: name, Err: errors.New("it leads out of the folder")}
}
