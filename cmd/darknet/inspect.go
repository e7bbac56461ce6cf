package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/weights"
)

func newInspectCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "inspect {MODEL | CFG [WEIGHTS]}",
		Short: "Print a network's layers, and check that its weights fit",
		Example: `  darknet inspect cfg/cifar.cfg
  darknet inspect yolov4.cfg yolov4.weights --json
  darknet inspect model.onnx`,
		RunE: func(_ *cobra.Command, args []string) error {
			files, err := a.parseArguments(args, "CFG [WEIGHTS]")
			if err != nil {
				return err
			}
			network, values, err := darknet.ReadNetwork(files.cfg, files.weights, a.options())
			if err != nil {
				return err
			}
			report, err := newInspection(network, values)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(report)
			}
			return a.printInspection(report)
		},
	}
	a.addModelFlags(command)
	return command
}

type inspection struct {
	Cfg          string           `json:"cfg"`
	Dialect      string           `json:"dialect"`
	Input        string           `json:"input"`
	Layers       []layerRow       `json:"layers"`
	Outputs      int              `json:"outputs"`
	Parameters   int64            `json:"parameters"`
	FLOPs        int64            `json:"flops"`
	WeightsBytes int64            `json:"weights_bytes"`
	Weights      *weightsOverview `json:"weights,omitempty"`
}

type layerRow struct {
	Index      int    `json:"index"`
	Type       string `json:"type"`
	Line       int    `json:"line"`
	Input      string `json:"input"`
	Output     string `json:"output"`
	Sources    []int  `json:"sources,omitempty"`
	Settings   string `json:"settings,omitempty"`
	Parameters int64  `json:"parameters"`
	FLOPs      int64  `json:"flops"`
}

type weightsOverview struct {
	Path    string `json:"path"`
	Version string `json:"version"`
	Seen    int64  `json:"seen"`
	Layers  int    `json:"layers"` // that the file reaches
}

func newInspection(network *nn.Network, values *weights.File) (inspection, error) {
	report := inspection{
		Cfg: network.File.Name, Dialect: string(network.Dialect), Input: formatShape(network.Input),
		Outputs: network.Outputs(), WeightsBytes: network.WeightsBytes(),
	}
	if network.Adopted() {
		report.Dialect = "onnx"
	}
	for _, layer := range network.Layers {
		var settings []string
		for _, key := range []string{"size", "stride", "groups", "activation", "probability", "classes"} {
			if value := layer.Section.Peek(key); value != "" {
				settings = append(settings, key+"="+value)
			}
		}
		report.Layers = append(report.Layers, layerRow{
			Index: layer.Index, Type: layer.Type, Line: layer.Section.Line, Input: formatShape(layer.Input), Output: formatShape(layer.Output),
			Sources: layer.Sources, Settings: strings.Join(settings, " "), Parameters: layer.Parameters, FLOPs: layer.FLOPs,
		})
		report.Parameters, report.FLOPs = report.Parameters+layer.Parameters, report.FLOPs+layer.FLOPs
	}
	if values == nil {
		return report, nil
	}
	reached, err := network.Reach(values)
	report.Weights = &weightsOverview{
		Path: values.Name, Version: fmt.Sprintf("%d.%d.%d", values.Major, values.Minor, values.Revision), Seen: values.Seen, Layers: reached,
	}
	return report, err
}

func (a *app) printInspection(report inspection) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "layer\ttype\toutput\tparameters\tMFLOP\tsettings\n\tinput\t%s\t\t\t\n", report.Input)
	for _, row := range report.Layers {
		if len(row.Sources) > 0 {
			row.Settings = fmt.Sprintf("from %v %s", row.Sources, row.Settings)
		}
		fmt.Fprintf(table, "%5d\t%s\t%s\t%10d\t%.1f\t%s\n", row.Index, row.Type, row.Output, row.Parameters, float64(row.FLOPs)/1e6, row.Settings)
	}
	err := table.Flush()
	format := report.Dialect + " dialect"
	if report.Dialect == "onnx" {
		format = "ONNX"
	}
	a.printf("%d layers, %d outputs, %.3f GFLOP an image, %d bytes of weights, %s\n",
		len(report.Layers), report.Outputs, float64(report.FLOPs)/1e9, report.WeightsBytes, format)
	if w := report.Weights; w != nil && w.Layers < len(report.Layers) {
		a.printf("%s is a backbone, for training only: it ends before layer %d\n", w.Path, w.Layers)
	} else if w != nil {
		a.printf("%s fits: version %s, trained on %d images\n", w.Path, w.Version, w.Seen)
	}
	return err
}
