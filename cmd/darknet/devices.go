package main

import (
	"fmt"
	"runtime"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/host"
	"github.com/darknet/darknet/opencl"
)

type deviceRow struct {
	Device  string   `json:"device"`
	Name    string   `json:"name"`
	GPU     bool     `json:"gpu"`
	Units   int      `json:"compute_units"`
	Memory  int64    `json:"memory_bytes,omitempty"`
	Kernels []string `json:"kernels"`
	Driver  string   `json:"driver,omitempty"`
	Default bool     `json:"default"`
}

func newDevicesCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:     "devices",
		Short:   "List the devices that --device can name",
		Example: "  darknet devices",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			rows, err := a.listDevices()
			if err != nil {
				return err
			}
			if a.json {
				return printEachJSON(a, rows)
			}
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "DEVICE\tNAME\tUNITS\tMEMORY\tKERNELS\tDRIVER")
			for _, row := range rows {
				memory := "-"
				if row.Memory > 0 {
					memory = formatBytes(row.Memory)
				}
				if row.Default {
					row.Device += " (auto)"
				}
				fmt.Fprintf(table, "%s\t%s\t%d\t%s\t%s\t%s\n",
					row.Device, row.Name, row.Units, memory, strings.Join(row.Kernels, ", "), row.Driver)
			}
			return table.Flush()
		},
	}
}

func (a *app) listDevices() ([]deviceRow, error) {
	found, err := opencl.Devices()
	if err != nil {
		a.note(err.Error())
	}
	var rows []deviceRow
	for _, d := range found {
		rows = append(rows, deviceRow{
			Device: fmt.Sprintf("opencl:%d", d.Index), Name: d.Name, GPU: d.GPU, Units: d.ComputeUnits, Memory: d.Memory,
			Kernels: d.Tiers, Driver: d.Platform + " " + d.DriverVersion, Default: d.Index == 0 && d.GPU,
		})
	}
	cpu, err := darknet.OpenDevice(darknet.DeviceOptions{Name: "host"})
	if err != nil {
		return nil, err
	}
	return append(rows, deviceRow{
		Device: "host", Name: cpu.Info().Name, Units: runtime.GOMAXPROCS(0), Memory: cpu.Info().Memory,
		Kernels: host.InstructionSets()[:1], Default: len(found) == 0 || !found[0].GPU,
	}), cpu.Close()
}
