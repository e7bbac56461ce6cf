// Package testfiles finds files for tests: those in the repository, and the large data that is kept
// in a folder named shared beside it.
package testfiles

import (
	"os"
	"path/filepath"
	"testing"
)

// Repository returns the path of a file in the repository.
func Repository(t testing.TB, name string) string {
	t.Helper()
	folder := start
	for {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			return filepath.Join(folder, filepath.FromSlash(name))
		}
		parent := filepath.Dir(folder)
		if parent == folder {
			t.Fatalf("no go.mod above %s", start)
		}
		folder = parent
	}
}

// Shared returns the path of a file in ../shared. Without the file the test is skipped, except in
// a CI that has the folder, where it fails.
func Shared(t testing.TB, name string) string {
	t.Helper()
	folder := Repository(t, "../shared")
	path := filepath.Join(folder, filepath.FromSlash(name))
	if _, missing := os.Stat(path); missing != nil {
		if _, err := os.Stat(folder); err == nil && os.Getenv("CI") == "true" {
			t.Fatal(missing)
		}
		t.Skipf("needs ../shared/%s", name)
	}
	return path
}

// start is taken before any test can change the working directory.
var start, _ = os.Getwd()
