package driver

import (
	"encoding/binary"
	"regexp"
	"slices"
	"strings"
)

// amdUnits go by the processor's name, which is the device's on AMD's own platform. Mesa's compiler lacks the built-ins.
var amdUnits = map[string]*regexp.Regexp{
	"wmma11": regexp.MustCompile(`^gfx11\d\d\b`),
	"wmma12": regexp.MustCompile(`^gfx120\d\b`),
	"mfma":   regexp.MustCompile(`^gfx9(0a|4\d|50)\b`),
}

// matrixUnit returns a Device's MatrixUnit. subGroupSizes is asked for Intel's list of size_t.
func matrixUnit(d *Device, extensions string, subGroupSizes func() []byte) string {
	for unit, name := range amdUnits {
		if d.Platform == "AMD Accelerated Parallel Processing" && name.MatchString(d.Name) {
			return unit
		}
	}
	if !d.GPU || !slices.Contains(strings.Fields(extensions), "cl_intel_subgroup_matrix_multiply_accumulate") {
		return ""
	}
	// The instruction is for the least size alone.
	for word := range slices.Chunk(subGroupSizes(), 4) {
		if len(word) == 4 && binary.NativeEndian.Uint32(word) == 8 {
			return "xmx8"
		}
	}
	return "xmx16"
}
