package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// addInputFlags adds the flags that say what an ONNX model takes. Each is short for a --set.
func (a *app) addInputFlags(command *cobra.Command) {
	name, flags := command.Name(), command.Flags()
	if !slices.Contains([]string{"classify", "detect", "eval", "serve", "inspect"}, name) {
		return
	}
	setting := func(key string) func(string) error {
		return func(value string) error {
			a.set = append(a.set, key+"="+value)
			return nil
		}
	}
	flags.Func("input-size", "ONNX: the input's `size`, as 640 or 640x480, where the file leaves it free", func(size string) error {
		width, height, both := strings.Cut(size, "x")
		if !both {
			height = width
		}
		return errors.Join(setting("width")(width), setting("height")(height))
	})
	if name == "inspect" {
		return
	}
	flags.Func("input-scale", "ONNX: the input is (scale*x - mean)/std, with x from 0 to 1; a `scale` of 255 gives bytes' values", setting("input_scale"))
	flags.Func("input-mean", "ONNX: one `mean`, or one for each channel with commas between", setting("input_mean"))
	flags.Func("input-std", "ONNX: one `deviation`, or one for each channel", setting("input_std"))
	flags.BoolFunc("input-bgr", "ONNX: the input has blue first", func(on string) error {
		return setting("input_bgr")(strings.NewReplacer("true", "1", "false", "0").Replace(on))
	})
}
