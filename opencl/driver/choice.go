package driver

import (
	"fmt"
	"slices"
)

// usable returns why kernels in OpenCL C 1.2 cannot run on the device, or nil.
func (d *Device) usable() error {
	var major, minor int
	if n, _ := fmt.Sscanf(d.Version, "OpenCL %d.%d", &major, &minor); n == 2 && major == 1 && minor < 2 {
		return fmt.Errorf("%s (%s) has OpenCL %d.%d, and 1.2 is needed", d.Name, d.Platform, major, minor)
	}
	if d.noCompiler {
		return fmt.Errorf("%s (%s) is not available, or has no compiler", d.Name, d.Platform)
	}
	return nil
}

// WorkerGPUs returns the places in a list of Devices of the GPUs that can share a job: each card
// once, however many platforms offer it, and built-in GPUs only where there is no separate one.
func WorkerGPUs(devices []*Device) (places []int) {
	for i, d := range devices {
		if !d.GPU || d.usable() != nil || len(places) > 0 && d.rank() < devices[places[0]].rank() {
			continue
		}
		if !slices.ContainsFunc(places, func(taken int) bool { return d.mayRepeat(devices[taken]) }) {
			places = append(places, i)
		}
	}
	return places
}

// mayRepeat reports whether d may be the other's card under a second driver. Drivers need not agree
// on a card's UUID, so one that differs settles nothing: a vendor's cards are taken from one platform.
func (d *Device) mayRepeat(other *Device) bool {
	return d.platform.id != other.platform.id && (d.vendor == other.vendor || d.uuid != "" && d.uuid == other.uuid)
}
