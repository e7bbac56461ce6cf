package opencl

import (
	"slices"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/opencl/driver"
)

// Nothing needs a weight's delta before the update, so its launches go to the side queue. There they
// fill the gaps between the other launches, and the compute units that those leave idle.

// mayOverlap reports whether two queues may write parts of one buffer at once. OpenCL leaves that
// undefined, and NVIDIA's driver allows it.
func (d *device) mayOverlap() bool { return d.hardware.ComputeCapability > 0 || d.options.overlap }

// overlap orders the launches of the two queues, wherever they touch the same memory.
func (c *compiler) overlap() {
	launches := c.program.launches
	// A run starts and ends on the main queue, so that transfers and other programs need not know.
	for i := 0; i < len(launches) && launches[i].Order.Side; i++ {
		launches[i].Order.Side = false
	}
	// Those that come over at the end keep the side queue's scratch memory, so the first of them waits for that queue.
	joins := len(launches) - 1
	for i := joins; i >= 0 && launches[i].Order.Side; i-- {
		launches[i].Order.Side, joins = false, i
	}
	var running []*launch // on the side queue, and not yet waited for
	for i, l := range launches {
		if l.Order.Side {
			if before := launches[i-1]; !before.Order.Side {
				l.waitFor(before)
			}
			running = append(running, l)
			continue
		}
		for j, side := range slices.Backward(running) {
			clashes := func(op compute.Op) bool { return conflict(op, c.ops[side.op]) }
			if i == joins || slices.ContainsFunc(l.merged, clashes) {
				l.waitFor(side)
				running = running[j+1:]
				break
			}
		}
	}
}

func (l *launch) waitFor(other *launch) {
	other.Order.Done = new(driver.Signal)
	l.Order.After = other.Order.Done
}

// conflict reports whether one op writes memory that the other uses.
func conflict(a, b compute.Op) (found bool) {
	a.Operands(func(s *compute.Tensor, first compute.Access) {
		b.Operands(func(t *compute.Tensor, second compute.Access) {
			found = found || (first|second)&compute.Writes != 0 && overlapping(*s, *t)
		})
	})
	return found
}
