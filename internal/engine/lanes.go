package engine

import (
	"sync"

	"github.com/darknet/darknet/internal/plan"
)

// laneCount lets one batch be decoded, one go up, one run and one be read, all at once.
const laneCount = 4

// lanes are a model's ways to its device. Each takes memory only once it is used.
type lanes struct {
	mutex   sync.Mutex
	freed   sync.Cond
	idle    []*plan.Lane // a stack, so that a lone caller always gets the same one
	busy    int
	closed  bool
	largest int // of the batches so far
}

func (l *lanes) open(all []*plan.Lane) { l.idle, l.freed.L = all, &l.mutex }

// use waits for a lane, and lends it to work.
func (l *lanes) use(work func(*plan.Lane) error) error {
	l.mutex.Lock()
	for len(l.idle) == 0 && !l.closed {
		l.freed.Wait()
	}
	if l.closed {
		l.mutex.Unlock()
		return ErrClosed
	}
	lane := l.idle[len(l.idle)-1]
	l.idle, l.busy = l.idle[:len(l.idle)-1], l.busy+1
	l.mutex.Unlock()
	defer func() {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		l.idle, l.busy = append(l.idle, lane), l.busy-1
		l.freed.Broadcast()
	}()
	return work(lane)
}

// close waits for the lanes that are in use.
func (l *lanes) close() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for l.closed = true; l.busy > 0; {
		l.freed.Wait()
	}
	l.idle = nil
}

// usualSize rounds a batch up to the size of earlier ones, so that the rest of a long job needs no
// programs of its own.
func (l *lanes) usualSize(size int) int {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if 8*size >= l.largest && size > 1 {
		size = max(size, l.largest)
	}
	l.largest = max(l.largest, size)
	return size
}
