// Package driver is a thin binding to OpenCL 1.2, which it loads at run time and without cgo. It
// finds devices, moves bytes, and builds and launches kernels: the engine's and your own.
//
// The environment variable DARKNET_OPENCL_LIBRARY names a library to use in place of the system's.
package driver

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
)

// ErrNoDevice is wrapped by the error of Devices on a system without OpenCL.
var ErrNoDevice = errors.New("no OpenCL device")

// Device is an OpenCL device.
type Device struct {
	Name, Platform, DriverVersion string
	// Version is the device's OpenCL, such as "OpenCL 3.0 CUDA".
	Version      string
	Vendor       string
	GPU          bool
	ComputeUnits int
	MaxWorkGroup int
	// Memory, MaxBuffer and LocalMemory are in bytes.
	Memory, MaxBuffer, LocalMemory int64
	// LocalIsCached says that local memory is only a part of global memory.
	LocalIsCached bool
	// HalfArithmetic is the extension cl_khr_fp16.
	HalfArithmetic bool
	// ComputeCapability is NVIDIA's, such as 90 for Hopper, and 0 for other vendors.
	ComputeCapability int
	// MatrixUnit names Intel's or AMD's instruction for matrix products, such as "xmx16", or is empty.
	MatrixUnit string

	platform     platform
	id           uintptr
	sharedMemory bool
	noCompiler   bool
	vendor       int64
	uuid         string // empty without cl_khr_device_uuid
}

// Devices lists the system's devices, best first: separate GPUs, built-in GPUs, the others, and last those that are not usable.
// It includes those of an NVIDIA driver that is installed but not registered.
func Devices() ([]*Device, error) {
	devices, err := findDevices()
	return slices.Clone(devices), err
}

var findDevices = sync.OnceValues(func() ([]*Device, error) {
	keepSignalHandlers()
	defer keepSignalHandlers()

	loaders, unregistered := loaderNames(), nvidiaNames()
	if name := os.Getenv("DARKNET_OPENCL_LIBRARY"); name != "" {
		loaders, unregistered = []string{name}, nil
	}
	devices, err := firstLibrary(loaders, loaderPlatforms)
	if !slices.ContainsFunc(devices, func(d *Device) bool { return d.ComputeCapability > 0 }) {
		// Most systems have no such driver, so its absence is no error.
		found, _ := firstLibrary(unregistered, vendorPlatforms)
		devices = append(devices, found...)
	}
	if len(devices) == 0 {
		return nil, fmt.Errorf("%w: %w", ErrNoDevice, cmp.Or(err, errors.New("no driver is installed")))
	}
	slices.SortStableFunc(devices, func(a, b *Device) int { return b.rank() - a.rank() })
	return devices, nil
})

// firstLibrary returns the devices of the first library that opens, or the first one's error.
func firstLibrary(names []string, open func(string) ([]platform, error)) ([]*Device, error) {
	var first error
	for _, name := range names {
		platforms, err := open(name)
		if err != nil {
			first = cmp.Or(first, err)
			continue
		}
		var devices []*Device
		for _, p := range platforms {
			const allTypes = 0xffffffff
			for _, id := range p.api.list(getDeviceIDs, p.id, allTypes) {
				devices = append(devices, describe(p, id))
			}
		}
		return devices, nil
	}
	return nil, first
}

func (d *Device) rank() int {
	switch {
	case d.usable() != nil:
		return -1
	case !d.GPU:
		return 0
	case d.sharedMemory:
		return 1
	}
	return 2
}

func describe(p platform, id uintptr) *Device {
	const (
		platformName      = 0x0902
		deviceType        = 0x1000
		vendorID          = 0x1001
		computeUnits      = 0x1002
		maxWorkGroup      = 0x1004
		maxAllocation     = 0x1010
		globalMemory      = 0x101f
		localMemoryType   = 0x1022
		localMemory       = 0x1023
		available         = 0x1027
		compilerAvailable = 0x1028
		deviceName        = 0x102b
		vendorName        = 0x102c
		driverVersion     = 0x102d
		deviceVersion     = 0x102f
		extensions        = 0x1030
		hostUnifiedMemory = 0x1035
		deviceUUID        = 0x106a
		subGroupSizes     = 0x4108
		capabilityMajor   = 0x4000
		capabilityMinor   = 0x4001
		cpuType, gpuType  = 2, 4
		globalType        = 2
	)
	number := func(key uintptr) int64 { return p.api.queryNumber(getDeviceInfo, id, key) }
	d := &Device{
		Name:          p.api.queryText(getDeviceInfo, id, deviceName),
		Platform:      p.api.queryText(getPlatformInfo, p.id, platformName),
		DriverVersion: p.api.queryText(getDeviceInfo, id, driverVersion),
		GPU:           number(deviceType)&(cpuType|gpuType) == gpuType,
		ComputeUnits:  int(number(computeUnits)),
		MaxWorkGroup:  int(number(maxWorkGroup)),
		Memory:        number(globalMemory),
		MaxBuffer:     number(maxAllocation),
		LocalMemory:   number(localMemory),
		Version:       p.api.queryText(getDeviceInfo, id, deviceVersion),
		Vendor:        p.api.queryText(getDeviceInfo, id, vendorName),
		LocalIsCached: number(localMemoryType) == globalType,
		platform:      p,
		id:            id,
		sharedMemory:  number(hostUnifiedMemory) != 0,
		noCompiler:    number(available) == 0 || number(compilerAvailable) == 0,
		vendor:        number(vendorID),
	}
	extended := p.api.queryText(getDeviceInfo, id, extensions)
	d.MatrixUnit = matrixUnit(d, extended, func() []byte { return p.api.query(getDeviceInfo, id, subGroupSizes) })
	d.HalfArithmetic = strings.Contains(extended, "cl_khr_fp16")
	if strings.Contains(extended, "cl_khr_device_uuid") {
		d.uuid = strings.TrimRight(string(p.api.query(getDeviceInfo, id, deviceUUID)), "\x00")
	}
	if d.Platform == "NVIDIA CUDA" {
		d.ComputeCapability = int(10*number(capabilityMajor) + number(capabilityMinor))
	}
	return d
}
