package driver

import (
	"errors"
	"unsafe"
)

// Mirror is pinned host memory as large as one buffer. Reading a large buffer again and again
// through it saves the second copy that Context.Read makes.
type Mirror struct {
	context *Context
	of      *Buffer
	pinned  uintptr
	memory  []byte
}

// NewMirror returns a mirror of a buffer that is not empty. Release it before the context is closed.
func (c *Context) NewMirror(of *Buffer) (*Mirror, error) {
	const blocking, mapReadWrite = 1, 3
	pinned, err := c.api.create(createBuffer, c.handle, readWriteMemory|pinnedMemory, uintptr(of.bytes), 0)
	if err != nil {
		return nil, err
	}
	address, err := c.api.create(enqueueMapBuffer, c.queue, pinned, blocking, mapReadWrite, 0, uintptr(of.bytes), 0, 0, 0)
	if err != nil {
		c.api.release(releaseMemObject, &pinned)
		return nil, err
	}
	return &Mirror{context: c, of: of, pinned: pinned, memory: unsafe.Slice((*byte)(foreign(address)), of.bytes)}, nil
}

// Read waits for the queued work and returns the buffer's bytes. They are the driver's memory: the
// next Read overwrites them, and they must not be touched after Release.
func (m *Mirror) Read() ([]byte, error) {
	if m.memory == nil {
		return nil, errors.New("the mirror is released")
	}
	const blocking = 1
	return m.memory, m.context.api.call(enqueueReadBuffer, m.context.queue, m.of.handle, blocking, 0,
		uintptr(len(m.memory)), uintptr(unsafe.Pointer(&m.memory[0])), 0, 0, 0)
}

// Release frees the pinned memory.
func (m *Mirror) Release() {
	if m.memory == nil {
		return
	}
	c := m.context
	// A failure here shows again in the next wait for the queue.
	_ = c.api.call(enqueueUnmapMemObject, c.queue, m.pinned, uintptr(unsafe.Pointer(&m.memory[0])), 0, 0, 0)
	c.api.release(releaseMemObject, &m.pinned)
	m.memory = nil
}
