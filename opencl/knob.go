package opencl

import (
	"os"
	"strconv"
)

// knob lets DARKNET_KNOB_<name> replace a constant, to compare settings without a new build.
func knob(name string, value int) int {
	if set, err := strconv.Atoi(os.Getenv("DARKNET_KNOB_" + name)); err == nil {
		return set
	}
	return value
}
