package darknet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/darknet/darknet/compute"
)

// DeviceOptions choose where a network runs. The zero value takes the best GPU, else the CPU.
type DeviceOptions struct {
	// Name is "auto", "host", "opencl" (the best OpenCL device) or "opencl:N".
	Name      string
	Precision compute.Precision
	// Tier forces the OpenCL kernels: "portable", "mma" or "wgmma".
	Tier string
	// Threads limits the host device. 0 means one for each core.
	Threads int
	// Profiling lets an OpenCL device time each launch.
	Profiling bool
	// Warn, if set, hears of all that deserves a warning. Any goroutine may call it.
	Warn func(message string)
}

var deviceName = regexp.MustCompile(`^(|auto|host|opencl|opencl:\d{1,4})$`)

// Validate reports a value that no machine would accept.
func (o DeviceOptions) Validate() error {
	if !deviceName.MatchString(o.Name) {
		return fmt.Errorf("unknown device %q: use auto, host, opencl or opencl:N", o.Name)
	}
	if !slices.Contains([]string{"", "auto", "portable", "mma", "wgmma"}, o.Tier) {
		return fmt.Errorf("unknown tier %q: use auto, portable, mma or wgmma", o.Tier)
	}
	if o.Threads < 0 {
		return fmt.Errorf("cannot run on %d threads", o.Threads)
	}
	_, err := compute.ParsePrecision(string(o.Precision))
	return err
}

// OpenDevice opens a device for use with the packages below this one. The caller closes it.
func OpenDevice(options DeviceOptions) (compute.Device, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	return nil, errors.New("this build has no devices")
}
