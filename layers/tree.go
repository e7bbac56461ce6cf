package layers

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/darknet/darknet/internal/text"
)

// maxSideFileBytes limits a file that a key names. YOLO9000's tree has 140 kB.
const maxSideFileBytes = 64 << 20

// sideFile reads the file that a key names. A relative path is tried from the working directory,
// as in Darknet, then from the cfg's folder and from the one above it, and last by its name alone
// beside the cfg, where AlexeyAB's Darknet keeps YOLO9000's files.
func (b *builder) sideFile(key string) (path, content string, err error) {
	name := filepath.FromSlash(strings.ReplaceAll(b.String(key, ""), `\`, "/"))
	paths := []string{name}
	if folder := filepath.Dir(b.File); !filepath.IsAbs(name) {
		for _, relative := range []string{name, filepath.Join("..", name), filepath.Base(name)} {
			if path := filepath.Join(folder, relative); !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	for _, path := range paths {
		if content, err := text.ReadFile(path, maxSideFileBytes); !errors.Is(err, fs.ErrNotExist) {
			return path, content, err
		}
	}
	return "", "", fmt.Errorf("there is no file at %s", strings.Join(paths, " or "))
}

// tree reads the file named by tree=, which must have so many classes, and returns each class's parent
// as compute.Head.Parents has them. It returns nil without the key and after a failure.
func (b *builder) tree(classes int) []int32 {
	if !b.Has("tree") {
		return nil
	}
	path, content, err := b.sideFile("tree")
	var parents []int32
	if err == nil {
		parents, err = parseTree(path, content)
	}
	if err == nil && len(parents) != classes {
		err = fmt.Errorf("%s has %d classes, but the layer has %d", path, len(parents), classes)
	}
	if err != nil {
		b.Fail("tree", "tree: %v", err)
		return nil
	}
	return parents
}

// parseTree reads lines of a name and the number of its parent, counted from 0, or -1 for a root.
func parseTree(path, content string) ([]int32, error) {
	var parents []int32
	for number, line := range text.Lines(content) {
		words := strings.Fields(line)
		parent := -1
		if len(words) > 1 {
			var err error
			if parent, err = text.ParseInt(words[len(words)-1]); err != nil {
				return nil, text.Errorf(path, number, "the parent: %v", err)
			}
		}
		if parent < -1 || parent >= len(parents) {
			return nil, text.Errorf(path, number, "the parent is %d, but must be -1 or an earlier class, counted from 0", parent)
		}
		parents = append(parents, int32(parent))
	}
	return parents, nil
}

// classMap reads the file named by map=: on each line, the layer's class for one class of the labels.
func (b *builder) classMap(classes int) ([]int32, error) {
	if !b.Has("map") {
		return nil, nil
	}
	path, content, err := b.sideFile("map")
	if err != nil {
		return nil, err
	}
	return parseClassMap(path, content, classes)
}

func parseClassMap(path, content string, classes int) ([]int32, error) {
	var mapped []int32
	for number, line := range text.Lines(content) {
		class, err := text.ParseInt(line)
		if err != nil || class < 0 || class >= classes {
			return nil, text.Errorf(path, number, "%.40q is not a class from 0 to %d", line, classes-1)
		}
		mapped = append(mapped, int32(class))
	}
	if len(mapped) == 0 {
		return nil, fmt.Errorf("%s is empty", path)
	}
	return mapped, nil
}
