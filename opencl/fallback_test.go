package opencl

import (
	"strings"
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/check"
	"github.com/darknet/darknet/internal/check/checktest"
	"github.com/darknet/darknet/opencl/driver"
)

// posingAs makes a device without tensor cores claim an NVIDIA architecture for one test.
func posingAs(t *testing.T, capability, items int) {
	t.Helper()
	hardware := openTier(t, portable, Options{}).hardware
	if hardware.ComputeCapability > 0 || hardware.MaxWorkGroup < items {
		t.Skipf("needs a device that cannot build PTX, with work-groups of %d", items)
	}
	hardware.ComputeCapability = capability
	t.Cleanup(func() { hardware.ComputeCapability = 0 })
}

func TestATierThatFailsGivesWayToTheNext(t *testing.T) {
	all := gpuTilings
	defer func() { gpuTilings = all }()
	multipliesPastItsSteps := wgmmaTiling(64, 64, 64, 2, 0, 1)
	multipliesPastItsSteps.D = 24
	for name, c := range map[string]struct {
		capability int
		tiling     tiling
		emulate    bool
		want       tier
		cause      string
	}{
		"build":  {80, mmaTiling(64, 64, 32, 32, 3, 1), false, portable, "CL_BUILD_PROGRAM_FAILURE"},
		"result": {90, multipliesPastItsSteps, true, mma, "forward pass gives"},
	} {
		t.Run(name, func(t *testing.T) {
			posingAs(t, c.capability, c.tiling.items())
			gpuTilings = []tiling{c.tiling}
			var warnings []string
			d, err := open(Options{prove: true, emulate: c.emulate, Warn: func(message string) { warnings = append(warnings, message) }})
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = d.Close() }()
			if d.tier != c.want || len(warnings) != 1 || !strings.Contains(warnings[0], c.cause) || !strings.Contains(warnings[0], d.hardware.Name) {
				t.Errorf("the tier is %v after the warnings %q", d.tier, warnings)
			}
		})
	}
}

func TestATierThatFailsItsCheckAsideGivesWayBeforeAnyProgramRuns(t *testing.T) {
	all := gpuTilings
	defer func() { gpuTilings = all }()
	multipliesPastItsSteps := wgmmaTiling(64, 64, 64, 2, 0, 1)
	multipliesPastItsSteps.D = 24
	posingAs(t, 90, multipliesPastItsSteps.items())
	gpuTilings = []tiling{multipliesPastItsSteps}
	var warnings []string
	d, err := open(Options{Profiling: true, emulate: true, Warn: func(message string) { warnings = append(warnings, message) }})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = d.Close() }()
	d.options.prove = true
	d.unproven = d.proofsDue()
	deep := check.Convolution{In: compute.Shape{N: 1, H: 4, W: 4, C: 64}, Filters: 64, Window: window(3, 1, 1)}
	checktest.Run(t, d, check.Case{Name: "forward", Build: deep.Forward})
	if d.tier != mma || len(warnings) != 1 || !strings.Contains(warnings[0], "forward pass gives") {
		t.Errorf("the tier is %v after the warnings %q", d.tier, warnings)
	}
}

func TestWorkGroupsShrinkToWhatAKernelMayHave(t *testing.T) {
	d := openTier(t, portable, Options{Precision: compute.FP32})
	d.groupLimit = func(*driver.Kernel) int { return 16 }
	small := check.Convolution{In: compute.Shape{N: 2, H: 5, W: 7, C: 8}, Filters: 20, Window: window(3, 1, 1)}
	checktest.Run(t, d, check.Case{Name: "moments", Build: small.WithMoments})
	if d.groupSize != 16 {
		t.Errorf("work-groups have %d work-items", d.groupSize)
	}
}
