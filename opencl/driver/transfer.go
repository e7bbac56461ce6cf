package driver

import "unsafe"

const (
	segmentBytes  = 2 << 20
	writeSegments = 4

	queued, waited = 0, 1 // whether a transfer blocks
)

// staging is pinned host memory, which a device copies at full speed and while the host goes on.
// Writes fill its first segments in turn; reads use the last one.
type staging struct {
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
	if part := c.pinnedPart(data); part != nil {
		return c.transfer(enqueueWriteBuffer, to, offset, part, waited)
	}
	for len(data) > 0 {
		room, err := c.stagingRoom(min(len(data), segmentBytes))
		if err != nil {
			return err
		}
		copy(room, data)
		if err := c.transfer(enqueueWriteBuffer, to, offset, room, queued); err != nil {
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
	if part := c.pinnedPart(data); part != nil {
		return c.transfer(enqueueReadBuffer, from, offset, part, waited)
	}
	for len(data) > 0 {
		room := c.staging.memory[writeSegments*segmentBytes:][:min(len(data), segmentBytes)]
		if err := c.transfer(enqueueReadBuffer, from, offset, room, waited); err != nil {
			return err
		}
		copy(data, room)
		data, offset = data[len(room):], offset+len(room)
	}
	return nil
}

// transfer queues a read or a write of pinned memory.
func (c *Context) transfer(direction function, b *Buffer, offset int, pinned []byte, blocking uintptr) error {
	return c.quickCall(direction, c.queue, b.handle, blocking, uintptr(offset), uintptr(len(pinned)),
		uintptr(unsafe.Pointer(&pinned[0])), 0, 0, 0)
}

func (c *Context) prepareTransfer(b *Buffer, offset, bytes int) error {
	if err := b.holds(offset, bytes); err != nil || c.staging != nil {
		return err
	}
	pinned, err := c.NewPinned((writeSegments + 1) * segmentBytes)
	if err == nil {
		c.staging = &staging{memory: pinned.memory}
	}
	return err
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

func (c *Context) releasePinned() {
	for len(c.pinned) > 0 {
		c.pinned[0].Release()
	}
	if s := c.staging; s != nil {
		for i := range s.drained {
			c.api.release(releaseEvent, &s.drained[i])
		}
	}
	c.staging = nil
}
