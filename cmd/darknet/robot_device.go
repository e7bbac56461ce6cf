package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/darknet/darknet/opencl/driver"
	"github.com/darknet/darknet/robot/grid"
)

// robotDevice is where a grid and its controller run.
type robotDevice struct {
	grid.Options
	name string
}

func (a *app) openRobotDevice() (robotDevice, error) {
	host := robotDevice{grid.Options{Threads: a.device.Threads}, "the host"}
	if a.device.Name == "host" {
		return host, nil
	}
	if strings.Contains(a.device.Name, ",") {
		return host, usagef("only training can use several devices: choose one of %s", a.device.Name)
	}
	devices, err := driver.Devices()
	automatic := !strings.HasPrefix(a.device.Name, "opencl")
	if automatic && (err != nil || !devices[0].GPU) {
		return host, nil
	}
	if err != nil {
		return host, err
	}
	number, _ := strconv.Atoi(strings.TrimPrefix(a.device.Name, "opencl:")) // 0 where there is none
	if number >= len(devices) {
		return host, fmt.Errorf("there is no %s: \"darknet devices\" lists the %d OpenCL devices", a.device.Name, len(devices))
	}
	context, err := devices[number].Open(driver.Options{CacheDir: devices[number].CacheDir()})
	if err != nil && automatic {
		a.warn(fmt.Sprintf("using the host: %v", err))
		return host, nil
	}
	return robotDevice{grid.Options{Device: context}, devices[number].Name}, err
}

func (d robotDevice) close() {
	if d.Device != nil {
		_ = d.Device.Close() // every result has been read
	}
}
