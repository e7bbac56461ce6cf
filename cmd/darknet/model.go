package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/catalogue"
	"github.com/darknet/darknet/internal/engine"
	"github.com/darknet/darknet/picture"
)

// modelFlag is --model.
type modelFlag struct {
	value   string
	command *cobra.Command // the running one, if it has the flag
	// onnxFlag is the name of one that was given, and that means nothing to a cfg.
	onnxFlag string
}

// addModelFlags adds --set and --model, for every command that reads a network.
func (a *app) addModelFlags(command *cobra.Command) {
	command.Flags().StringArrayVar(&a.set, "set", nil, "override a `key=value` of the cfg's [net], or a detector's classes; may be repeated")
	command.Flags().StringVar(&a.model.value, "model", "", "in place of CFG and WEIGHTS: a `name` that darknet models lists, a .weights file that train wrote, an .onnx file, or what quantize wrote")
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("model", cobra.FixedCompletions(modelNames, cobra.ShellCompDirectiveDefault))
	a.addInputFlags(command)
	command.PreRun = func(running *cobra.Command, _ []string) { a.model.command = running }
}

// chooseModel puts --model among the files. It reports whether they then hold a whole model without
// a cfg, which to the library is weights alone.
func (a *app) chooseModel(files *arguments) (whole bool, err error) {
	model := a.model.value
	switch {
	case a.model.command == nil || a.original.Used && model == "":
		return false, nil
	case model == "" && a.model.command.Flags().Changed("model"):
		return false, usagef("--model is empty: give a name or a file")
	case model == "":
	case a.kindOf(model) == kindCfg && files.cfg == "":
		files.cfg = model
	case files.weights != "" || files.cfg != "" && a.kindOf(model) != kindWeights:
		return false, usagef("%s and %s both name a model: give only one", cmp.Or(files.weights, files.cfg), model)
	default:
		files.weights = model
	}
	if model != "" || files.cfg != "" {
		return files.cfg == "", a.pullModel(model)
	}
	if files.weights == "" && a.model.command.Name() == "detect" {
		files.weights = catalogue.DefaultDetector
		return true, nil
	}
	return files.weights != "" && engine.HasCfgBeside(files.weights), nil
}

// pullModel downloads a model that is given by a name, unless the cache has it.
func (a *app) pullModel(name string) error {
	if name == "" || !engine.IsModelName(name) {
		return nil
	}
	model, err := catalogue.Find(name)
	if err != nil {
		return usagef("%v; a file ends in .weights or .onnx", err)
	}
	_, err = a.pull(a.model.command.Context(), model)
	return err
}

// loadModel loads the model among the arguments, or without one the built-in model.
func (a *app) loadModel(files arguments, options darknet.Options) (model *darknet.Model, err error) {
	switch {
	case files.cfg == "" && files.weights == "":
		model, err = darknet.LoadDefault(options)
	case files.weights == "":
		return nil, a.missing(kindWeights)
	case files.cfg != "":
		model, err = darknet.Load(files.cfg, files.weights, options)
	case a.original.Used && a.model.value == "":
		return nil, a.missing(kindCfg)
	case a.model.value == "" && files.weights == catalogue.DefaultDetector:
		a.notef("using %s, the default detector: --model takes another, and darknet models lists them", files.weights)
		if err := a.pullModel(files.weights); err != nil {
			return nil, err
		}
		fallthrough
	default:
		model, err = darknet.Open(a.model.command.Context(), files.weights, options)
	}
	if errors.Is(err, engine.ErrNoCfg) && a.model.value == "" {
		return nil, a.missing(kindCfg)
	}
	if err != nil {
		return nil, err
	}
	if flag := a.model.onnxFlag; flag != "" && !model.Network().Adopted() {
		return nil, errors.Join(usagef("--%s is for ONNX models: a cfg scales its input in a [standardize] section", flag), model.Close())
	}
	a.noteSetup(model.Device(), model.Device().Inference, model.Network(), picture.JPEGDecoder())
	return model, nil
}
