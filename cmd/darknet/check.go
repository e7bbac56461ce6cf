package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet/internal/check"
)

func newCheckCommand(a *app) *cobra.Command {
	var quick bool
	command := &cobra.Command{
		Use:   "check [PATTERN]",
		Short: "Run every kernel on the device and on the host, and compare",
		Long: `Run every kernel on the device and on the host, and print the error and both times.
PATTERN is a regular expression that picks cases by name. The exit code is 1 if a case fails.`,
		Example: `  darknet check
  darknet check --device opencl --tier portable '^conv'`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			pattern := append(args, "")[0]
			cases, err := check.Cases(pattern)
			if err != nil {
				return usageError{err}
			}
			if cases = slices.DeleteFunc(cases, func(c check.Case) bool { return quick && c.Large }); len(cases) == 0 {
				return usagef("no case matches %q", pattern)
			}
			return a.check(command.Context(), cases)
		},
	}
	command.Flags().BoolVar(&quick, "quick", false, "leave out the cases of real size")
	return command
}

func (a *app) check(ctx context.Context, cases []check.Case) (err error) {
	a.device.Profiling = true
	device, err := a.openDevice()
	if err != nil {
		return err
	}
	defer closeInto(&err, device)
	checker, err := check.New(device)
	if err != nil {
		return err
	}
	defer closeInto(&err, checker)
	checker.Repeats = 3

	info := device.Info()
	a.notef("%s, %v for training, %v for inference", describeDevice(info), info.Training.Arithmetic, info.Inference.Arithmetic)
	if !a.json {
		a.printf("%s\n", check.Heading)
	}
	var failed, unsupported int
	for _, c := range cases {
		if err := ctx.Err(); err != nil {
			return err
		}
		result := checker.Run(c)
		if errors.Is(result.Err, check.ErrUnsupported) {
			unsupported++
		} else if result.Err != nil {
			failed++
		}
		if err := a.printCheck(result); err != nil {
			return err
		}
	}
	a.notef("%d passed, %d failed, %d left to the host", len(cases)-failed-unsupported, failed, unsupported)
	if failed > 0 {
		return fmt.Errorf("%s computes wrong results", info.Name)
	}
	return nil
}

func (a *app) printCheck(r check.Result) error {
	if !a.json {
		a.printf("%v\n", r)
		return nil
	}
	fields := map[string]any{
		"case": r.Name, "passed": r.Err == nil, "error": finite(r.Error), "bound": r.Bound, "kernels": r.Kernels(),
		"device_ms": milliseconds(r.Device), "host_ms": milliseconds(r.Host),
	}
	if r.Err != nil {
		fields["message"] = r.Err.Error()
	}
	return a.printJSON(fields)
}
