package main

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

var inputSize = regexp.MustCompile(`^(\d+)(?:[xX×](\d+))?$`)

// addInputFlags adds the flags that say what an ONNX model takes. Each is short for a --set.
func (a *app) addInputFlags(command *cobra.Command) {
	name, flags := command.Name(), command.Flags()
	if !slices.Contains([]string{"classify", "detect", "eval", "serve", "quantize", "results", "inspect"}, name) {
		return
	}
	flags.Func("input-size", "the input's `size`, as 640 or 640x480, unless an ONNX file fixes it", func(typed string) error {
		sides := inputSize.FindStringSubmatch(typed)
		if sides == nil {
			return errors.New("give pixels, such as 640 or 640x480")
		}
		a.set = append(a.set, "width="+sides[1], "height="+cmp.Or(sides[2], sides[1]))
		return nil
	})
	if name == "inspect" {
		return
	}
	setting := func(key string) func(string) error {
		return func(value string) error {
			a.set, a.model.onnxFlag = append(a.set, "input_"+key+"="+value), "input-"+key
			return nil
		}
	}
	flags.Func("input-scale", "ONNX: the input is (scale*x - mean)/std, with x from 0 to 1; a `scale` of 255 gives bytes' values", setting("scale"))
	flags.Func("input-mean", "ONNX: one `mean`, or one for each channel with commas between", setting("mean"))
	flags.Func("input-std", "ONNX: one `deviation`, or one for each channel", setting("std"))
	flags.BoolFunc("input-bgr", "ONNX: the input has blue first", func(on string) error {
		return setting("bgr")(strings.NewReplacer("true", "1", "false", "0").Replace(on))
	})
}
