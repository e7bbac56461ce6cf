package main

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/darknet/darknet/internal/fixture"
)

func edit(t *testing.T, path, old, replacement string) {
	t.Helper()
	content := fixture.Read(t, path)
	if !strings.Contains(content, old) {
		t.Fatalf("%s has no %q", path, old)
	}
	fixture.Write(t, path, strings.Replace(content, old, replacement, 1))
}

func inUTF16(content string) string {
	encoded, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+content)))
	return string(encoded)
}

func TestFilesFromOtherEditorsGiveTheSameWeights(t *testing.T) {
	train := func(t *testing.T) string {
		runCommand(t, "train detector.cfg colours.data --steps 3 --out out").succeeds()
		return fixture.Read(t, "out/detector.weights")
	}
	fixture.Enter(t)
	want := train(t)
	for name, save := range map[string]func(path, content string) string{
		"CRLF and a mark": func(_, content string) string { return "\ufeff" + strings.ReplaceAll(content, "\n", "\r\n") },
		"UTF-16":          func(_, content string) string { return inUTF16(content) },
		"blanks": func(_, content string) string {
			return "\n" + strings.ReplaceAll(strings.TrimSpace(content), "\n", " \t\n\n")
		},
		"backslashes": func(_, content string) string { return strings.ReplaceAll(content, "/", `\`) },
		"keys and values": func(path, content string) string {
			if filepath.Ext(path) != ".cfg" {
				return content
			}
			return strings.NewReplacer("batch=8", "Batch = 8 # all at once", "rate=0.005", "rate\t=\t0,005").Replace(content)
		},
	} {
		t.Run(name, func(t *testing.T) {
			fixture.Enter(t)
			paths, _ := filepath.Glob("set/*/*/*.txt")
			for _, path := range append(paths, "detector.cfg", "colours.data", "colours.names", "train.txt", "test.txt") {
				fixture.Write(t, path, save(path, fixture.Read(t, path)))
			}
			if train(t) != want {
				t.Error("the weights differ")
			}
		})
	}
}

func TestWhatUsersBring(t *testing.T) {
	const (
		classify      = "classify" + classifierFiles + redImage
		trainDetector = "train detector.cfg colours.data --steps 1"
		trainFolders  = "train classifier.cfg --data set --steps 1"
	)
	editing := func(path, old, replacement string) func(*testing.T) {
		return func(t *testing.T) { edit(t, path, old, replacement) }
	}
	writing := func(content string, paths ...string) func(*testing.T) {
		return func(t *testing.T) {
			for _, path := range paths {
				fixture.Write(t, path, content)
			}
		}
	}
	resizing := func(by int) func(*testing.T) {
		return func(t *testing.T) {
			content := fixture.Read(t, "classifier.weights")
			fixture.Write(t, "classifier.weights", (content + "more")[:len(content)+by])
		}
	}
	copying := func(from, to string) func(*testing.T) {
		return func(t *testing.T) { fixture.Write(t, to, fixture.Read(t, from)) }
	}
	for _, c := range []struct {
		name    string
		prepare func(*testing.T)
		line    string
		code    int
		note    string
	}{
		{"a misspelt key", editing("classifier.cfg", "batch=8", "momentun=0.5"), classify, 0, `warning: classifier.cfg:2: .*momentum.*0\.9`},
		{"a repeated key", editing("classifier.cfg", "batch=8", "batch=8\nbatch=4"), classify, 0, `warning: classifier.cfg:3: .*batch.*8`},
		{"an unknown section", editing("classifier.cfg", "[avgpool]", "[avgpol]"), classify, 1, `classifier.cfg:\d+: .*avgpol`},
		{"an unknown activation", editing("classifier.cfg", "=leaky", "=leeky"), classify, 1, `classifier.cfg:17: .*leeky`},
		{"a route to nowhere", editing("classifier.cfg", "[avgpool]", "[route]\nlayers=-9"), classify, 1, `classifier.cfg:\d+: .*-9`},
		{"wrong filters before a head", editing("detector.cfg", "filters=7", "filters=255"), trainDetector, 1, `detector.cfg:\d+: .*255.*\b7\b`},
		{"a training batch", editing("classifier.cfg", "batch=8", "batch=4000000"), classify, 0, "dialect"},
		{"short weights", resizing(-4), classify, 1, `has \d+ bytes, but classifier.cfg needs \d+`},
		{"long weights", resizing(4), classify, 1, `has \d+ bytes, but classifier.cfg needs \d+`},
		{"a web page as weights", writing("<!DOCTYPE html><html><body>Not found</body></html>", "classifier.weights"), classify, 1, "HTML|web page"},
		{"a pointer as weights", writing("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "classifier.weights"), classify, 1, "Git LFS"},
		{"a backbone for inference", resizing(-4 * 34), classify, 1, "backbone"},
		{"a counter past max_batches", nil, trainFolders + " classifier.weights", 1, "300 steps.*--clear"},
		{"a cleared counter", nil, trainFolders + " classifier.weights --clear", 0, "steps 1 to 1"},
		{"a name with two classes in a class's folder", copying(redImage, "set/train/red/blue_red_1.png"), trainFolders, 0, "33 images"},
		{"a name with two classes alone", func(t *testing.T) {
			copying(redImage, "blue_red.png")(t)
			edit(t, "train.txt", "\n", "\nblue_red.png\n")
		}, "train classifier.cfg colours.data", 1, "blue_red.png"},
		{"clutter", writing("x", "set/train/red/.DS_Store", "set/train/red/Thumbs.db", "set/train/red/._0.png"), trainFolders, 0, `\A[^\n]*dialect\n.*: 32 images`},
		{"a PNG named .JPG", copying(redImage, "set/train/red/é 1.JPG"), trainFolders, 0, `\A[^\n]*dialect\n.*: 33 images`},
		{"a broken image in training", writing("\x89PNG", "set/train/red/3.png"), trainFolders, 0, `warning: .*3\.png`},
		{"a broken image in inference", writing("", "set/test/red/1.png"), "classify" + classifierFiles + "set/test", 1, `1\.png(?s:.*)1 image could not be read`},
		{"a broken image in evaluation", writing("", "set/test/red/1.png"), "eval --data set" + classifierFiles, 1, `1\.png(?s:.*)1 image could not be read`},
		{"a missing label file", func(t *testing.T) {
			if err := os.Remove("set/train/red/3.txt"); err != nil {
				t.Fatal(err)
			}
		}, trainDetector, 1, `tried set.train.red.3\.txt`},
		{"labels in pixels", writing("0 16 16 14 14\n", "set/train/red/3.txt"), trainDetector, 1, `3\.txt:1: .*pixels`},
		{"a box without size", writing("0 .5 .5 .4 .4\n0 .5 .5 0 .4\n", "set/train/red/3.txt"), trainDetector, 1, `3\.txt:2: `},
		{"a class past the last", writing("2 .5 .5 .4 .4\n", "set/train/red/3.txt"), trainDetector, 1, `3\.txt:1: .*class`},
		{"an empty label file", writing("", "set/train/red/3.txt"), trainDetector, 0, `\A[^\n]*dialect\n.*: 32 images`},
		{"an output folder that cannot be made", nil, trainFolders + " --out colours.names/run", 1, `\Adarknet: cannot write in the folder`},
		{"a loss that turns NaN", nil, "train classifier.cfg --data set --set learning_rate=1e6", 1, `NaN .* step \d+, first in layer \d`},
		{"a batch too large for any device", nil, trainFolders + " --set batch=1048576 --set width=256 --set height=256", 1, `needs \d+ bytes.* has \d+.*subdivisions=\d+`},
		{"a device that is not there", nil, classify + " --device opencl:99", 1, "OpenCL"},
	} {
		t.Run(c.name, func(t *testing.T) {
			enterTrained(t)
			if c.prepare != nil {
				c.prepare(t)
			}
			runCommand(t, c.line).exits(c.code).notes(c.note)
		})
	}
}
