package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/darknet/darknet/internal/fixture"
	"github.com/darknet/darknet/internal/outfile"
	"github.com/darknet/darknet/opencl"
)

// asCommand in the environment makes the test binary behave as the darknet command.
const asCommand = "DARKNET_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	// No test may download CIFAR-10.
	if err := os.Setenv("DARKNET_CIFAR_URL", "file:///no-download-in-tests"); err != nil {
		panic(err)
	}
	// Nor a model, unless it asks for one: a cache within a file cannot be written, and that comes first.
	if err := os.Setenv("DARKNET_MODELS", os.DevNull); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// process returns the command as a process of its own, for tests of signals.
func process(t *testing.T, line string) *exec.Cmd {
	t.Helper()
	binary, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), binary, strings.Fields(line)...)
	command.Env = append(os.Environ(), asCommand+"=1")
	return command
}

// needPoCL is for tests that steer it through its environment variables. In CI they never skip for want of OpenCL.
func needPoCL(t *testing.T) {
	t.Helper()
	devices, err := opencl.Devices()
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	}
	if err != nil || devices[0].Platform != "Portable Computing Language" {
		t.Skip("needs PoCL as the first OpenCL device")
	}
}

// outcome is what a command line gave.
type outcome struct {
	t              *testing.T
	line           string
	code           int
	stdout, stderr string
}

// runCommand runs a command line, split at its spaces and followed by more arguments. Unless it
// names a device, it runs on the host.
func runCommand(t *testing.T, line string, more ...string) outcome {
	t.Helper()
	return runWithInput(t, "", line, more...)
}

func runWithInput(t *testing.T, stdin, line string, more ...string) outcome {
	t.Helper()
	args := append(strings.Fields(line), more...)
	if !regexp.MustCompile(`--device|--tier|-nogpu|-gpus|-i |^__`).MatchString(line) {
		args = append([]string{"--device=host", "--threads=1"}, args...)
	}
	var stdout, stderr bytes.Buffer
	code := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{t, line, code, stdout.String(), stderr.String()}
}

func (o outcome) exits(code int) outcome {
	o.t.Helper()
	if o.code != code {
		o.t.Fatalf("darknet %s: exit code %d, want %d\n%s%s", o.line, o.code, code, o.stdout, o.stderr)
	}
	return o
}

func (o outcome) succeeds() outcome {
	o.t.Helper()
	return o.exits(exitSuccess)
}

// prints checks standard output against regular expressions, in which ^ and $ match at each line.
func (o outcome) prints(patterns ...string) outcome {
	o.t.Helper()
	return o.matches(o.stdout, patterns)
}

// notes checks standard error likewise.
func (o outcome) notes(patterns ...string) outcome {
	o.t.Helper()
	return o.matches(o.stderr, patterns)
}

func (o outcome) matches(text string, patterns []string) outcome {
	o.t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			o.t.Errorf("darknet %s: no match for %q in:\n%s", o.line, pattern, text[:min(len(text), 2000)])
		}
	}
	return o
}

func (o outcome) writes(paths ...string) outcome {
	o.t.Helper()
	for _, path := range paths {
		if !exists(path) {
			o.t.Errorf("darknet %s: did not write %s", o.line, path)
		}
	}
	return o
}

// decodeLines reads standard output as one JSON object a line.
func decodeLines[T any](o outcome) []T {
	o.t.Helper()
	var objects []T
	for line := range strings.Lines(o.stdout) {
		var object T
		if err := json.Unmarshal([]byte(line), &object); err != nil {
			o.t.Fatalf("darknet %s: %v in %q", o.line, err, line)
		}
		objects = append(objects, object)
	}
	return objects
}

var trainedWeights sync.Map // by file name

// enterTrained is fixture.Enter with classifier.weights and detector.weights, which are trained once.
func enterTrained(t *testing.T) {
	t.Helper()
	fixture.Enter(t)
	for _, name := range []string{"classifier", "detector"} {
		content, ok := trainedWeights.Load(name)
		if !ok {
			out := t.TempDir()
			runCommand(t, "train colours.data "+name+".cfg --out", out).succeeds()
			content = fixture.Read(t, out+"/"+name+".weights")
			trainedWeights.Store(name, content)
		}
		fixture.Write(t, name+".weights", content.(string))
	}
}

// The arguments that name the trained networks, and an image of each class.
const (
	classifierFiles = " classifier.cfg classifier.weights "
	detectorFiles   = " detector.cfg detector.weights "
	blueImage       = "set/test/blue/0.png"
	redImage        = "set/test/red/0.png"
)

var exists = outfile.Exists
