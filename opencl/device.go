// Package opencl is a compute.Device on OpenCL. It chooses, builds and tunes the kernels of package
// cl. The binding itself is package driver.
package opencl

import (
	"errors"
	"fmt"

	"github.com/darknet/darknet/compute"
	launching "github.com/darknet/darknet/internal/launch"
	"github.com/darknet/darknet/opencl/driver"
)

// Description is a device as `darknet devices` lists it.
type Description struct {
	Index                         int
	Name, Platform, DriverVersion string
	GPU                           bool
	// ForWorkers marks the GPUs that the ranks of a job take in turn; see driver.WorkerGPUs.
	ForWorkers   bool
	Memory       int64
	ComputeUnits int
	// Tiers are the kernel tiers that the hardware can run, best first.
	Tiers []string
}

// Devices lists the OpenCL devices, best first. Without any, its error wraps driver.ErrNoDevice.
func Devices() ([]Description, error) {
	devices, err := driver.Devices()
	descriptions := make([]Description, len(devices))
	for i, d := range devices {
		descriptions[i] = Description{
			Index: i, Name: d.Name, Platform: d.Platform, DriverVersion: d.DriverVersion,
			GPU: d.GPU, Memory: d.Memory, ComputeUnits: d.ComputeUnits,
		}
		for _, t := range bestTier(d).andBelow() {
			descriptions[i].Tiers = append(descriptions[i].Tiers, t.String())
		}
	}
	for _, i := range driver.WorkerGPUs(devices) {
		descriptions[i].ForWorkers = true
	}
	return descriptions, err
}

// Options say which device to open, and how.
type Options struct {
	Index     int // in the list of Devices
	Precision compute.Precision
	// Tier forces the kernels "portable", "mma", "wgmma" or "matrix". Empty or "auto" takes the best that works.
	Tier string
	// Profiling allows Program.Profile.
	Profiling bool
	// Warn, if set, hears of a tier that was given up for the next.
	Warn func(message string)
	// Tune, if set, makes Compile search tilings for each convolution, check and time them, and keep the
	// winners for this device and driver, which every later Open uses. It hears each outcome.
	Tune func(Tuning)

	// emulate runs the tensor-core kernels in plain OpenCL C, so that tests need no GPU.
	emulate bool
	// matrixUnit is the one that the matrix tier emulates.
	matrixUnit string
	// prove gives a CPU the first check of a GPU.
	prove bool
	// overlap gives any device the side queue.
	overlap bool
	// chaining lets tests reach chains, or the kernels that chains stand in for.
	chaining chaining
}

type device struct {
	hardware *driver.Device
	context  *driver.Context
	options  Options
	tier     tier
	info     compute.Info
	// groupSize is the work-group size of kernels that can take any.
	groupSize int
	// groupLimit returns the largest work-group of a built kernel. Tests lower it.
	groupLimit func(*driver.Kernel) int
	// largeTiles allows the portable tilings that are made for GPUs.
	largeTiles    bool
	taste         taste
	programs      *launching.Programs
	newestScratch [2]*sharedScratch // of each queue
	winners       *winners
	tuned         map[string]bool      // by this process
	chainsChecked map[chainKernel]bool // whether they work
	unproven      []proof              // left until a program needs them
	verdict       func() error         // of a first check that runs aside, until it has been heard
	disproof      error                // that verdict, if the tier failed
	proving       bool                 // during a tier's first check
}

// Open opens an OpenCL device.
func Open(options Options) (compute.Device, error) {
	d, err := open(options)
	if err != nil {
		return nil, err
	}
	return d, nil
}

func open(options Options) (*device, error) {
	devices, err := driver.Devices()
	if err != nil {
		return nil, err
	}
	if options.Index < 0 || options.Index >= len(devices) {
		return nil, fmt.Errorf("there is no OpenCL device %d: they are numbered 0 to %d", options.Index, len(devices)-1)
	}
	hardware := devices[options.Index]
	d := &device{hardware: hardware, options: options, groupSize: 64}
	d.chainsChecked = map[chainKernel]bool{}
	d.groupLimit = (*driver.Kernel).MaxWorkGroup
	d.winners, d.tuned = loadWinners(hardware), map[string]bool{}
	d.options.Profiling = options.Profiling || options.Tune != nil
	if hardware.GPU {
		d.groupSize, d.largeTiles, d.taste = 256, true, tasteOf(hardware)
	}
	for d.groupSize > max(hardware.MaxWorkGroup, 1) {
		d.groupSize /= 2
	}
	chosen, err := chooseTier(hardware, options)
	if err != nil {
		return nil, err
	}
	for d.useTier(chosen); ; d.useTier(tiers[d.tier].below) {
		// A kernel that faults spoils its context, so each tier starts with a new one.
		d.context, err = hardware.Open(driver.Options{Profiling: d.options.Profiling, CacheDir: hardware.CacheDir()})
		if err != nil {
			return nil, err
		}
		d.programs = launching.NewPrograms(d.context)
		if d.tier != portable && options.Tune == nil && launching.HasBuilders(hardware) {
			d.unproven = d.proofsDue()
			return d, nil
		}
		if err = d.prove(d.proofsDue()); err == nil {
			return d, nil
		}
		_ = d.Close() // err says what went wrong
		if !d.mayFallBack() {
			return nil, fmt.Errorf("the %v kernels do not work on %s: %w", d.tier, hardware.Name, err)
		}
		d.warnOfFallBack(err)
	}
}

func (d *device) Info() compute.Info { return d.info }

func (d *device) Wait() error { return d.context.Finish() }

func (d *device) Close() error {
	d.programs.Release() // first, as some may still be building
	return d.context.Close()
}

func (d *device) Alloc(bytes int) (compute.Buffer, error) {
	memory, err := d.context.NewBuffer(bytes)
	if err != nil {
		return nil, err
	}
	return &buffer{memory: memory}, nil
}

func (d *device) Pin(bytes int) (memory []byte, release func(), err error) {
	pinned, err := d.context.NewPinned(bytes)
	if err != nil {
		return nil, nil, err
	}
	return pinned.Bytes(), pinned.Release, nil
}

var errForeignBuffer = errors.New("the buffer does not belong to an OpenCL device")

func (d *device) Write(to compute.Buffer, offset int, data []byte) error {
	b, ours := to.(*buffer)
	if !ours {
		return errForeignBuffer
	}
	b.changed()
	return d.context.Write(b.memory, offset, data)
}

func (d *device) Read(from compute.Buffer, offset int, data []byte) error {
	b, ours := from.(*buffer)
	if !ours {
		return errForeignBuffer
	}
	return d.context.Read(b.memory, offset, data)
}
