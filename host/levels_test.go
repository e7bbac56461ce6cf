package host_test

import (
	"math"
	"slices"
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host"
	"github.com/darknet/darknet/host/internal/simd"
	"github.com/darknet/darknet/internal/check"
	"github.com/darknet/darknet/internal/check/checktest"
)

// slabCases have the depths that a matrix unit takes.
func slabCases() map[string]check.Convolution {
	return map[string]check.Convolution{
		"slabs":         {In: shape(3, 9, 7, 64), Filters: 70, Window: square(3, 1, 1)},
		"slabs in rows": {In: shape(1, 35, 19, 64), Filters: 24, Window: square(3, 2, 1)},
		"slabs flat":    {In: shape(2, 21, 17, 128), Filters: 41, Window: square(1, 1, 0)},
		"slabs skewed":  {In: shape(1, 9, 9, 320), Filters: 9, Window: square(1, 2, 0)},
		"slabs grouped": {In: shape(1, 5, 6, 128), Filters: 66, Window: square(3, 1, 1), Groups: 2},
	}
}

func TestEightBitsAgreeWithThePlainLoops(t *testing.T) {
	cases, err := check.Cases("/levels")
	must(t, err)
	for name, c := range algorithms() {
		if c.Groups == 0 {
			cases = append(cases, check.Case{Name: name, Inference: true, Layout: check.Layout(len(name) % 3), Build: c.Leveled})
		}
	}
	for name, c := range slabCases() {
		cases = append(cases, check.Case{Name: name, Inference: true, Layout: check.Layout(len(name) % 3), Build: c.Leveled})
	}
	t.Run("matrix unit, emulated", func(t *testing.T) {
		device := open(t, host.Options{Instructions: "go", Threads: 3, Precision: compute.INT8})
		host.EmulateMatrixUnit(device)
		checktest.Run(t, device, cases[len(cases)-len(slabCases()):]...)
	})
	for _, set := range host.InstructionSets() {
		t.Run(set, func(t *testing.T) {
			device := open(t, host.Options{Instructions: set, Threads: 3, Precision: compute.INT8})
			if device.Info().Inference.Arithmetic != compute.Int8 || testing.Short() && set != host.InstructionSets()[0] {
				t.Skip("this set does not multiply bytes, or the test is short")
			}
			checktest.Run(t, device, cases...)
		})
	}
}

// The plain loops share their rounding with the fast ones, so it is held to float32's result here.
func TestEightBitsAreCloseToFloat32AndNotEqual(t *testing.T) {
	var outputs [2][]float32
	for i, precision := range []compute.Precision{compute.FP32, compute.INT8} {
		device := open(t, host.Options{Precision: precision})
		op, _, _ := threePasses(t, device, check.Convolution{In: shape(1, 9, 9, 37), Filters: 20, Window: square(3, 1, 1)})
		reach := slices.Max(download(t, device, op.In))
		op.Levels = &compute.Levels{Gains: slices.Repeat([]float32{126 / reach}, 37), Zeros: slices.Repeat([]float32{128}, 37)}
		must(t, compile(t, device, op).Run(compute.Step{}))
		if outputs[i] = download(t, device, op.Out); i == 1 && device.Info().Inference.Arithmetic != compute.Int8 {
			t.Skip("this CPU does not multiply bytes")
		}
		op.Levels.Zeros = nil
		if _, err := device.Compile([]compute.Op{op}); err == nil {
			t.Error("levels without zeros were taken")
		}
	}
	var apart, size float64
	for i, want := range outputs[0] {
		apart, size = math.Hypot(apart, float64(outputs[1][i]-want)), math.Hypot(size, float64(want))
	}
	if apart/size < 1e-3 || apart/size > 1.5e-2 {
		t.Errorf("the results are %.2g of their size apart", apart/size)
	}
}

func TestOnlySlowBytesYieldToWinograd(t *testing.T) {
	for _, set := range simd.Sets() {
		device := open(t, host.Options{Instructions: set.Name, Precision: compute.INT8}).(interface{ PrefersWide(*compute.Conv) bool })
		for size, want := range map[int]bool{1: false, 3: set.SlowQuads} {
			image := compute.Tensor{Shape: shape(1, 52, 52, 128)}
			if got := device.PrefersWide(&compute.Conv{Filter: compute.Filter{Window: square(size, 1, size/2), Groups: 1}, In: image, Out: image}); got != want {
				t.Errorf("%s, %dx%[2]d: %v", set.Name, size, got)
			}
		}
	}
}
