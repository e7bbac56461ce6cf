package main

import (
	"github.com/spf13/cobra"

	"github.com/darknet/darknet/internal/original"
)

// groups list the commands in the order of the help.
var groups = []struct {
	title    string
	commands []func(*app) *cobra.Command
}{
	{"Use a model:", []func(*app) *cobra.Command{
		newClassifyCommand, newDetectCommand, newServeCommand, newRunCommand, newModelsCommand,
	}},
	{"Train and measure:", []func(*app) *cobra.Command{
		newTrainCommand, newEvalCommand, newCompareCommand, newAnchorsCommand, newResultsCommand, newRecallCommand, newRNNCommand,
	}},
	{"Inspect and convert:", []func(*app) *cobra.Command{
		newInspectCommand, newExportCommand, newQuantizeCommand, newPartialCommand,
	}},
	{"Devices:", []func(*app) *cobra.Command{newDevicesCommand, newCheckCommand, newBenchCommand, newTuneCommand}},
	{"Robots:", []func(*app) *cobra.Command{newGridCommand, newDriveCommand}},
}

func newRootCommand(a *app) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "darknet",
		Short: "Train and run Darknet networks on any OpenCL device or on the CPU",
		Long: `Train and run Darknet networks on any OpenCL device or on the CPU.

A MODEL is a name that "darknet models" lists, an .onnx file, or what train or
quantize wrote; --model takes any of them. Arguments that end in .cfg, .weights
(or .backup, .conv.N), .onnx, .int8, .data and .names are known by that ending,
in any order. The original Darknet's commands work too: see "darknet help original".`,
		Example: `  darknet detect photo.jpg
  darknet classify --model resnet50 photo.jpg
  darknet train --model yolo-fastest --data cells
  darknet train cfg/cifar.cfg
  darknet detect yolov4-tiny.cfg yolov4-tiny.weights photo.jpg`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(_ *cobra.Command, args []string) error { return a.start(args) },
	}
	root.SetIn(a.stdin)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)

	flags := root.PersistentFlags()
	flags.StringVar(&a.device.Name, "device", "auto", "auto (the best GPU, else the host), host, opencl, opencl:N, or for train opencl:N,M")
	flags.StringVar((*string)(&a.device.Precision), "precision", "auto", "auto (tensor cores where there are some), fp32, bf16, fp16, or for a quantized model int8")
	flags.StringVar(&a.device.Tier, "tier", "auto", "OpenCL kernels: auto, portable, mma, wgmma or matrix")
	flags.IntVar(&a.device.Threads, "threads", 0, "threads of the host device (default: one for each core)")
	flags.StringVar((*string)(&a.dialect), "dialect", "", "pjreddie or alexeyab (default: as the cfg and weights suggest)")
	flags.BoolVar(&a.json, "json", false, "print results as JSON, one object a line")
	flags.BoolVar(&a.verbose, "verbose", false, "list a network's layers when it is loaded")
	flags.StringVar(&a.logPath, "log", "", "also add all that is printed to this `file`")
	completeWith(root, "device", "auto", "host", "opencl")
	completeWith(root, "precision", "auto", "fp32", "bf16", "fp16", "int8")
	completeWith(root, "tier", "auto", "portable", "mma", "wgmma", "matrix")
	completeWith(root, "dialect", "pjreddie", "alexeyab")

	for _, group := range groups {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, newCommand := range group.commands {
			command := newCommand(a)
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(newVersionCommand(a))
	addCompletionCommand(root)
	root.AddCommand(original.Help())
	return root
}

func completeWith(command *cobra.Command, flag string, choices ...string) {
	// This fails only for a flag that does not exist, which the test of completion would show.
	_ = command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

func addCompletionCommand(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		if command.Name() == "completion" {
			command.Short = "Print a completion script for bash, zsh, fish or PowerShell"
			command.Example = "  source <(darknet completion bash)"
		}
	}
}
