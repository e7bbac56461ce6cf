package darknet

import (
	"errors"

	"github.com/darknet/darknet/compute"
)

// FailingAfter returns options for a device that is lost after so many writes.
func FailingAfter(options DeviceOptions, writes int) DeviceOptions {
	options.wrap = func(device compute.Device) compute.Device { return &failingDevice{device, writes} }
	return options
}

type failingDevice struct {
	compute.Device
	writes int
}

func (d *failingDevice) Write(to compute.Buffer, offset int, data []byte) error {
	if d.writes--; d.writes < 0 {
		return errors.New("the device is lost")
	}
	return d.Device.Write(to, offset, data)
}
