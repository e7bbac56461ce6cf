package driver

import "unsafe"

// Order places a launch on one of a context's two queues, whose work may overlap. Transfers and
// Finish see only the main queue, so a launch there must wait for the side queue's last.
type Order struct {
	Side bool
	// After, if set, is the Done of a launch already queued, which must end before this one starts.
	After *Signal
	// Done, if set, comes to stand for this launch's end.
	Done *Signal
}

// Signal is the end of a launch. Its zero value is ready for use, again and again.
type Signal struct {
	context *Context
	event   uintptr
}

// Release frees what the driver keeps for the signal.
func (s *Signal) Release() {
	if s != nil && s.event != 0 {
		_ = s.context.quickCall(releaseEvent, s.event) // fails only for an invalid event
		s.event = 0
	}
}

// LaunchInOrder is Launch on either queue.
func (k *Kernel) LaunchInOrder(global, local Range, order Order) (err error) {
	c := k.context
	queue := c.queue
	if order.Side {
		if c.side == 0 {
			if c.side, err = c.api.create(createCommandQueue, c.handle, c.device.id, 0); err != nil {
				return err
			}
		}
		queue = c.side
	}
	var after *uintptr
	if order.After != nil && order.After.event != 0 {
		k.after = order.After.event
		after = &k.after
	}
	if order.Done == nil {
		return k.enqueue(queue, global, local, after, nil)
	}
	order.Done.Release()
	if err := k.enqueue(queue, global, local, after, &k.event); err != nil {
		return err
	}
	*order.Done = Signal{c, k.event}
	// The other queue could otherwise wait for a launch that never reaches the device.
	return c.quickCall(flush, queue)
}

// waitList returns the count and the address of a list of at most one event.
func waitList(event *uintptr) (count, address uintptr) {
	if event == nil {
		return 0, 0
	}
	return 1, uintptr(unsafe.Pointer(event))
}
