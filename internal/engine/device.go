package engine

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host"
	"github.com/darknet/darknet/opencl"
)

// DeviceOptions choose where a network runs. The zero value takes the best GPU, else the CPU.
type DeviceOptions struct {
	// Name is "auto", "host", "opencl" (the best OpenCL device) or "opencl:N".
	// Train also takes several, as "opencl:0,1".
	Name      string
	Precision compute.Precision
	// Tier forces the OpenCL kernels: "portable", "mma", "wgmma" or "matrix".
	Tier string
	// Threads limits the host device. 0 means one for each core.
	Threads int
	// Profiling lets an OpenCL device time each launch.
	Profiling bool
	// Tune, if set, makes an OpenCL device search the tile sizes of each matrix product that it
	// compiles, and hears of each search. The winners are kept for later runs.
	Tune func(opencl.Tuning)
	// Warn, if set, hears of all that deserves a warning. Any goroutine may call it.
	Warn func(message string)

	wrap        func(compute.Device) compute.Device
	prefersInt8 bool // on the host, unless a precision is named
}

var deviceName = regexp.MustCompile(`^(|auto|host|opencl|opencl:\d+(,\d+)*)$`)

// maxDeviceName leaves room for some 64 devices.
const maxDeviceName = 200

// Validate reports a value that no machine would accept.
func (o DeviceOptions) Validate() error {
	if len(o.Name) > maxDeviceName || !deviceName.MatchString(o.Name) {
		return fmt.Errorf("unknown device %q: use auto, host, opencl, opencl:N, or for training opencl:N,M", o.Name)
	}
	if !slices.Contains([]string{"", "auto", "portable", "mma", "wgmma", "matrix"}, o.Tier) {
		return fmt.Errorf("unknown tier %q: use auto, portable, mma, wgmma or matrix", o.Tier)
	}
	if o.Name == "host" && o.forcesTier() {
		return fmt.Errorf("the tier %s is for OpenCL devices, not for the host", o.Tier)
	}
	if o.Threads < 0 || o.Threads > host.MaxThreads {
		return fmt.Errorf("cannot run on %d threads: use 1 to %d", o.Threads, host.MaxThreads)
	}
	_, err := compute.ParsePrecision(string(o.Precision))
	return err
}

func (o DeviceOptions) forcesTier() bool { return o.Tier != "" && o.Tier != "auto" }

// isAuto reports whether the choice between OpenCL and the host is ours.
func (o DeviceOptions) isAuto() bool { return (o.Name == "" || o.Name == "auto") && !o.forcesTier() }

func (o DeviceOptions) warn(format string, args ...any) {
	if o.Warn != nil {
		o.Warn(fmt.Sprintf(format, args...))
	}
}

// OpenDevice opens a device for use with the packages below this one. The caller closes it.
func OpenDevice(options DeviceOptions) (compute.Device, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if len(ListedDevices(options)) > 1 {
		return nil, fmt.Errorf("only training can use several devices: choose one of %s", options.Name)
	}
	if options.Name == "host" {
		return options.openHost()
	}
	if !options.isAuto() {
		return options.openOpenCL()
	}
	found, err := opencl.Devices()
	if err != nil {
		options.warn("%v; using the host", err)
	}
	return options.openFirstGPU(found, DeviceOptions.openOpenCL)
}

// openFirstGPU opens the first GPU that works, and else the host.
func (o DeviceOptions) openFirstGPU(found []opencl.Description, open func(DeviceOptions) (compute.Device, error)) (compute.Device, error) {
	gpus := slices.DeleteFunc(found, func(d opencl.Description) bool {
		return !d.GPU || o.Precision == compute.INT8 && !slices.Contains(d.Tiers, "mma")
	})
	for i, gpu := range gpus {
		o.Name = fmt.Sprint("opencl:", gpu.Index)
		device, err := open(o)
		switch {
		case err == nil:
			return device, nil
		case i+1 < len(gpus):
			o.warn("%v; trying %s", err, gpus[i+1].Name)
		default:
			o.warn("%v; using the host", err)
		}
	}
	return o.openHost()
}

func (o DeviceOptions) openHost() (compute.Device, error) {
	if o.prefersInt8 && cmp.Or(o.Precision, compute.Auto) == compute.Auto {
		o.Precision = compute.INT8
	}
	device, err := host.Open(host.Options{Threads: o.Threads, Precision: o.Precision})
	if err == nil && o.wrap != nil {
		device = o.wrap(device)
	}
	return device, err
}

func (o DeviceOptions) openOpenCL() (compute.Device, error) {
	_, number, _ := strings.Cut(o.Name, ":")
	index, _ := strconv.Atoi(number) // without a number, the first, which is the best
	return opencl.Open(opencl.Options{
		Index: index, Precision: o.Precision, Tier: o.Tier, Profiling: o.Profiling, Tune: o.Tune, Warn: o.Warn,
	})
}

// ListedDevices returns the numbers in a name such as "opencl:0,1".
func ListedDevices(o DeviceOptions) []string {
	if numbers, found := strings.CutPrefix(o.Name, "opencl:"); found {
		return strings.Split(numbers, ",")
	}
	return nil
}

// WrapHost returns options whose host device passes through wrap, so that a test can make it fail.
func WrapHost(o DeviceOptions, wrap func(compute.Device) compute.Device) DeviceOptions {
	o.wrap = wrap
	return o
}
