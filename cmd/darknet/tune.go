package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet/opencl"
)

func newTuneCommand(a *app) *cobra.Command {
	var flags benchFlags
	command := &cobra.Command{
		Use:   "tune {MODEL | CFG [WEIGHTS]}",
		Short: "Search the fastest tile sizes for a network on an OpenCL device",
		Long: `Time tile sizes for each of a network's convolutions, check each one's result, and keep the
winners for this device and driver. Later runs of the same shapes use them by themselves.`,
		Example: `  darknet tune cfg/cifar.cfg --train
  darknet tune yolov4.cfg --size 608`,
		RunE: func(command *cobra.Command, args []string) error {
			if a.device.Name == "host" {
				return usagef("only OpenCL devices are tuned")
			}
			if a.device.Name == "auto" {
				a.device.Name = "opencl"
			}
			var printing error
			a.device.Tune = func(tuning opencl.Tuning) { printing = errors.Join(printing, a.printTuning(tuning)) }
			result, err := flags.run(a, command, args)
			if err != nil {
				return err
			}
			return errors.Join(printing, a.printBench(result, flags.Train))
		},
	}
	flags.addTo(a, command)
	return command
}

func (a *app) printTuning(tuning opencl.Tuning) error {
	microseconds := func(trial opencl.Trial) float64 { return float64(trial.Time) / float64(time.Microsecond) }
	usual, winner := tuning.Trials[0], tuning.Trials[tuning.Winner]
	trials := make([]map[string]any, len(tuning.Trials))
	for i, trial := range tuning.Trials {
		trials[i] = map[string]any{"tiling": trial.Tiling, "us": microseconds(trial)}
		if trial.Err != nil {
			trials[i] = map[string]any{"tiling": trial.Tiling, "rejected": trial.Err.Error()}
			a.notef("rejected %s: %v", trial.Tiling, trial.Err)
		}
	}
	if a.json {
		return a.printJSON(map[string]any{"product": tuning.Product, "winner": winner.Tiling, "trials": trials})
	}
	a.printf("%s: %.1f µs with %s (default: %.1f µs with %s)\n", tuning.Product, microseconds(winner), winner.Tiling, microseconds(usual), usual.Tiling)
	return nil
}
