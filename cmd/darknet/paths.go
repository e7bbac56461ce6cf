package main

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/outfile"
)

func hasEnding(path string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(strings.ToLower(path), ending) })
}

func isYAML(path string) bool { return hasEnding(path, ".yaml", ".yml") }

func withoutEnding(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }

// prepareFile makes the folder of an output, unless the path is empty, and refuses one of the inputs.
func prepareFile(path string, inputs []string) error {
	if path == "" || outfile.Exists(path) {
		return outfile.Spare(path, inputs...)
	}
	return atomicfile.PrepareFolder(filepath.Dir(path))
}
