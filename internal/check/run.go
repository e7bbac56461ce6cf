package check

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host"
)

// ErrUnsupported is the error of a case that has an op which the device does not take.
var ErrUnsupported = errors.New("the device does not support the op")

// Result is the outcome of one case.
type Result struct {
	Name     string
	Elements int // in all its tensors
	// Error is the relative error of the output that came closest to its Bound.
	Error, Bound float64
	Launches     []compute.Timing // of the device's quickest run
	Device, Host time.Duration
	Err          error // nil if the case passed
}

// Kernels names the kernels that the device launched, each once.
func (r Result) Kernels() []string {
	var names []string
	for _, launch := range r.Launches {
		if !slices.Contains(names, launch.Kernel) {
			names = append(names, launch.Kernel)
		}
	}
	return names
}

// Heading names the columns of Result.String.
const Heading = "      case                                          error    bound   device µs     host µs  kernels"

func (r Result) String() string {
	verdict, reason := "ok", ""
	if r.Err != nil {
		verdict, reason = "FAIL", "\n      "+strings.ReplaceAll(r.Err.Error(), "\n", "\n      ")
	}
	if errors.Is(r.Err, ErrUnsupported) {
		verdict = "n/a"
	}
	return fmt.Sprintf("%-5s %-42s %8.1e %8.1e %11.1f %11.1f  %s%s", verdict, r.Name, r.Error, r.Bound,
		r.Device.Seconds()*1e6, r.Host.Seconds()*1e6, strings.Join(r.Kernels(), " "), reason)
}

// Checker holds a device and the two hosts that it is compared with.
type Checker struct {
	Device compute.Device
	// Repeats is the number of runs after the first, at least 1. Each must give the same bytes.
	Repeats int

	plain, fast compute.Device
}

// New returns a checker for a device. Closing it leaves the device open.
func New(device compute.Device) (*Checker, error) {
	var precision compute.Precision
	if device.Info().Inference.Arithmetic == compute.Int8 {
		precision = compute.INT8
	}
	plain, err := host.Open(host.Options{Instructions: "plain", Precision: precision})
	if err != nil {
		return nil, err
	}
	fast, err := host.Open(host.Options{Precision: precision})
	if err != nil {
		return nil, errors.Join(err, plain.Close())
	}
	return &Checker{Device: device, plain: plain, fast: fast}, nil
}

// Close closes the hosts.
func (k *Checker) Close() error { return errors.Join(k.plain.Close(), k.fast.Close()) }

// Run runs one case, which need not be in the table.
func (k *Checker) Run(c Case) Result {
	result := Result{Name: c.Name}
	result.Err = k.run(c, &result)
	return result
}

func (k *Checker) run(c Case, result *Result) error {
	format, oracle := k.Device.Info().Training, k.plain
	if c.Inference {
		format = k.Device.Info().Inference
	}
	if c.Large {
		oracle = k.fast
	}
	b := build(c, format)
	for _, a := range b.arrays {
		result.Elements += a.whole.Len()
	}
	tested, err := place(b, k.Device, false)
	if err != nil {
		return err
	}
	defer tested.release()
	got, err := k.runDevice(tested, b.Step, result)
	if got == nil {
		return err
	}
	failures := []error{err}

	reference, err := place(b, oracle, true)
	if err != nil {
		return err
	}
	defer reference.release()
	want, err := runOracle(reference, b, result)
	if err != nil {
		return fmt.Errorf("on the host: %w", err)
	}

	written, closest := outputs(b, c), -1.0
	for _, o := range written {
		id := arrayOf(o.Tensor).id
		e, err := compare(o, got[id], want[id], reference.stored(o.Type), c.Outliers)
		if share := e / cmp.Or(o.bound, 1e-30); share > closest {
			closest, result.Error, result.Bound = share, e, o.bound
		}
		failures = append(failures, err)
	}
	for i, a := range b.arrays {
		failures = append(failures, strayWrite(a, written, tested.first[i], got[i]))
	}
	return errors.Join(failures...)
}

// runDevice returns the buffers after the first run, even if a later run differs from it.
func (k *Checker) runDevice(p *placement, step compute.Step, result *Result) ([][]byte, error) {
	for _, op := range p.ops {
		if !p.device.Supports(op) {
			return nil, fmt.Errorf("%w %T", ErrUnsupported, op)
		}
	}
	program, err := p.device.Compile(p.ops)
	if err != nil {
		return nil, err
	}
	defer program.Release()
	if err := p.reset(); err != nil {
		return nil, err
	}
	if err := program.Run(step); err != nil {
		return nil, err
	}
	first, err := p.read()
	if err != nil {
		return nil, err
	}
	for range max(k.Repeats, 1) {
		if err := p.reset(); err != nil {
			return nil, err
		}
		launches, err := program.Profile(step)
		if err != nil {
			return nil, err
		}
		if result.Launches == nil || total(launches) < result.Device {
			result.Launches, result.Device = launches, total(launches)
		}
		again, err := p.read()
		if err != nil {
			return nil, err
		}
		if !slices.EqualFunc(first, again, bytes.Equal) {
			return first, errors.New("a second run gave other bytes")
		}
	}
	return first, nil
}

// runOracle runs the ops one by one, so that nothing is fused, and rounds the results that a later
// op reads as the device would.
func runOracle(p *placement, b *Builder, result *Result) ([][]byte, error) {
	if err := p.reset(); err != nil {
		return nil, err
	}
	written := map[compute.Buffer]bool{}
	for i, op := range b.ops {
		var err error
		op.Operands(func(t *compute.Tensor, access compute.Access) {
			if to := roundedTo(op, *t, b.Format); access&compute.Reads != 0 && written[t.Buffer] && isHalf(to) && narrows(b.Format, result.Launches, i) {
				err = errors.Join(err, p.round(*t, to))
			}
			written[t.Buffer] = written[t.Buffer] || access&compute.Writes != 0
		})
		if err != nil {
			return nil, err
		}
		program, err := p.device.Compile(p.ops[i : i+1])
		if err != nil {
			return nil, err
		}
		launches, err := program.Profile(b.Step)
		program.Release()
		if err != nil {
			return nil, err
		}
		result.Host += total(launches)
	}
	return p.read()
}

// narrows reports whether an op multiplies in the format's arithmetic. A device that stores float32 does
// so only where that is faster, and then has the type in the kernel's name.
func narrows(format compute.Format, launches []compute.Timing, op int) bool {
	return isHalf(format.Type) || !isHalf(format.Arithmetic) || slices.ContainsFunc(launches, func(l compute.Timing) bool {
		return l.Op == op && strings.Contains(l.Kernel, format.Arithmetic.String())
	})
}

func total(launches []compute.Timing) time.Duration {
	var sum time.Duration
	for _, launch := range launches {
		sum += launch.Duration
	}
	return sum
}
