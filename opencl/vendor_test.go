package opencl

import (
	"slices"
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/opencl/driver"
)

func TestEachVendorGetsItsKindOfTiling(t *testing.T) {
	images := compute.Dense(nil, 0, compute.Float16, compute.Shape{N: 8, H: 52, W: 52, C: 256})
	p := product{window: onePixel, groups: 1, source: images, out: images, factor: compute.Dense(nil, 0, compute.Float32, compute.Shape{N: 256, H: 1, W: 1, C: 256})}
	p.y, p.x = forwardAxes(onePixel, images.Shape)
	for _, c := range []struct {
		hardware         driver.Device
		direct, manySums bool
	}{
		{driver.Device{Vendor: "NVIDIA Corporation"}, false, true},
		{driver.Device{Vendor: "Advanced Micro Devices, Inc."}, false, true},
		{driver.Device{Vendor: "Apple"}, false, false},
		{driver.Device{Vendor: "ARM", LocalIsCached: true}, true, false},
		{driver.Device{Vendor: "QUALCOMM"}, true, false},
		{driver.Device{Vendor: "another", LocalIsCached: true}, true, false},
	} {
		c.hardware.ComputeUnits, c.hardware.LocalMemory, c.hardware.HalfArithmetic = 8, 32<<10, true
		d := &device{hardware: &c.hardware, groupSize: 256, largeTiles: true, taste: tasteOf(&c.hardware)}
		tilings := d.tilings(p)
		if best := tilings[0]; best.Halves || best.Direct != c.direct || best.manySums() != c.manySums {
			t.Errorf("%s gets %v", c.hardware.Vendor, best)
		}
		tried := likeliest(tilings)
		if !slices.ContainsFunc(tried, func(each tiling) bool { return each.Direct != c.direct }) || !slices.ContainsFunc(tried, func(each tiling) bool { return each.Halves }) {
			t.Errorf("tuning on %s tries only %v", c.hardware.Vendor, tried)
		}
	}
}
