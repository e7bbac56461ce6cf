package opencl

import (
	"strings"

	"github.com/darknet/darknet/opencl/driver"
)

// taste is what a GPU asks of the portable tilings, beyond the estimate that was fitted on NVIDIA's.
type taste struct {
	// fewSums is for GPUs whose registers do not hold 64 sums for a work-item.
	fewSums bool
	// direct is for those that are faster without local memory.
	direct bool
}

// tastes go by the start of the vendor's name. They follow what won on most of that vendor's GPUs in CLBlast's
// published tunings of its float32 matrix product. AMD's are much as NVIDIA's, and Intel's are divided.
var tastes = map[string]taste{
	"ARM":         {fewSums: true, direct: true},
	"QUALCOMM":    {fewSums: true, direct: true},
	"Imagination": {direct: true},
	"Apple":       {fewSums: true},
}

func tasteOf(hardware *driver.Device) taste {
	for vendor, known := range tastes {
		if strings.HasPrefix(hardware.Vendor, vendor) {
			return known
		}
	}
	return taste{fewSums: hardware.LocalIsCached, direct: hardware.LocalIsCached}
}

// penalty is the factor on the estimate of a tiling, so that others serve only where none that suits can.
func (s taste) penalty(t tiling) float64 {
	const unsuited = 3
	factor := 1.0
	if t.Direct != s.direct {
		factor *= unsuited
	}
	if s.fewSums && t.manySums() {
		factor *= unsuited
	}
	if t.Halves {
		factor *= unsuited * unsuited // it rounds more, so tuning must show that it gains
	}
	return factor
}

func (t tiling) manySums() bool { return t.ItemM*t.ItemN > 32 }
