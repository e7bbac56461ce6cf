package driver

import "testing"

func TestMatrixUnitsAreKnownByNameOrExtension(t *testing.T) {
	const amd, intel = "AMD Accelerated Parallel Processing", "cl_khr_fp16 cl_intel_subgroup_matrix_multiply_accumulate "
	for _, c := range []struct {
		platform, name, extensions string
		sizes                      []uint64
		want                       string
	}{
		{amd, "gfx1100", "", nil, "wmma11"},
		{amd, "gfx1201", "", nil, "wmma12"},
		{amd, "gfx90a:sramecc+:xnack-", "", nil, "mfma"},
		{amd, "gfx942", "", nil, "mfma"},
		{amd, "gfx1030", "", nil, ""},
		{amd, "gfx908", "", nil, ""},
		{"rusticl", "gfx1100", "", nil, ""},
		{"Intel(R) OpenCL Graphics", "Arc A770", intel, []uint64{8, 16, 32}, "xmx8"},
		{"Intel(R) OpenCL Graphics", "Arc B580", intel, []uint64{16, 32}, "xmx16"},
		{"Intel(R) OpenCL Graphics", "Iris Xe", "cl_intel_subgroups", []uint64{8, 16, 32}, ""},
	} {
		if got := matrixUnit(&Device{Platform: c.platform, Name: c.name, GPU: true}, c.extensions, func() []byte { return Bytes(c.sizes) }); got != c.want {
			t.Errorf("%s has %q, want %q", c.name, got, c.want)
		}
	}
}
