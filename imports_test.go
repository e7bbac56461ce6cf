package darknet_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/darknet/darknet"

// mayImport lists, for each top folder, the others that its packages may import. Any folder may
// import its own packages and internal ones. The root, the command and the examples may import all.
var mayImport = map[string][]string{
	"cfg":        {},
	"weights":    {},
	"compute":    {},
	"cl":         {},
	"layers":     {"cfg", "compute"},
	"nn":         {"cfg", "weights", "compute", "layers"},
	"host":       {"compute"},
	"devicetest": {"cfg", "compute", "host"},
	"serve":      {"compute", "picture"},
	"opencl":     {"compute", "cl"},
	"picture":    {"compute"},
	"data":       {"cfg", "compute", "picture"},
	"detect":     {"compute", "picture"},
	"curve":      {"compute"},
	"video":      {"compute", "picture"},
	"onnx":       {"cfg", "weights", "compute", "layers", "nn"},
	"cluster":    {},
	"train":      {"cfg", "weights", "compute", "layers", "nn", "opencl", "data", "picture", "detect", "curve", "cluster"},
	"robot":      {"cfg", "compute", "opencl", "cl", "nn", "data", "picture"},
}

func TestImportsPointOneWay(t *testing.T) {
	err := filepath.WalkDir(".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		from, _, _ := strings.Cut(path.Dir(filepath.ToSlash(name)), "/")
		if slices.Contains([]string{".", "cmd", "examples", "scripts", "internal"}, from) {
			return nil
		}
		allowed, known := mayImport[from]
		if !known {
			t.Errorf("%s: the folder %s has no place in the architecture yet", name, from)
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			ours, ok := strings.CutPrefix(imported+"/", module+"/")
			to, _, _ := strings.Cut(ours, "/")
			if ok && to != from && to != "internal" && !slices.Contains(allowed, to) {
				t.Errorf("%s imports %s, against the direction of docs/architecture.md", name, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestAProgramThatClassifiesLinksNoServerAndNoRobot(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "./examples/classify").Output()
	if err != nil || !strings.Contains(string(linked), module+"/host\n") {
		t.Fatalf("go list gives %q: %v", linked, err)
	}
	for _, unwanted := range []string{"sqlite", "prometheus", "cobra", module + "/serve", module + "/robot"} {
		if strings.Contains(string(linked), unwanted) {
			t.Errorf("it links %s", unwanted)
		}
	}
}
