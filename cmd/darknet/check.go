package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host"
	"github.com/darknet/darknet/internal/check"
	"github.com/darknet/darknet/internal/golden"
	"github.com/darknet/darknet/internal/robotcheck"
	"github.com/darknet/darknet/internal/zoo"
)

func newCheckCommand(a *app) *cobra.Command {
	c := &checking{app: a}
	command := &cobra.Command{
		Use:   "check [PATTERN] [CFG...]",
		Short: "Run every kernel and some whole networks on the device and on the host, and compare",
		Long: `Run every kernel on the device and on the host, and print the error and both times. Then run whole
networks in bf16 and fp16, or in the one --precision: 67 tiny ones against Darknet's numbers, and three
with random weights against the host. With CFGs, check those networks alone.
PATTERN is a regular expression that picks cases by name. The exit code is 1 if a case fails.`,
		Example: `  darknet check
  darknet check --device opencl --tier portable '^conv'
  darknet check yolov4-tiny.cfg --precision fp16`,
		RunE: func(command *cobra.Command, args []string) error {
			if err := c.read(args); err != nil {
				return err
			}
			return c.run(command.Context())
		},
	}
	command.Flags().BoolVar(&c.quick, "quick", false, "leave out the cases of real size and the built-in networks")
	return command
}

// checking is one run of the command.
type checking struct {
	*app
	quick   bool
	pattern *regexp.Regexp
	cfgs    []*cfg.File

	passed, failed, unsupported int
}

func (c *checking) read(args []string) (err error) {
	var patterns []string
	for _, arg := range args {
		if !hasEnding(arg, ".cfg") {
			patterns = append(patterns, arg)
			continue
		}
		file, err := cfg.Load(arg)
		if err != nil {
			return err
		}
		c.cfgs = append(c.cfgs, file)
	}
	if len(patterns) > 1 {
		return usagef("give one pattern, such as %q", strings.Join(patterns, "|"))
	}
	if c.pattern, err = regexp.Compile(append(patterns, "")[0]); err != nil {
		return usageError{err}
	}
	return nil
}

func (c *checking) run(ctx context.Context) (err error) {
	c.device.Profiling = true
	device, err := c.openDevice()
	if err != nil {
		return err
	}
	defer closeInto(&err, device)
	info := device.Info()
	c.notef("%s, %v for training, %v for inference", describeDevice(info), info.Training.Arithmetic, info.Inference.Arithmetic)
	if len(c.cfgs) == 0 {
		if err := c.ops(ctx, device); err != nil {
			return err
		}
		if err := c.robot(ctx); err != nil {
			return err
		}
	}
	if len(c.cfgs) > 0 || !c.quick {
		for _, precision := range c.precisions(info) {
			if err := c.networks(ctx, precision); err != nil {
				return err
			}
		}
	}
	if c.passed+c.failed+c.unsupported == 0 {
		return usagef("no case matches %q", c.pattern)
	}
	c.notef("%d passed, %d failed, %d left to the host", c.passed, c.failed, c.unsupported)
	if c.failed > 0 {
		return fmt.Errorf("%s computes wrong results", info.Name)
	}
	return nil
}

func (c *checking) ops(ctx context.Context, device compute.Device) (err error) {
	cases, err := check.Cases("")
	if err != nil {
		return err
	}
	checker, err := check.New(device)
	if err != nil {
		return err
	}
	defer closeInto(&err, checker)
	checker.Repeats = 3
	for _, each := range slices.DeleteFunc(cases, func(each check.Case) bool { return c.quick && each.Large }) {
		if err := c.one(ctx, each.Name, func() check.Result { return checker.Run(each) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *checking) robot(ctx context.Context) error {
	device, err := c.openRobotDevice()
	if err != nil || device.Device == nil {
		return err
	}
	defer device.close()
	for _, each := range robotcheck.Cases {
		if err := c.one(ctx, each.Name, func() check.Result { return each.Check(device.Device) }); err != nil {
			return err
		}
	}
	return nil
}

// precisions are the one that was asked for, else all that the device's tier can have.
func (c *checking) precisions(info compute.Info) []compute.Precision {
	if c.device.Precision != "" && c.device.Precision != compute.Auto {
		return []compute.Precision{c.device.Precision}
	}
	if check.Roundoff(info.Training) > 0 {
		return []compute.Precision{compute.BF16, compute.FP16}
	}
	return []compute.Precision{compute.FP32, compute.BF16, compute.FP16}
}

func (c *checking) networks(ctx context.Context, precision compute.Precision) (err error) {
	options := c.device
	options.Precision, options.Profiling = precision, false
	device, err := darknet.OpenDevice(options)
	if err != nil {
		return err
	}
	defer closeInto(&err, device)
	if precision != compute.FP32 && check.Roundoff(device.Info().Training) == 0 {
		if precision == c.device.Precision {
			return c.networks(ctx, compute.FP32)
		}
		return nil // the device has no such type
	}
	oracle, err := host.Open(host.Options{Threads: c.device.Threads})
	if err != nil {
		return err
	}
	defer closeInto(&err, oracle)

	cfgs, cases := c.cfgs, []*golden.Case(nil)
	if len(cfgs) == 0 {
		if cases, err = golden.Cases(); err == nil {
			cfgs, err = zoo.BuiltIn()
		}
	}
	for i := 0; i < len(cases) && err == nil; i++ {
		err = c.one(ctx, "golden/"+cases[i].Name+"/"+string(precision), func() check.Result { return cases[i].Check(device, oracle) })
	}
	for i := 0; i < len(cfgs) && err == nil; i++ {
		err = c.one(ctx, zoo.Name(cfgs[i])+"/"+string(precision), func() check.Result { return zoo.Check(cfgs[i], device, oracle) })
	}
	return err
}

// one runs a case, if the pattern picks it, and prints its result.
func (c *checking) one(ctx context.Context, name string, run func() check.Result) error {
	if err := ctx.Err(); err != nil || !c.pattern.MatchString(name) {
		return err
	}
	if !c.json && c.passed+c.failed+c.unsupported == 0 {
		c.printf("%s\n", check.Heading)
	}
	r := run()
	switch r.Name = name; {
	case errors.Is(r.Err, check.ErrUnsupported):
		c.unsupported++
	case r.Err != nil:
		c.failed++
	default:
		c.passed++
	}
	if !c.json {
		c.printf("%v\n", r)
		return nil
	}
	fields := map[string]any{
		"case": r.Name, "passed": r.Err == nil, "error": finite(r.Error), "bound": finite(r.Bound), "kernels": r.Kernels(),
		"device_ms": milliseconds(r.Device), "host_ms": milliseconds(r.Host),
	}
	if r.Err != nil {
		fields["message"] = r.Err.Error()
	}
	return c.printJSON(fields)
}
