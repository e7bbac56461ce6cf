package opencl

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/devicetest"
	"github.com/darknet/darknet/internal/check"
	"github.com/darknet/darknet/internal/check/checktest"
	"github.com/darknet/darknet/internal/oclgrind"
)

const (
	// Setting this runs every small case in each precision, and under Oclgrind. That takes many minutes on a CPU.
	allCasesVariable = "DARKNET_TEST_ALL_CASES"
	// This hands the names of the cases to the process that runs under Oclgrind.
	oclgrindVariable = "DARKNET_TEST_OCLGRIND_CASES"
)

func allCases(d *device) bool { return d.hardware.GPU || os.Getenv(allCasesVariable) != "" }

// Oclgrind is very slow, so it gets one small case of each kernel.
func TestKernelsAgreeWithTheHost(t *testing.T) {
	d := openTier(t, portable, Options{Precision: compute.FP32, Profiling: true})
	var names []string
	results := checktest.Small(t, d, "")
	slices.SortStableFunc(results, func(a, b check.Result) int { return cost(a) - cost(b) })
	covered := map[string]bool{}
	for _, result := range results {
		wanted := os.Getenv(allCasesVariable) != ""
		for _, kernel := range result.Kernels() {
			wanted, covered[kernel] = wanted || !covered[kernel], true
		}
		if wanted {
			names = append(names, regexp.QuoteMeta(result.Name))
		}
	}
	t.Run("under Oclgrind", func(t *testing.T) {
		if report := underOclgrind(t, "TestCasesUnderOclgrind", "^("+strings.Join(names, "|")+")$"); report != "" {
			t.Errorf("Oclgrind reports:\n%.6000s", report)
		}
	})
}

var idle = regexp.MustCompile("fault|nothing|one-pixel")

// cost favours small cases, and among those the layout with vectors, gaps and accumulation.
// Cases in which a kernel has next to nothing to do come last.
func cost(r check.Result) int {
	if idle.MatchString(r.Name) {
		return 1000 * r.Elements
	}
	if strings.HasSuffix(r.Name, "/view+add") {
		return r.Elements
	}
	return 4 * r.Elements
}

func TestKernelsIn16Bits(t *testing.T) {
	for precision, pattern := range map[compute.Precision]string{
		compute.BF16: "^(copy|maxpool|upsample|warp/mosaic|normalize(-backward)?/pool|moments).*/view",
		compute.FP16: "^(copy|maxpool/pyramid|avgpool/global).*/(view|odd)",
	} {
		t.Run(string(precision), func(t *testing.T) {
			d := openTier(t, portable, Options{Precision: precision, Profiling: true})
			if allCases(d) {
				pattern = ""
			}
			devicetest.Ops(t, d, pattern)
		})
	}
}

// underOclgrind runs a test of this binary in a process that has Oclgrind as its OpenCL, and returns what that reported.
func underOclgrind(t *testing.T, test, cases string) string {
	t.Helper()
	// Oclgrind may crash if two programs are built at once.
	return oclgrind.Run(t, test, oclgrindVariable+"="+cases, "OCLGRIND_UNIFORM_WRITES=1", "GOMAXPROCS=1")
}

func openOclgrind(t *testing.T) *device {
	t.Helper()
	if os.Getenv(oclgrindVariable) == "" {
		t.Skip("another test runs this one")
	}
	d := openTier(t, portable, Options{Precision: compute.FP32, Profiling: true})
	if !strings.Contains(d.hardware.Name, "Oclgrind") {
		t.Fatalf("the device is %s", d.hardware.Name)
	}
	return d
}

func TestCasesUnderOclgrind(t *testing.T) {
	d := openOclgrind(t)
	devicetest.Ops(t, d, os.Getenv(oclgrindVariable))
	all := gpuTilings
	defer func() { gpuTilings = all }()
	deep := check.Convolution{In: compute.Shape{N: 1, H: 3, W: 5, C: 72}, Filters: 12, Window: window(1, 1, 0)}
	for name, each := range map[string]tiling{"teams": inTeams(4, 16, 16, 32, 4, 4, 1), "direct": directTiling(16, 16, 8, 1)} {
		gpuTilings, d.largeTiles = []tiling{each}, true
		if kernels := checktest.Run(t, d, check.Case{Name: name, Build: deep.Fused, Inference: true})[0].Kernels(); !strings.Contains(kernels[0], name) {
			t.Errorf("it ran on %v", kernels)
		}
	}
}

// Without this, an Oclgrind that had stopped looking would pass for kernels without faults.
func TestOclgrindReportsARace(t *testing.T) {
	if report := underOclgrind(t, "TestRaceUnderOclgrind", "none"); !strings.Contains(report, "data race") {
		t.Errorf("Oclgrind reports %q", report)
	}
}

func TestRaceUnderOclgrind(t *testing.T) {
	d := openOclgrind(t)
	buffer, err := d.Alloc(1024)
	if err != nil {
		t.Fatal(err)
	}
	program, err := d.Compile([]compute.Op{&compute.Copy{In: compute.Vector(buffer, 0, 99), Out: compute.Vector(buffer, 1, 99), Scale: 2}})
	if err != nil {
		t.Fatal(err)
	}
	defer program.Release()
	if _, err := program.Profile(compute.Step{}); err != nil {
		t.Fatal(err)
	}
}
