package opencl

import (
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/check/checktest"
)

func TestKernelsAgreeWithTheHost(t *testing.T) {
	checktest.Small(t, openTier(t, portable, Options{Precision: compute.FP32, Profiling: true}), "^upsample")
}

func TestKernelsInBFloat16(t *testing.T) {
	checktest.Small(t, openTier(t, portable, Options{Precision: compute.BF16, Profiling: true}), "^upsample")
}
