// Package launch holds what the grid and the controller share in their use of OpenCL: one owner for
// buffers and kernels, and a run of calls that stops at its first error.
package launch

import (
	"fmt"
	"math/bits"
	"strings"
	"time"
	"unsafe"

	"github.com/darknet/darknet/cl"
	"github.com/darknet/darknet/opencl/driver"
)

// Timer, if set, hears how long each kernel ran. It needs contexts that were opened with Profiling.
var Timer func(kernel string, took time.Duration)

// Queue owns a program, its kernels and some buffers. After a call fails, the following ones do
// nothing until Err has reported it.
type Queue struct {
	Context *driver.Context
	// Lanes is the size of a work-group whose items work together: 64 if the device allows.
	Lanes int

	program *program
	kernels map[string]*driver.Kernel
	groups  map[string]int
	buffers map[*driver.Buffer]bool
	err     error
}

// New returns a queue that has no program yet.
func New(context *driver.Context) *Queue {
	return &Queue{
		Context: context, Lanes: min(64, 1<<(bits.Len(uint(context.Device().MaxWorkGroup))-1)),
		kernels: map[string]*driver.Kernel{}, groups: map[string]int{}, buffers: map[*driver.Buffer]bool{},
	}
}

// Err returns the first error since it was last called.
func (q *Queue) Err() error {
	err := q.err
	q.err = nil
	return err
}

// File returns the source of one of package cl's files.
func (q *Queue) File(name string) string {
	source, err := cl.Source(name)
	if q.err == nil {
		q.err = err
	}
	return source
}

// Snippet returns a user's source, marked so that a compiler reports it by this name and its own lines.
func Snippet(name, source string) string { return fmt.Sprintf("#line 1 %q\n%s\n", name, source) }

// Build compiles the queue's program.
func (q *Queue) Build(options string, sources ...string) {
	if q.Context.Device().GPU {
		options += " -DROBOT_GPU=1"
	}
	if q.err == nil {
		q.program, q.err = acquire(recipe{q.Context, strings.Join(sources, "\n"), options})
	}
}

// Reserve makes *buffer hold at least so many bytes. A new or grown buffer holds zeros.
func (q *Queue) Reserve(buffer **driver.Buffer, bytes int) {
	if q.err != nil || *buffer != nil && (*buffer).Bytes() >= bytes {
		return
	}
	if *buffer != nil {
		bytes += bytes / 4 // what grew once will grow again
		q.Free(buffer)
	}
	if *buffer, q.err = q.Context.NewBuffer(bytes); q.err == nil {
		q.buffers[*buffer] = true
	}
}

// Free releases *buffer, if there is one.
func (q *Queue) Free(buffer **driver.Buffer) {
	if *buffer != nil {
		(*buffer).Release()
		delete(q.buffers, *buffer)
		*buffer = nil
	}
}

// Upload queues a copy to the start of *buffer, which grows as needed.
func (q *Queue) Upload(buffer **driver.Buffer, data []byte) {
	if q.Reserve(buffer, len(data)); q.err == nil {
		q.err = q.Context.Write(*buffer, 0, data)
	}
}

// Read waits, copies from the start of a buffer, and returns Err.
func (q *Queue) Read(from *driver.Buffer, data []byte) error {
	if q.err == nil {
		q.err = q.Context.Read(from, 0, data)
	}
	return q.Err()
}

// Each launches a work-item for each column of each row. The kernel must ignore further columns.
func (q *Queue) Each(name string, columns, rows int, arguments ...any) {
	if kernel := q.kernel(name); kernel != nil {
		group := q.groups[name]
		if columns < 4*group {
			group = min(group, q.Lanes)
		}
		q.launch(name, kernel, driver.Range{columns, rows}, group, arguments)
	}
}

// Groups launches work-groups of Lanes items. Arguments left out at the end keep their values.
func (q *Queue) Groups(name string, groups int, arguments ...any) {
	if kernel := q.kernel(name); kernel != nil {
		q.launch(name, kernel, driver.Range{groups * q.Lanes}, q.Lanes, arguments)
	}
}

func (q *Queue) kernel(name string) *driver.Kernel {
	if q.err != nil {
		return nil
	}
	kernel := q.kernels[name]
	if kernel == nil {
		if kernel, q.err = q.program.Kernel(name); q.err != nil {
			return nil
		}
		q.kernels[name], q.groups[name] = kernel, q.Lanes
		// CPU drivers compile a kernel anew for each size of group.
		if q.Context.Device().GPU && kernel.MaxWorkGroup() >= 256 {
			q.groups[name] = 256
		}
	}
	return kernel
}

func (q *Queue) launch(name string, kernel *driver.Kernel, items driver.Range, group int, arguments []any) {
	if q.err = kernel.SetArgs(arguments...); q.err != nil {
		return
	}
	if Timer == nil {
		q.err = kernel.Launch(items, driver.Range{group})
		return
	}
	var event *driver.Event
	if event, q.err = kernel.LaunchTimed(items, driver.Range{group}); q.err == nil {
		var took time.Duration
		took, q.err = event.Duration()
		Timer(name, took)
	}
}

// Release frees all that the queue owns.
func (q *Queue) Release() {
	for buffer := range q.buffers {
		buffer.Release()
	}
	for _, kernel := range q.kernels {
		kernel.Release()
	}
	if q.program != nil {
		q.program.release()
		q.program = nil
	}
}

// Bytes returns the memory of a slice whose elements are laid out as a kernel's are.
func Bytes[T any](values []T) []byte {
	var element T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(element)))
}

// BytesOf returns the memory of one value.
func BytesOf[T any](value *T) []byte { return Bytes(unsafe.Slice(value, 1)) }
