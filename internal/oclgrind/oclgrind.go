// Package oclgrind runs a test under Oclgrind, a simulated OpenCL device that reports stray
// accesses and data races.
package oclgrind

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const library = "/usr/lib/oclgrind/liboclgrind-rt.so"

// Run runs a test of this binary in a process that has Oclgrind as its only OpenCL, and some more
// environment variables. It returns what Oclgrind reported.
func Run(t *testing.T, test string, variables ...string) string {
	t.Helper()
	if _, err := os.Stat(library); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs Oclgrind")
	}
	log := filepath.Join(t.TempDir(), "oclgrind.log")
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+test+"$", "-test.v")
	child.Env = append(os.Environ(), "DARKNET_OPENCL_LIBRARY="+library, "OCLGRIND_DATA_RACES=1", "OCLGRIND_MAX_ERRORS=10", "OCLGRIND_LOG="+log)
	child.Env = append(child.Env, variables...)
	output, err := child.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: "+test+" ") {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Logf("%s", output)
	report, err := os.ReadFile(log)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(report))
}
