// Package robottest gives the tests of the robot packages their devices.
package robottest

import (
	"os"
	"sync"
	"testing"

	"github.com/darknet/darknet/opencl/driver"
)

var open = sync.OnceValues(func() (*driver.Context, error) {
	devices, err := driver.Devices()
	if err != nil {
		return nil, err
	}
	return devices[0].Open(driver.Options{})
})

// Device returns the best OpenCL device, shared by all tests. Without one the test is skipped,
// except in CI, where it fails.
func Device(t testing.TB) *driver.Context {
	t.Helper()
	context, err := open()
	if err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatal(err)
		}
		t.Skip(err)
	}
	return context
}

// Everywhere runs a test on the host, where device is nil, and on OpenCL.
func Everywhere(t *testing.T, test func(t *testing.T, device *driver.Context)) {
	t.Helper()
	t.Run("host", func(t *testing.T) { test(t, nil) })
	t.Run("opencl", func(t *testing.T) { test(t, Device(t)) })
}

// Fataler is a test or a property test.
type Fataler interface {
	Helper()
	Fatal(args ...any)
}

// Check ends the test on an error.
func Check(t Fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Must passes on a result where an error would be a fault of the test's set-up or of the device.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
