package opencl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/opencl/driver"
)

func (t tier) String() string { return tiers[t].name }

// andBelow returns a tier and those that it hands down to, in turn.
func (t tier) andBelow() []tier {
	all := []tier{t}
	for t != portable {
		t = tiers[t].below
		all = append(all, t)
	}
	return all
}

func (t tier) hasInt8() bool { return slices.Contains(t.andBelow(), mma) }

// has reports whether the device uses a tier's kernels.
func (d *device) has(t tier) bool { return slices.Contains(d.tier.andBelow(), t) }

func bestTier(hardware *driver.Device) tier {
	best := tier(len(tiers) - 1)
	for !tiers[best].runsOn(hardware) {
		best--
	}
	return best
}

func chooseTier(hardware *driver.Device, options Options) (tier, error) {
	chosen, err := wantedTier(hardware, options)
	if err == nil && options.Precision == compute.INT8 && !chosen.hasInt8() {
		err = fmt.Errorf("the %v kernels on %s have no int8: use --device host, or another precision", chosen, hardware.Name)
	}
	return chosen, err
}

func wantedTier(hardware *driver.Device, options Options) (tier, error) {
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
	var names []string
	for _, row := range tiers {
		names = append(names, row.name)
	}
	forced := tier(slices.Index(names, options.Tier))
	switch {
	case forced < 0:
		return 0, fmt.Errorf("unknown kernel tier %q: use auto, %s or %s", options.Tier, strings.Join(names[:len(names)-1], ", "), names[len(names)-1])
	case !tiers[forced].runsOn(hardware) && !options.emulate:
		return 0, fmt.Errorf("%s cannot run the %v kernels; its best tier is %v", hardware.Name, forced, best)
	case tiers[forced].halves && options.Precision == compute.FP32:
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
	case tiers[t].halves:
		training, inference = compute.BFloat16, compute.Float16
	}
	format := func(storage compute.Type) compute.Format {
		f := compute.Format{Type: storage, ChannelAlign: 16 / storage.Size()}
		if tiers[t].halves {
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
	if d.has(mma) {
		d.info.Inference.Linger = longestStretch
	}
	if f := &d.info.Inference; d.options.Precision == compute.INT8 {
		f.Arithmetic, f.Quantizes = compute.Int8, true
	}
}

// ptx reports whether kernels may use inline PTX. The portable tier never does, so that on NVIDIA it
// measures what other vendors get.
func (d *device) ptx() bool { return tiers[d.tier].ptx && !d.options.emulate }
