package opencl

import (
	"os"
	"slices"
	"testing"

	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/devicetest"
	"github.com/darknet/darknet/internal/testfiles"
)

func skipOnPoCL(t *testing.T, d *device) {
	t.Helper()
	if d.hardware.Platform == "Portable Computing Language" {
		t.Skip("PoCL takes many minutes to build these kernels: run scripts/test-intel.sh")
	}
}

func TestWholeNetworksIn32Bits(t *testing.T) {
	d := openTier(t, portable, Options{Precision: compute.FP32})
	devicetest.Golden(t, d)
	devicetest.Networks(t, d)
}

// Without the hardware, each tier runs in one of the types and in one tiling, as programs build slowly.
func TestWholeNetworksIn16Bits(t *testing.T) {
	all := gpuTilings
	defer func() { gpuTilings = all }()
	for _, test := range []struct {
		tier      tier
		precision compute.Precision
		emulated  bool
	}{{mma, compute.FP16, true}, {wgmma, compute.BF16, true}, {mma, compute.BF16, false}, {wgmma, compute.FP16, false}} {
		t.Run(test.tier.String()+"/"+string(test.precision), func(t *testing.T) {
			d := openTier(t, test.tier, Options{Precision: test.precision})
			if gpuTilings = all; d.options.emulate {
				skipOnPoCL(t, d)
				if !test.emulated && os.Getenv(allCasesVariable) == "" {
					t.Skipf("set %s to run it without the hardware", allCasesVariable)
				}
				gpuTilings = slices.DeleteFunc(slices.Clone(all), func(each tiling) bool {
					return each.String() != "mma 64x64x64/16x64 s4" && each.String() != "wgmma 64x64x64/64x64 s6 lag"
				})
			}
			devicetest.Golden(t, d)
			if !d.options.emulate || os.Getenv(allCasesVariable) != "" {
				devicetest.Networks(t, d)
			}
			for _, name := range []string{"cfg-zoo/alexeyab/yolov4-tiny", "cfg-zoo/pjreddie/tiny", "models/yolo-fastest-1.1/yolo-fastest-1.1"} {
				t.Run("published", func(t *testing.T) {
					file, err := cfg.Load(testfiles.Shared(t, name+".cfg"))
					if err != nil {
						t.Fatal(err)
					}
					if d.options.emulate {
						file.Net.Set("width", "64")
						file.Net.Set("height", "64")
					}
					devicetest.Networks(t, d, file)
				})
			}
		})
	}
}
