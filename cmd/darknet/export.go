package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/atomicfile"
)

func newExportCommand(a *app) *cobra.Command {
	var out, labels string
	command := &cobra.Command{
		Use:   "export [MODEL | CFG WEIGHTS] [DATA|NAMES] --out FILE.onnx",
		Short: "Write a model as ONNX",
		Long: `Write a classifier, or a detector with its boxes decoded, as ONNX with a free batch size.
Without a model it writes the built-in model.`,
		Example: `  darknet export yolov4-tiny.cfg yolov4-tiny.weights --out yolov4-tiny.onnx
  darknet export yolov4.cfg yolov4.weights --set width=320 --set height=320 --out yolov4-320.onnx`,
		RunE: func(_ *cobra.Command, args []string) error {
			files, err := a.parseArguments(args, "[CFG] [WEIGHTS] [DATA] [NAMES]")
			if err != nil {
				return err
			}
			// The ending also keeps a slip from overwriting the weights.
			if !hasEnding(out, ".onnx") {
				return usagef("--out must name a file that ends in .onnx")
			}
			options := a.options()
			options.Device = darknet.DeviceOptions{Name: "host", Warn: a.warn} // nothing is run
			if options.Labels, err = a.readLabels(labels, files.names, files.data); err != nil {
				return err
			}
			model, err := a.loadModel(files, options)
			if err != nil {
				return err
			}
			return errors.Join(a.export(model, out), model.Close())
		},
	}
	command.Flags().StringVar(&out, "out", "", "the `file` to write")
	addLabelsFlag(command, &labels)
	a.addModelFlags(command)
	return command
}

func (a *app) export(model *darknet.Model, path string) error {
	if err := atomicfile.Write(path, model.ExportONNX); err != nil {
		return err
	}
	file, err := os.Stat(path)
	if err != nil {
		return err
	}
	network := model.Network()
	input := fmt.Sprintf("[batch, %d, %d, %d]", network.Input.C, network.Input.H, network.Input.W)
	if a.json {
		return a.printJSON(map[string]any{"out": path, "bytes": file.Size(), "input": input, "dialect": network.Dialect})
	}
	a.printf("%s: %s, for images of %s\n", path, formatBytes(file.Size()), input)
	return nil
}
