package opencl

import (
	"fmt"
	"slices"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/opencl/driver"
)

// tier is a family of convolution kernels. Each hands the shapes it has no kernel for to the one below.
type tier int

const (
	portable tier = iota // OpenCL C 1.2 in float32
	mma                  // NVIDIA's mma.sync, from Ampere on
	wgmma                // Hopper's warp-group products and bulk tensor copies
)

var tierNames = []string{"portable", "mma", "wgmma"}

func (t tier) String() string { return tierNames[t] }

func bestTier(hardware *driver.Device) tier {
	switch {
	case hardware.ComputeCapability == 90:
		return wgmma
	case hardware.ComputeCapability >= 80:
		return mma
	}
	return portable
}

func chooseTier(hardware *driver.Device, options Options) (tier, error) {
	if _, err := compute.ParsePrecision(string(options.Precision)); err != nil {
		return 0, err
	}
	best := bestTier(hardware)
	if options.Tier == "" || options.Tier == "auto" {
		if options.Precision == compute.FP32 {
			return portable, nil
		}
		return best, nil
	}
	forced := tier(slices.Index(tierNames, options.Tier))
	switch {
	case forced < 0:
		return 0, fmt.Errorf("unknown kernel tier %q: use auto, portable, mma or wgmma", options.Tier)
	case forced > best && !options.emulate:
		return 0, fmt.Errorf("%s cannot run the %v kernels; its best tier is %v", hardware.Name, forced, best)
	case forced > portable && options.Precision == compute.FP32:
		return 0, fmt.Errorf("the %v kernels multiply in bf16 or fp16; fp32 needs the portable tier", forced)
	}
	return forced, nil
}

func (d *device) useTier(t tier) {
	training, inference := compute.Float32, compute.Float32
	switch {
	case d.options.Precision == compute.BF16:
		training, inference = compute.BFloat16, compute.BFloat16
	case d.options.Precision == compute.FP16:
		training, inference = compute.Float16, compute.Float16
	case t > portable:
		training, inference = compute.BFloat16, compute.Float16
	}
	format := func(storage compute.Type) compute.Format {
		f := compute.Format{Type: storage, ChannelAlign: 16 / storage.Size()}
		if t > portable {
			f.Arithmetic = storage
		}
		return f
	}
	d.tier = t
	d.info = compute.Info{
		Name: d.hardware.Name, Kernels: t.String(), GPU: d.hardware.GPU,
		Memory: d.hardware.Memory, MaxBuffer: d.hardware.MaxBuffer,
		Training: format(training), Inference: format(inference),
	}
}

// ptx reports whether kernels may use inline PTX. The portable tier never does, so that on NVIDIA it
// measures what other vendors get.
func (d *device) ptx() bool { return d.tier > portable && !d.options.emulate }
