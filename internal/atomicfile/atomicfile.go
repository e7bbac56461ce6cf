// Package atomicfile writes files so that a crash or a full disk leaves the old content or the new,
// never a part of either.
package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// Write replaces the file at path with what write produces.
func Write(path string, write func(io.Writer) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("cannot write %s: it is a folder or a device, not a file", path)
	}
	// The name is fixed, so that the leftovers of killed processes do not pile up.
	partial := path + ".partial"
	err := fill(partial, write)
	if err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		_ = os.Remove(partial)
		return fmt.Errorf("cannot write %s: %w", path, cause(err))
	}
	return nil
}

// WriteBytes replaces the file at path with data.
func WriteBytes(path string, data []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func fill(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<16)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		err = file.Sync()
	}
	if closing := file.Close(); err == nil {
		err = closing
	}
	return err
}

// PrepareFolder makes a folder if need be, and proves that files can be written in it.
func PrepareFolder(folder string) error {
	err := os.MkdirAll(folder, 0o777)
	if err == nil {
		probe := filepath.Join(folder, fmt.Sprintf(".probe-%d", os.Getpid()))
		err = os.WriteFile(probe, []byte{0}, 0o666)
		_ = os.Remove(probe)
	}
	if err != nil {
		return fmt.Errorf("cannot write in the folder %s: %w", folder, cause(err))
	}
	return nil
}

// cause leaves out the temporary name, which means nothing to a user.
func cause(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	return err
}

// Same reports whether two paths lead to one file, so that writing one would replace the other.
func Same(a, b string) bool {
	first, err := os.Stat(a)
	if err != nil {
		return false
	}
	second, err := os.Stat(b)
	return err == nil && os.SameFile(first, second)
}
