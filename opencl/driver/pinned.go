package driver

import (
	"fmt"
	"slices"
	"unsafe"
)

// Pinned is host memory that a device reaches directly. Context.Read and Context.Write move any part
// of it without the copy that other memory needs, and Write then waits for the queued work too.
type Pinned struct {
	context *Context
	handle  uintptr
	memory  []byte
}

// NewPinned returns pinned memory, whose content is undefined. Closing the context releases it.
func (c *Context) NewPinned(bytes int) (*Pinned, error) {
	const blocking, mapReadWrite = 1, 3
	if bytes < 1 {
		return nil, fmt.Errorf("pinned memory cannot have %d bytes", bytes)
	}
	handle, err := c.api.create(createBuffer, c.handle, readWriteMemory|pinnedMemory, uintptr(bytes), 0)
	if err != nil {
		return nil, err
	}
	address, err := c.api.create(enqueueMapBuffer, c.queue, handle, blocking, mapReadWrite, 0, uintptr(bytes), 0, 0, 0)
	if err != nil {
		c.api.release(releaseMemObject, &handle)
		return nil, err
	}
	p := &Pinned{context: c, handle: handle, memory: unsafe.Slice((*byte)(foreign(address)), bytes)}
	c.pinned = append(c.pinned, p)
	return p, nil
}

// Bytes returns the memory. It is the driver's, and must not be touched after Release.
func (p *Pinned) Bytes() []byte { return p.memory }

// Release frees the memory.
func (p *Pinned) Release() {
	if p.memory == nil {
		return
	}
	c := p.context
	// A failure here shows again in the next wait for the queue.
	_ = c.api.call(enqueueUnmapMemObject, c.queue, p.handle, uintptr(unsafe.Pointer(&p.memory[0])), 0, 0, 0)
	c.api.release(releaseMemObject, &p.handle)
	c.pinned, p.memory = slices.DeleteFunc(c.pinned, func(other *Pinned) bool { return other == p }), nil
}

// pinnedPart returns data as a part of some pinned memory, or nil. Going by that part's address in
// place of data's keeps callers' small arrays off the heap.
func (c *Context) pinnedPart(data []byte) []byte {
	for _, p := range c.pinned {
		offset := uintptr(unsafe.Pointer(unsafe.SliceData(data))) - uintptr(unsafe.Pointer(&p.memory[0]))
		if len(data) > 0 && offset < uintptr(len(p.memory)) {
			return p.memory[offset:][:len(data)]
		}
	}
	return nil
}
