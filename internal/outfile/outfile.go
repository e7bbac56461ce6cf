// Package outfile names output files after their inputs, and keeps them from overwriting those.
package outfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/darknet/darknet/internal/atomicfile"
)

// Names keeps outputs apart whose inputs have one name. Its zero value is ready for use.
type Names struct {
	taken map[string]bool
	last  map[string]int // the number that a wanted name got last, so that many alike take linear time
}

// Next returns a name that it has not given before, in any letter case.
func (n *Names) Next(stem, ending string) string {
	if n.taken == nil {
		n.taken, n.last = map[string]bool{}, map[string]int{}
	}
	name := stem + ending
	for wanted := strings.ToLower(name); n.taken[strings.ToLower(name)]; {
		n.last[wanted] = max(n.last[wanted], 1) + 1
		name = fmt.Sprintf("%s-%d%s", stem, n.last[wanted], ending)
	}
	n.taken[strings.ToLower(name)] = true
	return name
}

// Stem returns a file's name without its folder and its ending.
func Stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// VideoStem is Stem for a video, which may also be a URL, a camera or "-".
func VideoStem(source string) string {
	if Exists(source) {
		return Stem(source)
	}
	return "stream"
}

// Exists reports whether a path leads to something.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Spare refuses an output that would take the place of one of the inputs.
func Spare(output string, inputs ...string) error {
	if !Exists(output) {
		return nil
	}
	for _, input := range inputs {
		if atomicfile.Same(output, input) {
			return fmt.Errorf("the output would overwrite the input %s: give it another name", input)
		}
	}
	return nil
}
