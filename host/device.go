// Package host is the compute.Device that runs on the CPU.
//
// Every op has a plain implementation: simple loops that follow the op's comment, which are the
// oracle of all kernel tests. The ops that take time also have a fast one, built on vector routines
// that exist for AVX-512, AVX2, NEON and in pure Go. Results do not depend on the number of threads.
package host

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
	"github.com/darknet/darknet/internal/memory"
)

// MaxThreads is the largest Options.Threads.
const MaxThreads = 1024

// Options configures the device. The zero value gives the fastest float32 device.
type Options struct {
	// Threads is the number of threads that work on an op. 0 means GOMAXPROCS.
	Threads int
	// Precision is float32 unless it is BF16 or INT8 and the CPU multiplies in that type.
	// Info says what was chosen.
	Precision compute.Precision
	// Instructions is one of InstructionSets, or empty for the first of them.
	Instructions string
}

// InstructionSets lists the values of Options.Instructions that this CPU can run, fastest first.
// The last two are "go", the fast algorithms without assembly, and "plain", the reference loops.
func InstructionSets() []string {
	var names []string
	for _, set := range simd.Sets() {
		names = append(names, set.Name)
	}
	return append(names, plainInstructions)
}

const plainInstructions = "plain"

var errClosed = errors.New("the host device is closed")

type device struct {
	set        *simd.Set // nil for the plain loops
	bf16, int8 bool
	matrixUnit func(*simd.Slabs) // may be nil
	pool       *pool
	workers    []*worker
	closed     bool

	// Scratch memory holds nothing between two ops. Building a kernel states its needs, and
	// Compile meets the largest.
	shared                            []float32
	sharedNeed, scratchNeed, ringNeed int
	building                          *program
}

// Open returns the CPU as a device. Close it to end its threads.
func Open(options Options) (compute.Device, error) {
	if options.Threads < 0 || options.Threads > MaxThreads {
		return nil, fmt.Errorf("%d threads: use 1 to %d, or 0 for all processors", options.Threads, MaxThreads)
	}
	if _, err := compute.ParsePrecision(string(options.Precision)); err != nil {
		return nil, err
	}
	sets := InstructionSets()
	if options.Instructions == "" {
		options.Instructions = sets[0]
		// AVX-512 without VNNI leaves bytes to AVX2.
		if i := slices.IndexFunc(simd.Sets(), func(s *simd.Set) bool { return s.Level != nil && s.Lanes > 1 }); i > 0 && options.Precision == compute.INT8 {
			options.Instructions = sets[i]
		}
	}
	if !slices.Contains(sets, options.Instructions) {
		return nil, fmt.Errorf("this CPU cannot run the instruction set %q: use one of %s",
			options.Instructions, strings.Join(sets, ", "))
	}
	if options.Threads == 0 {
		options.Threads = min(runtime.GOMAXPROCS(0), MaxThreads)
	}
	d := &device{}
	for _, set := range simd.Sets() {
		if set.Name == options.Instructions {
			d.set, d.bf16 = set, options.Precision == compute.BF16 && set.RoundPairs != nil
		}
	}
	d.int8 = options.Precision == compute.INT8 && (d.set == nil || d.set.Level != nil)
	if (d.bf16 || d.int8) && options.Instructions == "avx512" {
		d.matrixUnit = simd.MatrixUnit()
	}
	d.pool = newPool(options.Threads, d.set != nil)
	for range options.Threads {
		d.workers = append(d.workers, newWorker(d.set))
	}
	return d, nil
}

func (d *device) Info() compute.Info {
	format := compute.Format{Type: compute.Float32, ChannelAlign: 1, Arithmetic: compute.Float32}
	if d.bf16 {
		format.Arithmetic = compute.BFloat16
	}
	info := compute.Info{
		Name: cmp.Or(simd.Brand(), runtime.GOARCH+" CPU"), Kernels: plainInstructions,
		Memory: memory.Limit(), Training: format, Inference: format,
	}
	if d.int8 {
		info.Inference.Arithmetic = compute.Int8
	}
	if d.set != nil {
		info.Kernels = d.set.Name
	}
	if d.matrixUnit != nil {
		info.Kernels = "amx"
	}
	return info
}

// Wait has nothing to wait for: Run returns when its work is done.
func (d *device) Wait() error { return nil }

func (d *device) Close() error {
	if !d.closed {
		d.closed = true
		d.pool.stop()
		d.shared, d.workers = nil, nil
	}
	return nil
}
