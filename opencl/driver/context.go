package driver

import (
	"fmt"
	"unsafe"
)

// Options are the settings of a Context.
type Options struct {
	// Profiling allows Kernel.LaunchTimed, and slows launches a little.
	Profiling bool
	// CacheDir is where built programs are kept. Empty means nowhere; see Device.CacheDir.
	CacheDir string
}

// Context is an open device with a queue whose work is done in order.
// Build may be called from many goroutines; everything else from one at a time.
type Context struct {
	device  *Device
	api     *api
	options Options
	handle  uintptr
	queue   uintptr
	side    uintptr // the second queue, made when an Order first asks for it
	copies  uintptr // the queue of SendAhead, made by its first call
	sent    uintptr // the event of its copy
	tick    float64 // nanoseconds in a unit of event times
	staging *staging
	pinned  []*Pinned
	// arguments saves the calls of a hot loop from allocating theirs.
	arguments [9]uintptr
}

// quickCall is api.call without allocation. Pointers among its arguments must be to the heap.
func (c *Context) quickCall(f function, args ...uintptr) error {
	return c.api.call(f, append(c.arguments[:0], args...)...)
}

// Open makes a context on the device.
func (d *Device) Open(options Options) (*Context, error) {
	if err := d.usable(); err != nil {
		return nil, err
	}
	defer keepSignalHandlers()
	const platformProperty, profilingProperty = 0x1084, 2
	c := &Context{device: d, api: d.platform.api, options: options, tick: tickOf(d)}
	properties := [...]uintptr{platformProperty, d.platform.id, 0}
	var err error
	c.handle, err = c.api.create(createContext, uintptr(unsafe.Pointer(&properties)), 1, uintptr(unsafe.Pointer(&d.id)), 0, 0)
	if err == nil {
		var flags uintptr
		if options.Profiling {
			flags = profilingProperty
		}
		c.queue, err = c.api.create(createCommandQueue, c.handle, d.id, flags)
	}
	if err != nil {
		c.api.release(releaseContext, &c.handle)
		return nil, fmt.Errorf("opening %s: %w", d.Name, err)
	}
	return c, nil
}

// Device returns the device that the context is on.
func (c *Context) Device() *Device { return c.device }

// Flush makes the device start on the queued work, without waiting for it.
func (c *Context) Flush() error { return c.quickCall(flush, c.queue) }

// Finish waits for the queued work.
func (c *Context) Finish() error { return c.quickCall(finish, c.queue) }

// Close waits for the queued work and releases the context.
// Release its buffers, programs and kernels too, before or after.
func (c *Context) Close() error {
	if c.queue == 0 {
		return nil
	}
	c.releasePinned()
	err := c.Finish()
	c.api.release(releaseCommandQueue, &c.side)
	c.api.release(releaseCommandQueue, &c.copies)
	c.api.release(releaseCommandQueue, &c.queue)
	c.api.release(releaseContext, &c.handle)
	return err
}
