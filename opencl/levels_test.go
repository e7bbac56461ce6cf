package opencl

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/check"
	"github.com/darknet/darknet/internal/check/checktest"
)

// A GPU runs every tiling that it can, on enough tiles to wrap every ring. A CPU runs one of each tier.
func TestLevelsAgreeWithTheHost(t *testing.T) {
	all := gpuTilings
	defer func() { gpuTilings = all }()
	onCPU := map[string]bool{"mma 128x64x32/32x64 s3": true, "wgmma 128x128x32/64x128 s10 lag teams 2": true}
	for _, each := range slices.DeleteFunc(slices.Clone(all), func(t tiling) bool { return t.Tier != mma && t.Tier != wgmma }) {
		t.Run(strings.ReplaceAll(each.String(), "/", " "), func(t *testing.T) {
			d := openTier(t, each.Tier, Options{Precision: compute.INT8})
			native := d.hardware.GPU && !d.options.emulate
			if !native && !onCPU[each.String()] && os.Getenv("DARKNET_TEST_ALL_TILINGS") == "" {
				t.Skip("set DARKNET_TEST_ALL_TILINGS to run it without the hardware")
			}
			uneven := compute.Window{Height: 3, Width: 2, StrideY: 2, StrideX: 1, PadY: 4, PadX: 1, Dilation: 2}
			whole := check.Convolution{In: compute.Shape{N: 3, H: 7, W: 9, C: 80}, Filters: 192, Window: window(3, 1, 1)}
			ragged := check.Convolution{In: compute.Shape{N: 2, H: 6, W: 9, C: 27}, Filters: 75, Window: uneven}
			if native {
				whole.In.N, whole.In.C, whole.Filters, ragged.In.N = 3000, 16, 64, 1000
			}
			gpuTilings = []tiling{each}
			for _, result := range checktest.Run(t, d,
				check.Case{Name: "bytes", Build: whole.InBytes, Inference: true, Layout: check.View},
				check.Case{Name: "linear", Build: whole.AsResNet, Inference: true},
				check.Case{Name: "both", Build: ragged.BesideBytes, Inference: true},
			) {
				if kernels := result.Kernels(); len(kernels) != 1 || !strings.HasPrefix(kernels[0], each.Tier.String()) {
					t.Errorf("%s ran on %v", result.Name, result.Kernels())
				}
			}
		})
	}
}

func TestLevelsPassTheFirstCheckAndComeFromFirstLayers(t *testing.T) {
	first := check.Convolution{In: compute.Shape{N: 3, H: 9, W: 11, C: 3}, Filters: 40, Window: window(3, 1, 1)}
	d := openTier(t, mma, Options{Precision: compute.INT8})
	d.winners.path = t.TempDir() + "/device.json"
	if err := d.prove([]proof{{element: compute.Uint8}}); err != nil {
		t.Error(err)
	}
	result := checktest.Run(t, d, check.Case{Name: "first", Build: first.IntoBytes, Inference: true})[0]
	if !slices.Equal(result.Kernels(), []string{"conv_narrow"}) {
		t.Errorf("it ran on %v", result.Kernels())
	}
}
