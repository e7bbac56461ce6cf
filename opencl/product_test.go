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

// openTier opens the best device on a tier, in plain OpenCL C if the hardware lacks it.
func openTier(t *testing.T, wanted tier, options Options) *device {
	t.Helper()
	devices, err := Devices()
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	options.Profiling = true
	options.Tier, options.emulate = wanted.String(), !slices.Contains(devices[0].Tiers, wanted.String())
	d, err := open(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	return d
}

func window(size, stride, pad int) compute.Window {
	return compute.Window{Height: size, Width: size, StrideY: stride, StrideX: stride, PadY: pad, PadX: pad, Dilation: 1}
}

// awkwardProducts has partial tiles along every axis, and on a GPU enough tiles to wrap every ring.
func awkwardProducts(gpu bool) []check.Case {
	ragged := check.Convolution{In: compute.Shape{N: 3, H: 7, W: 9, C: 72}, Filters: 77, Window: window(3, 1, 1)}
	strided := check.Convolution{In: compute.Shape{N: 2, H: 9, W: 6, C: 24}, Filters: 40, Window: window(3, 2, 1)}
	whole := check.Convolution{In: compute.Shape{N: 1, H: 7, W: 9, C: 48}, Filters: 64, Window: window(3, 1, 1)}
	if gpu {
		ragged.In.N, ragged.Filters, strided.In.N, whole.In.N = 700, 269, 90, 3000
	}
	return []check.Case{
		{Name: "whole columns", Build: whole.Fused, Inference: true, Large: gpu},
		{Name: "moments", Build: ragged.WithMoments, Large: gpu},
		{Name: "fused", Build: strided.Fused, Inference: true, Layout: check.View, Large: gpu},
		{Name: "backward", Build: strided.Backward, Accumulate: true, Large: gpu},
		{Name: "through norm", Build: ragged.BackwardThroughNorm, Accumulate: true, Large: gpu},
		{Name: "weights", Build: ragged.WeightDelta, Accumulate: true, Large: gpu},
	}
}

// A GPU runs every tiling that it can. A CPU, which builds slowly, runs one of each tier.
func TestTilingsAgreeWithTheHost(t *testing.T) {
	all := gpuTilings
	defer func() { gpuTilings = all }()
	onCPU := map[string]bool{"portable 32x32x64/8x4 teams 4": true, "portable 64x64x16/8x8": true, "mma 128x64x32/32x64 s3": true, "wgmma 128x128x64/64x128 s6 lag": true}
	for _, each := range all {
		t.Run(strings.ReplaceAll(each.String(), "/", " "), func(t *testing.T) {
			d := openTier(t, each.Tier, Options{})
			native := d.hardware.GPU && !d.options.emulate
			if !native && each.Tier == matrix {
				t.Skip("another test emulates each unit")
			}
			if each.Halo || each.Direct {
				t.Skip("another test has the products that suit it")
			}
			if !native && !onCPU[each.String()] && os.Getenv("DARKNET_TEST_ALL_TILINGS") == "" {
				t.Skip("set DARKNET_TEST_ALL_TILINGS to run it without the hardware")
			}
			if each.items() > d.hardware.MaxWorkGroup {
				t.Skip("the device's work-groups are too small")
			}
			gpuTilings, d.largeTiles = []tiling{each}, true
			forceWinograd(t, 0)
			checktest.Run(t, d, awkwardProducts(native)...)
		})
	}
}

func TestHalosAgreeWithTheHost(t *testing.T) {
	all := gpuTilings
	defer func() { gpuTilings = all }()
	gpuTilings = slices.DeleteFunc(slices.Clone(all), func(each tiling) bool { return !each.Halo })
	d := openTier(t, wgmma, Options{})
	whole := check.Convolution{In: compute.Shape{N: 4, H: 7, W: 9, C: 136}, Filters: 136, Window: window(3, 1, 1)}
	thin := check.Convolution{In: compute.Shape{N: 2, H: 3, W: 41, C: 40}, Filters: 77, Window: window(3, 1, 1)}
	column := check.Convolution{In: compute.Shape{N: 3, H: 5, W: 1, C: 72}, Filters: 21, Window: window(3, 1, 1)}
	if d.ptx() {
		whole.In.N, thin.In.N, column.In.N = 700, 300, 9000
	}
	for _, result := range checktest.Run(t, d,
		check.Case{Name: "moments", Build: whole.WithMoments, Layout: check.View, Large: d.ptx()},
		check.Case{Name: "through norm", Build: thin.BackwardThroughNorm, Accumulate: true, Large: d.ptx()},
		check.Case{Name: "fused", Build: column.Fused, Inference: true, Large: d.ptx()},
	) {
		kernels := strings.Join(result.Kernels(), ", ")
		if !strings.Contains(kernels, "halo") {
			t.Errorf("%s ran on %s", result.Name, kernels)
		}
	}
}

func TestDirectTilingsAgreeWithTheHost(t *testing.T) {
	all := gpuTilings
	defer func() { gpuTilings = all }()
	d := openTier(t, portable, Options{})
	plain := check.Convolution{In: compute.Shape{N: 3, H: 7, W: 9, C: 20}, Filters: 76, Window: window(3, 1, 1)}
	strided := check.Convolution{In: compute.Shape{N: 2, H: 9, W: 6, C: 24}, Filters: 40, Window: window(3, 2, 1), Groups: 2}
	deep := check.Convolution{In: compute.Shape{N: 1, H: 3, W: 3, C: 100}, Filters: 12, Window: window(3, 1, 1)}
	for i, each := range slices.DeleteFunc(slices.Clone(all), func(each tiling) bool { return !each.Direct || each.Halves }) {
		gpuTilings, d.largeTiles, d.groupSize = []tiling{each}, true, 128
		for _, side := range []int{0, 4} {
			cases := []check.Case{{Name: "moments", Build: plain.WithMoments}, {Name: "backward", Build: plain.Backward, Layout: check.View}}
			if forceWinograd(t, side); side == 0 {
				cases = append(cases, check.Case{Name: "fused", Build: strided.Fused, Inference: true, Layout: check.View},
					check.Case{Name: "strided backward", Build: strided.Backward, Accumulate: true}, check.Case{Name: "split", Build: deep.Forward})
			}
			for _, result := range checktest.Run(t, d, cases...) {
				if kernels := strings.Join(result.Kernels(), ", "); !strings.Contains(kernels, "direct") {
					t.Errorf("%s ran on %s", result.Name, kernels)
				}
			}
		}
		if i == 0 && !allCases(d) {
			break
		}
	}
}

func TestDirectTilingsInHalvesAgreeWithTheHost(t *testing.T) {
	all := gpuTilings
	defer func() { gpuTilings = all }()
	d := openTier(t, portable, Options{Precision: compute.FP16})
	if !d.hardware.HalfArithmetic {
		t.Skip("the device lacks cl_khr_fp16")
	}
	// Besides the result's, the roundings of a weight and of four products' sum reach about four roundoffs in the worst of many elements.
	const bound = 4 * 0x1p-11
	plain := check.Convolution{In: compute.Shape{N: 3, H: 7, W: 9, C: 24}, Filters: 76, Window: window(3, 2, 1)}
	deep := check.Convolution{In: compute.Shape{N: 1, H: 3, W: 3, C: 208}, Filters: 24, Window: window(3, 1, 1), Groups: 2}
	forceWinograd(t, 0)
	for _, each := range slices.DeleteFunc(slices.Clone(all), func(each tiling) bool { return !each.Halves }) {
		gpuTilings, d.largeTiles, d.groupSize = []tiling{each}, true, 128
		for _, result := range checktest.Run(t, d,
			check.Case{Name: "fused", Build: plain.Fused, Inference: true, Layout: check.View, Bound: bound},
			check.Case{Name: "split", Build: deep.Forward, Inference: true, Bound: bound},
		) {
			if kernels := strings.Join(result.Kernels(), ", "); !strings.Contains(kernels, "halves") {
				t.Errorf("%s ran on %s", result.Name, kernels)
			}
		}
	}
}

// forceWinograd has every product that can take that form of Winograd's algorithm take it. With 0 none does.
func forceWinograd(t *testing.T, side int) {
	was := algorithms
	t.Cleanup(func() { algorithms = was })
	algorithms = []int{side}
}

func TestWinogradAgreesWithTheHost(t *testing.T) {
	all := gpuTilings
	defer func() { gpuTilings = all }()
	padded := check.Convolution{In: compute.Shape{N: 2, H: 7, W: 9, C: 12}, Filters: 20, Window: window(3, 1, 1)}
	bare := check.Convolution{In: compute.Shape{N: 3, H: 8, W: 5, C: 16}, Filters: 8, Window: window(3, 1, 0)}
	for _, side := range []int{2, 4} {
		d := openTier(t, portable, Options{})
		gpuTilings, d.largeTiles = []tiling{d.cpuTiling()}, true
		forceWinograd(t, side)
		for _, result := range checktest.Run(t, d,
			check.Case{Name: "moments", Build: bare.WithMoments},
			check.Case{Name: "fused", Build: padded.Fused, Inference: true, Layout: check.Odd},
			check.Case{Name: "backward", Build: padded.Backward, Accumulate: true},
			check.Case{Name: "unpadded backward", Build: bare.Backward, Layout: check.View},
			check.Case{Name: "weights", Build: padded.WeightDelta, Accumulate: true},
			check.Case{Name: "unpadded weights", Build: bare.WeightDelta, Layout: check.Odd},
		) {
			if !slices.Contains(result.Kernels(), "winograd_tiles") {
				t.Errorf("%s ran on %v", result.Name, result.Kernels())
			}
		}
	}
}

func TestFirstLayersAgreeWithTheHost(t *testing.T) {
	colour := check.Convolution{In: compute.Shape{N: 3, H: 9, W: 11, C: 3}, Filters: 40, Window: window(3, 1, 1)}
	grey := check.Convolution{In: compute.Shape{N: 2, H: 19, W: 13, C: 1}, Filters: 37, Window: window(5, 2, 2)}
	results := checktest.Run(t, openTier(t, mma, Options{}),
		check.Case{Name: "moments", Build: colour.WithMoments}, check.Case{Name: "weights", Build: grey.WeightDelta, Accumulate: true})
	for _, result := range results {
		if !slices.Contains(result.Kernels(), "conv_narrow") {
			t.Errorf("%s ran on %v", result.Name, result.Kernels())
		}
	}
}

func TestGroupsAndLooseOperandsReachTheTensorCores(t *testing.T) {
	thin := check.Convolution{In: compute.Shape{N: 2, H: 5, W: 4, C: 128}, Filters: 128, Window: window(3, 1, 1), Groups: 32}
	odd := check.Convolution{In: compute.Shape{N: 2, H: 5, W: 3, C: 15}, Filters: 21, Window: window(3, 1, 1), Groups: 3}
	all := gpuTilings
	defer func() { gpuTilings = all }()
	gpuTilings = []tiling{wgmmaTiling(128, 128, 64, 6, 1, 1)}
	for _, result := range checktest.Run(t, openTier(t, wgmma, Options{}),
		check.Case{Name: "moments", Build: thin.WithMoments},
		check.Case{Name: "through norm", Build: thin.BackwardThroughNorm, Accumulate: true},
		check.Case{Name: "weights", Build: thin.WeightDelta, Accumulate: true},
		check.Case{Name: "loose weights", Build: odd.WeightDelta, Layout: check.Odd, Accumulate: true},
	) {
		if !slices.ContainsFunc(result.Kernels(), func(kernel string) bool { return strings.HasPrefix(kernel, "wgmma") }) {
			t.Errorf("%s ran on %v", result.Name, result.Kernels())
		}
	}
}

func TestDepthwiseSpansAgreeWithTheHost(t *testing.T) {
	d := openTier(t, portable, Options{})
	d.largeTiles = true
	images := 4 * d.hardware.ComputeUnits
	wide := check.Convolution{In: compute.Shape{N: images, H: 5, W: 11, C: 12}, Filters: 12, Window: window(5, 1, 2), Groups: 12}
	strided := check.Convolution{In: compute.Shape{N: images, H: 10, W: 21, C: 13}, Filters: 13, Window: window(3, 2, 1), Groups: 13}
	for _, result := range checktest.Run(t, d,
		check.Case{Name: "fused", Build: strided.Fused, Inference: true, Layout: check.View},
		check.Case{Name: "backward", Build: wide.Backward, Accumulate: true},
		check.Case{Name: "strided backward", Build: strided.Backward},
	) {
		if !slices.Equal(result.Kernels(), []string{"conv_depthwise_span"}) {
			t.Errorf("%s ran on %v", result.Name, result.Kernels())
		}
	}
}

func TestTuningChecksCandidatesAndKeepsTheWinner(t *testing.T) {
	var tunings []Tuning
	d := openTier(t, portable, Options{Tune: func(tuning Tuning) { tunings = append(tunings, tuning) }})
	d.winners.path = t.TempDir() + "/tuning/device.json"
	deep := check.Convolution{In: compute.Shape{N: 1, H: 3, W: 3, C: 64}, Filters: 8, Window: window(3, 1, 1)}
	checktest.Run(t, d, check.Case{Name: "first", Build: deep.Forward}, check.Case{Name: "again", Build: deep.Forward})
	if len(tunings) != 1 {
		t.Fatalf("%d searches for one product", len(tunings))
	}
	for _, trial := range tunings[0].Trials {
		if trial.Err != nil || trial.Time <= 0 {
			t.Errorf("trial %+v", trial)
		}
	}
	stored := loadWinners(d.hardware)
	stored.path = d.winners.path
	stored.load()
	if got, want := stored.Tilings["portable "+tunings[0].Product], tunings[0].Trials[tunings[0].Winner].Tiling; got != want {
		t.Errorf("kept %q, want %q", got, want)
	}
}
