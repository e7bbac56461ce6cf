package main

import (
	"fmt"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/nn"
)

// noteSetup prints a run's first line.
func (a *app) noteSetup(info compute.Info, format compute.Format, network *nn.Network, jpegDecoder string) {
	if jpegDecoder != "" {
		jpegDecoder = ", JPEG by " + jpegDecoder
	}
	a.notef("%s, %v%s, %s", describeDevice(info), format.Arithmetic, jpegDecoder, a.describeFormat(network))
	if a.verbose {
		a.noteLayers(network)
	}
}

// describeFormat says how a network is read. An ONNX file does not say how its input is scaled, so
// users must see what was assumed.
func (a *app) describeFormat(network *nn.Network) string {
	if !network.Adopted() {
		return fmt.Sprintf("%s dialect", network.Dialect)
	}
	if network.Unusable() != nil || a.model.command != nil && a.model.command.Name() == "run" {
		return "ONNX"
	}
	net, colours := network.File.Net, "RGB"
	if network.Input.C == 1 {
		colours = "grey"
	} else if net.Bool("input_bgr") {
		colours = "BGR"
	}
	description := fmt.Sprintf("ONNX, %dx%d %s from 0 to 1", network.Input.W, network.Input.H, colours)
	for _, key := range []string{"scale", "mean", "std"} {
		if value := net.Peek("input_" + key); value != "" {
			description += fmt.Sprintf(" --input-%s %s", key, value)
		}
	}
	return description
}

func (a *app) noteLayers(network *nn.Network) {
	for _, l := range network.Layers {
		a.notef("%4d %-16s %4d x%4d x%5d -> %4d x%4d x%5d", l.Index, l.Type, l.Input.W, l.Input.H, l.Input.C, l.Output.W, l.Output.H, l.Output.C)
	}
}
