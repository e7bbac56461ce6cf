package main

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/nn"
)

// benchFlags are those that bench and tune share.
type benchFlags struct {
	darknet.BenchOptions
	size string
}

func (f *benchFlags) addTo(a *app, command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.Train, "train", false, "a training step in place of inference")
	flags.IntVar(&f.Batch, "batch", 0, "images in a batch (default: 1, or for training the cfg's)")
	flags.StringVar(&f.size, "size", "", "the input's size, as N or WxH (default: the cfg's)")
	a.addModelFlags(command)
}

func (f *benchFlags) run(a *app, command *cobra.Command, args []string) (darknet.BenchResult, error) {
	files, err := a.parseArguments(args, "CFG [WEIGHTS]")
	if err != nil {
		return darknet.BenchResult{}, err
	}
	if f.Batch < 0 {
		return darknet.BenchResult{}, usagef("--batch cannot be negative")
	}
	f.Options = f.options(a)
	return darknet.Bench(command.Context(), files.cfg, files.weights, f.BenchOptions)
}

func (f *benchFlags) options(a *app) darknet.Options {
	options := a.options()
	if f.size != "" {
		width, height, both := strings.Cut(strings.ToLower(f.size), "x")
		if !both {
			height = width
		}
		options.Set = append(options.Set, "width="+width, "height="+height)
	}
	return options
}

func newBenchCommand(a *app) *cobra.Command {
	var flags benchFlags
	command := &cobra.Command{
		Use:   "bench {MODEL | CFG [WEIGHTS]} [INPUT...]",
		Short: "Time inference or a training step",
		Long: `Time a network on made-up pictures, and print the median after warming up.

Inference includes the upload, the read-back and a detector's decoding and NMS; without
WEIGHTS no box is found. A training step includes sampling, augmentation and the update.

With images or a video as INPUT it times each stage from file to result, and names the slowest.`,
		Example: `  darknet bench cfg/cifar.cfg --train
  darknet bench yolov4-tiny.cfg --size 416 --layers
  darknet bench yolov4-tiny.cfg yolov4-tiny.weights photos/`,
		RunE: func(command *cobra.Command, args []string) error {
			if slices.ContainsFunc(args, func(arg string) bool { return a.kindOf(arg) == kindInput }) {
				return flags.runOnFiles(a, command, args)
			}
			result, err := flags.run(a, command, args)
			if err != nil {
				return err
			}
			return a.printBench(result, flags.Train)
		},
	}
	flags.addTo(a, command)
	command.Flags().BoolVar(&flags.Launches, "layers", false, "print each launch's time, TFLOP/s and GB/s")
	command.Flags().DurationVar(&flags.Duration, "time", time.Second, "how long to go on timing")
	return command
}

func (a *app) printBench(r darknet.BenchResult, train bool) error {
	work, format, input := "inference", r.Device.Inference, r.Network.Input
	if train {
		work, format = "training", r.Device.Training
	}
	a.noteSetup(r.Device, format, r.Network, "")
	rows := make([]launchRow, len(r.Launches))
	for i, launch := range r.Launches {
		rows[i] = newLaunchRow(launch, r.Network)
	}
	rate := float64(r.Batch) / r.Median.Seconds()
	if a.json {
		return a.printJSON(map[string]any{
			"cfg": r.Network.File.Name, "work": work, "device": r.Device.Name, "kernels": r.Device.Kernels, "precision": format.Arithmetic.String(),
			"batch": r.Batch, "width": input.W, "height": input.H, "ms": milliseconds(r.Median), "fastest_ms": milliseconds(r.Fastest),
			"runs": r.Runs, "images_per_second": rate, "setup_seconds": r.Setup.Seconds(), "device_bytes": r.DeviceBytes, "launches": rows,
		})
	}
	err := a.printLaunches(rows)
	a.printf("%s %s, batch %d, %dx%d, on %s: %.3f ms (median of %d, fastest %.3f), %.0f images/s, %s, set up in %.2f s\n",
		r.Network.File.Name, work, r.Batch, input.W, input.H, r.Device.Name, milliseconds(r.Median), r.Runs, milliseconds(r.Fastest),
		rate, formatBytes(r.DeviceBytes), r.Setup.Seconds())
	return err
}

type launchRow struct {
	Layer        int     `json:"layer"`
	Output       string  `json:"output,omitempty"`
	Op           string  `json:"op"`
	Kernel       string  `json:"kernel"`
	Microseconds float64 `json:"us"`
	TFLOPs       float64 `json:"tflops"`
	GBs          float64 `json:"gbs"`
}

func newLaunchRow(launch nn.Launch, network *nn.Network) launchRow {
	nanoseconds := float64(max(launch.Duration, 1))
	row := launchRow{
		Layer: launch.Layer, Op: launch.Op, Kernel: launch.Kernel, Microseconds: nanoseconds / 1e3,
		TFLOPs: float64(launch.FLOPs) / nanoseconds / 1e3, GBs: float64(launch.Bytes) / nanoseconds,
	}
	if launch.Layer >= 0 {
		row.Output = formatShape(network.Layers[launch.Layer].Output)
	}
	return row
}

func (a *app) printLaunches(rows []launchRow) error {
	if len(rows) == 0 {
		return nil
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "layer\toutput\top\tµs\tTFLOP/s\tGB/s\t  kernel")
	total := 0.0
	for _, row := range rows {
		layer := "-"
		if row.Layer >= 0 {
			layer = fmt.Sprint(row.Layer)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%.1f\t%.3f\t%.0f\t  %s\n", layer, row.Output, row.Op, row.Microseconds, row.TFLOPs, row.GBs, row.Kernel)
		total += row.Microseconds
	}
	fmt.Fprintf(table, "\t\t%d launches\t%.1f\t\t\t\n", len(rows), total)
	return table.Flush()
}
