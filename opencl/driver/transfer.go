package driver

import (
	"unsafe"

	"github.com/darknet/darknet/internal/parallel"
)

const (
	segmentBytes  = 2 << 20
	writeSegments = 4
)

// staging is pinned host memory, which a device copies at full speed and while the host goes on.
// Writes fill its first segments in turn; reads use the last one.
type staging struct {
	buffer  uintptr
	memory  []byte
	segment int
	used    int
	// drained has, for each segment that was left, the event after which it is free again.
	drained [writeSegments]uintptr
}

// Write queues a copy into a buffer, at a byte offset. The caller may reuse data at once.
func (c *Context) Write(to *Buffer, offset int, data []byte) error {
	if err := c.prepareTransfer(to, offset, len(data)); err != nil {
		return err
	}
	for len(data) > 0 {
		room, err := c.stagingRoom(min(len(data), segmentBytes))
		if err != nil {
			return err
		}
		copyQuickly(room, data[:len(room)])
		const blocking = 0
		if err := c.quickCall(enqueueWriteBuffer, c.queue, to.handle, blocking, uintptr(offset), uintptr(len(room)),
			uintptr(unsafe.Pointer(&room[0])), 0, 0, 0); err != nil {
			return err
		}
		data, offset = data[len(room):], offset+len(room)
	}
	return nil
}

// Read waits for the queued work and copies out of a buffer, from a byte offset.
func (c *Context) Read(from *Buffer, offset int, data []byte) error {
	if err := c.prepareTransfer(from, offset, len(data)); err != nil {
		return err
	}
	for len(data) > 0 {
		room := c.staging.memory[writeSegments*segmentBytes:][:min(len(data), segmentBytes)]
		const blocking = 1
		if err := c.quickCall(enqueueReadBuffer, c.queue, from.handle, blocking, uintptr(offset), uintptr(len(room)),
			uintptr(unsafe.Pointer(&room[0])), 0, 0, 0); err != nil {
			return err
		}
		copyQuickly(data, room)
		data, offset = data[len(room):], offset+len(room)
	}
	return nil
}

// copyQuickly spreads a whole segment over threads, because one thread is slower than the bus.
func copyQuickly(to, from []byte) {
	if len(from) < segmentBytes {
		copy(to, from)
		return
	}
	parallel.For(0, len(from), segmentBytes/4, func(start, end int) { copy(to[start:end], from[start:end]) })
}

func (c *Context) prepareTransfer(b *Buffer, offset, bytes int) error {
	if err := b.holds(offset, bytes); err != nil || c.staging != nil {
		return err
	}
	const size, blocking, mapReadWrite = (writeSegments + 1) * segmentBytes, 1, 3
	buffer, err := c.api.create(createBuffer, c.handle, readWriteMemory|pinnedMemory, size, 0)
	if err != nil {
		return err
	}
	address, err := c.api.create(enqueueMapBuffer, c.queue, buffer, blocking, mapReadWrite, 0, size, 0, 0, 0)
	if err != nil {
		c.api.release(releaseMemObject, &buffer)
		return err
	}
	c.staging = &staging{buffer: buffer, memory: unsafe.Slice((*byte)(foreign(address)), size)}
	return nil
}

// stagingRoom returns pinned memory that no queued write still reads.
func (c *Context) stagingRoom(bytes int) ([]byte, error) {
	s := c.staging
	if s.used+bytes > segmentBytes {
		if err := c.quickCall(enqueueMarker, c.queue, 0, 0, uintptr(unsafe.Pointer(&s.drained[s.segment]))); err != nil {
			return nil, err
		}
		s.segment, s.used = (s.segment+1)%writeSegments, 0
		if event := &s.drained[s.segment]; *event != 0 {
			err := c.quickCall(waitForEvents, 1, uintptr(unsafe.Pointer(event)))
			c.api.release(releaseEvent, event)
			if err != nil {
				return nil, err
			}
		}
	}
	room := s.memory[s.segment*segmentBytes+s.used:][:bytes]
	s.used += (bytes + 255) &^ 255
	return room, nil
}

func (c *Context) releaseStaging() {
	s := c.staging
	if s == nil {
		return
	}
	// A failure here shows again in the Finish that follows.
	_ = c.api.call(enqueueUnmapMemObject, c.queue, s.buffer, uintptr(unsafe.Pointer(&s.memory[0])), 0, 0, 0)
	for i := range s.drained {
		c.api.release(releaseEvent, &s.drained[i])
	}
	c.api.release(releaseMemObject, &s.buffer)
	c.staging = nil
}
