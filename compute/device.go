// Package compute is the seam between networks and hardware. It describes tensors, the ops that
// layers emit and the Device that runs them. It holds no kernels and knows no cfg section.
//
// Tensors are channels last. A delta is Darknet's: the negative gradient, summed over the batch.
package compute

import (
	"errors"
	"time"
)

// Device runs ops. Work is queued and done in order; only Read and Wait block.
// One goroutine at a time may use a device and its programs.
type Device interface {
	Info() Info
	// Alloc returns a buffer of zeros.
	Alloc(bytes int) (Buffer, error)
	// Write queues a copy into a buffer, at a byte offset. The caller may reuse data at once.
	Write(to Buffer, offset int, data []byte) error
	// Read waits for the queued work and copies out of a buffer, from a byte offset.
	Read(from Buffer, offset int, data []byte) error
	// Supports reports whether Compile takes the op. The op's tensors need no real buffers yet.
	Supports(op Op) bool
	// Compile fixes kernels and arguments for a sequence of ops. It may merge neighbours.
	Compile(ops []Op) (Program, error)
	// Wait returns when the queued work is done.
	Wait() error
	Close() error
}

// Pinner is a Device that has host memory which Read and Write move faster than any other.
type Pinner interface {
	// Pin returns such memory. Call release before the device is closed.
	Pin(bytes int) (memory []byte, release func(), err error)
}

// ErrBuild is wrapped by the error of a Compile whose kernels the device's driver did not build.
var ErrBuild = errors.New("the driver cannot build a kernel")

// Buffer is device memory.
type Buffer interface {
	Bytes() int
	Release()
}

// Program is a compiled sequence of ops.
type Program interface {
	// Run queues the ops. It allocates nothing.
	Run(step Step) error
	// Profile runs the ops once, waits, and reports each launch.
	Profile(step Step) ([]Timing, error)
	Release()
}

// Step holds all that differs between two runs of a program.
type Step struct {
	Seed       uint64
	Number     int     // of the update that this run belongs to, from 1
	FirstImage int     // place of this run's first image in the whole batch
	Seen       int64   // images trained on, this run's included
	Rate       float32 // learning rate
	// Accumulate adds to the parameters' deltas and the recorded loss in place of overwriting them.
	// It is set for every subdivision but the first.
	Accumulate bool
}

// Timing is the duration of one launch.
type Timing struct {
	Op       int // index of the op in the compiled sequence
	Kernel   string
	Duration time.Duration
}

// Info describes a device as it was opened.
type Info struct {
	Name    string // the hardware's name
	Kernels string // the kernel tier or instruction set in use
	GPU     bool
	// Memory and MaxBuffer are in bytes; 0 means unknown.
	Memory, MaxBuffer   int64
	Training, Inference Format
}

// Format says how a device wants a network's activations and deltas stored.
// Every op also takes Float32 and any stride, on each tensor separately, if more slowly.
type Format struct {
	Type Type
	// ChannelAlign is the number of elements that a tensor's Stride, and its first channel's place
	// in a wider tensor, should be a multiple of.
	ChannelAlign int
	// Arithmetic is what convolutions multiply in. Sums are always float32.
	Arithmetic Type
	// Linger asks the planner to leave a small tensor's memory alone for so many ops after its last use,
	// so that the device can run them without waiting in between.
	Linger int
	// Quantizes asks the planner to keep what 8-bit convolutions read as levels, with twice the
	// ChannelAlign. Quantize ops write them, and MaxPool, Upsample, Gather, Copy and Fill may move them.
	Quantizes bool
}

// BufferAlign is the number of bytes that the planner aligns each tensor and parameter array to.
const BufferAlign = 256
