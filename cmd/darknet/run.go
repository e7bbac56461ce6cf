package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/npy"
	"github.com/darknet/darknet/internal/outfile"
)

func newRunCommand(a *app) *cobra.Command {
	var out string
	command := &cobra.Command{
		Use:   "run {MODEL | CFG WEIGHTS} INPUT.npy... --out DIR",
		Short: "Run a model on arrays, and write its raw outputs",
		Long: `Run a model on NumPy arrays in its own layout, one for each of its inputs and in their order.
Nothing is scaled or decoded. Each output becomes DIR/NAME.npy, in float32.`,
		Example: `  darknet run --model yolo11n.onnx images.npy --out outputs`,
		RunE: func(_ *cobra.Command, args []string) error {
			files, err := a.parseArguments(args, "CFG WEIGHTS INPUT")
			if err != nil {
				return err
			}
			if out == "" {
				return usagef("--out must name a folder for the outputs")
			}
			inputs, err := readArrays(files.inputs)
			if err != nil {
				return err
			}
			model, err := a.loadModel(files, a.options())
			if err != nil {
				return err
			}
			outputs, err := model.Run(inputs...)
			if err = errors.Join(err, model.Close()); err != nil {
				return err
			}
			return a.writeArrays(out, outputs, files.inputs)
		},
	}
	command.Flags().StringVar(&out, "out", "", "the `folder` to write to")
	a.addModelFlags(command)
	return command
}

func readArrays(paths []string) ([]darknet.Array, error) {
	arrays := make([]darknet.Array, len(paths))
	for i, path := range paths {
		if !hasEnding(path, ".npy") {
			return nil, usagef("%s is not a .npy file: for pictures, use classify or detect", path)
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if arrays[i].Shape, arrays[i].Values, err = npy.Decode(content); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return arrays, nil
}

var unfitForFileNames = regexp.MustCompile(`[^\pL\pN._+=@ -]`)

// arrayPaths keeps the files inside the folder and apart, whatever the model calls its outputs.
func arrayPaths(folder string, arrays []darknet.Array) (paths []string) {
	taken := map[string]bool{}
	for i, array := range arrays {
		name := fmt.Sprintf("%.60s", unfitForFileNames.ReplaceAllString(array.Name, "_"))
		for name == "" || taken[strings.ToLower(name)] {
			name += fmt.Sprint("_", i)
		}
		taken[strings.ToLower(name)], paths = true, append(paths, filepath.Join(folder, name+".npy"))
	}
	return paths
}

func (a *app) writeArrays(folder string, arrays []darknet.Array, inputs []string) error {
	paths := arrayPaths(folder, arrays)
	for _, path := range paths {
		if err := outfile.Spare(path, inputs...); err != nil {
			return err
		}
	}
	if err := atomicfile.PrepareFolder(folder); err != nil {
		return err
	}
	for i, array := range arrays {
		err := atomicfile.Write(paths[i], func(w io.Writer) error { return npy.Write(w, array.Shape, array.Values) })
		if err == nil && a.json {
			err = a.printJSON(map[string]any{"name": array.Name, "shape": array.Shape, "out": paths[i]})
		} else if err == nil {
			a.printf("%s: %v\n", paths[i], array.Shape)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
