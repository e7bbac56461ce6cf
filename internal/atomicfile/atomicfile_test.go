package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFailedWriteKeepsTheOldFile(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "net.weights")
	if err := WriteBytes(path, []byte("old")); err != nil {
		t.Fatal(err)
	}
	full := errors.New("no space left")
	err := Write(path, func(w io.Writer) error {
		_, _ = w.Write(make([]byte, 1<<20))
		return full
	})
	if !errors.Is(err, full) || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v, want the cause and the path", err)
	}
	if content, _ := os.ReadFile(path); string(content) != "old" {
		t.Errorf("the file holds %d bytes, want the old three", len(content))
	}
	if entries, _ := os.ReadDir(folder); len(entries) != 1 {
		t.Errorf("left %d files, want 1", len(entries))
	}
}

func TestPrepareFolderRefusesAPathThroughAFile(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "a", "b")
	if err := PrepareFolder(folder); err != nil {
		t.Fatal(err)
	}
	if entries, _ := os.ReadDir(folder); len(entries) != 0 {
		t.Errorf("left %d files", len(entries))
	}
	file := filepath.Join(folder, "file")
	if err := WriteBytes(file, nil); err != nil {
		t.Fatal(err)
	}
	if err := PrepareFolder(filepath.Join(file, "out")); err == nil {
		t.Error("took a file for a folder")
	}
}
