package opencl

import "github.com/darknet/darknet/opencl/driver"

// tier is a family of convolution kernels, and a row of tiers. To add one, write conv_NAME.cl on
// conv_geometry.cl, and give it a row here and its sizes in gpuTilings.
type tier int

const (
	portable tier = iota // OpenCL C 1.2 in float32
	mma                  // NVIDIA's mma.sync, from Ampere on
	wgmma                // Hopper's warp-group products and bulk tensor copies
	matrix               // the matrix units of Intel and AMD
)

// tierRow is all that the device knows of a tier.
type tierRow struct {
	name string
	// below takes the shapes that this tier has no kernel for, and takes over if it fails.
	below  tier
	runsOn func(*driver.Device) bool
	halves bool // multiplies 16-bit types
	ptx    bool // lets every kernel use inline PTX
	// unit is the multiple to which the kernel pads each tap's channels.
	unit func(tiling, pass) int
	// team is the number of work-items that share ItemM x ItemN results.
	team  int
	takes func(*device, product, tiling) bool
	emit  func(*compiler, product, tiling)
	costs costs
}

// tiers has better tiers after those that they hand down to. It is set in init, as its functions use it.
var tiers []tierRow

func init() {
	tiers = []tierRow{
		portable: {
			name: "portable", runsOn: func(*driver.Device) bool { return true },
			unit: func(tiling, pass) int { return 4 }, team: 1,
			takes: (*device).portableTakes, emit: (*compiler).portableProduct,
			costs: costs{product: 0.00465, load: 0.054, step: 34, store: 0.166, alone: 0.54, stepWait: 237, startWait: 2530, launch: 3500},
		},
		mma: {
			name: "mma", below: portable, runsOn: func(d *driver.Device) bool { return d.ComputeCapability >= 80 },
			halves: true, ptx: true, unit: mmaUnit, team: 32,
			takes: (*device).mmaTakes, emit: (*compiler).mmaProduct,
			costs: costs{product: 0.000248, load: 0.0178, step: 22, store: 0.045, alone: 0.93, stepWait: 48, startWait: 1520, launch: 7000},
		},
		wgmma: {
			name: "wgmma", below: mma, runsOn: func(d *driver.Device) bool { return d.ComputeCapability == 90 },
			halves: true, ptx: true, unit: func(t tiling, _ pass) int { return t.D }, team: 128,
			takes: (*device).wgmmaTakes, emit: (*compiler).wgmmaProduct,
			costs: costs{product: 0.000242, step: 84, store: 0.057, alone: 0.25, startWait: 650, launch: 7000},
		},
		matrix: {
			name: "matrix", below: portable, runsOn: func(d *driver.Device) bool { return d.MatrixUnit != "" },
			halves: true, unit: func(tiling, pass) int { return 8 }, team: 1,
			takes: (*device).matrixTakes, emit: (*compiler).matrixProduct,
			// Not fitted: portable's, with products four times as fast and operands half as large.
			costs: costs{product: 0.0012, load: 0.027, step: 34, store: 0.166, alone: 0.54, stepWait: 237, startWait: 2530, launch: 3500},
		},
	}
}
