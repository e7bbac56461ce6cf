package opencl

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/darknet/darknet/cl"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/check/checktest"
)

// matrixUnits has a GPU for each unit, as its maker's compiler names it.
var matrixUnits = map[string]string{"xmx8": "acm-g10", "xmx16": "pvc", "wmma11": "gfx1100", "wmma12": "gfx1200", "mfma": "gfx90a"}

func matrixTilings() []tiling {
	return slices.DeleteFunc(slices.Clone(gpuTilings), func(t tiling) bool { return t.Tier != matrix })
}

// The passes differ only in what all units share, so unless asked for more, one unit runs them all.
func TestMatrixUnitsAgreeWithTheHost(t *testing.T) {
	all, own := gpuTilings, matrixTilings()
	defer func() { gpuTilings = all }()
	for unit := range matrixUnits {
		for i, each := range own {
			cases := awkwardProducts(false)
			if os.Getenv("DARKNET_TEST_ALL_TILINGS") == "" {
				if passes := unit == "wmma11"; passes != (i > 0) {
					continue
				} else if !passes {
					cases = cases[1:2]
				}
			}
			t.Run(fmt.Sprint(unit, " ", each.M), func(t *testing.T) {
				d := openTier(t, matrix, Options{matrixUnit: unit})
				d.options.emulate, gpuTilings = true, []tiling{each}
				for _, result := range checktest.Run(t, d, cases...) {
					if !slices.ContainsFunc(result.Kernels(), func(kernel string) bool { return strings.HasPrefix(kernel, "matrix") }) {
						t.Errorf("%s ran on %v", result.Name, result.Kernels())
					}
				}
			})
		}
	}
}

// It needs clang 18 or later for AMD, and the ocloc of Debian's intel-opencl-icd.
func TestMatrixUnitsCompileWithTheirMakersCompilers(t *testing.T) {
	all, own := gpuTilings, matrixTilings()
	defer func() { gpuTilings = all }()
	for unit, gpu := range matrixUnits {
		t.Run(unit, func(t *testing.T) {
			command := []string{"clang", "-x", "cl", "-cl-std=CL1.2", "-O3", "-w", "-target", "amdgcn-amd-amdhsa", "-nogpulib", "-mcpu=" + gpu, "-S"}
			if strings.HasPrefix(unit, "xmx") {
				// Debian 12's does not know that these GPUs have the extension.
				command = []string{"ocloc", "compile", "-device", gpu, "-options", "-Dcl_intel_subgroup_matrix_multiply_accumulate", "-file"}
			}
			if _, err := exec.LookPath(command[0]); err != nil || os.Getenv("DARKNET_TEST_ALL_TILINGS") == "" {
				t.Skipf("it takes %s and DARKNET_TEST_ALL_TILINGS", command[0])
			}
			for _, each := range own {
				gpuTilings = []tiling{each}
				for _, l := range matrixLaunches(t, unit) {
					source, err := cl.Source(l.File)
					compiler := exec.Command(command[0], append(command[1:], "kernel.cl")...)
					if compiler.Dir = t.TempDir(); err == nil {
						err = os.WriteFile(filepath.Join(compiler.Dir, "kernel.cl"), []byte(l.Text+source), 0o666)
					}
					if output, failure := compiler.CombinedOutput(); err != nil || failure != nil {
						t.Fatalf("%v: %v, %v\n%s", each, err, failure, output)
					}
				}
			}
		})
	}
}

// matrixLaunches returns the forward pass in fp16 and the others in bf16, as a GPU would get them.
func matrixLaunches(t *testing.T, unit string) []*launch {
	d := openTier(t, matrix, Options{matrixUnit: unit})
	gpu := *d.hardware
	gpu.GPU, gpu.LocalMemory = true, 64<<10
	d.hardware, d.options.emulate, d.groupSize = &gpu, false, 256
	memory, err := d.Alloc(1 << 20)
	if err != nil {
		t.Fatal(err)
	}
	defer memory.Release()
	images := compute.Shape{N: 1, H: 3, W: 3, C: 8}
	half, brain := compute.Dense(memory, 0, compute.Float16, images), compute.Dense(memory, 0, compute.BFloat16, images)
	weights, filter := compute.Dense(memory, 0, compute.Float32, compute.Shape{N: 8, H: 3, W: 3, C: 8}), compute.Filter{Window: window(3, 1, 1), Groups: 1}
	c := d.emitAll([]compute.Op{
		&compute.Conv{Filter: filter, In: half, Weights: weights, Out: half, Residual: half, Activation: compute.Mish},
		&compute.ConvBackward{Filter: filter, OutDelta: brain, Weights: weights, InDelta: brain},
		&compute.ConvWeightDelta{Filter: filter, In: brain, OutDelta: brain, WeightDelta: weights},
	})
	launches := c.program.launches
	if c.err != nil || len(launches) != 3 || launches[0].Name != "conv_matrix" {
		t.Fatalf("%d launches, and %v", len(launches), c.err)
	}
	return launches
}
