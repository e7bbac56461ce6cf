// Package cluster joins the workers that train one network together: processes started by an MPI
// launcher, or goroutines with a device each. A Worker is an nn.Group. The MPI library is the
// system's, loaded at run time, so programs that use this package also run where there is none.
package cluster

import "runtime"

// Worker is one member of a group. All members make the same calls of Sum in the same order.
type Worker struct {
	rank, size int
	localRank  int
	sharing    int // the workers that may run on this one's cores
	transport  transport
}

// transport carries sums between workers.
type transport interface {
	sum(values []float32) error
	// leave ends this worker's part. With a cause, it ends the others' too.
	leave(cause error) error
}

// Rank is this worker's number, from 0.
func (w *Worker) Rank() int { return w.rank }

// Size is the number of workers.
func (w *Worker) Size() int { return w.size }

// LocalRank is this worker's number among those on its machine.
func (w *Worker) LocalRank() int { return w.localRank }

// Threads is this worker's share of the cores that it may run on.
func (w *Worker) Threads() int { return max(runtime.GOMAXPROCS(0)/w.sharing, 1) }

// Sum replaces values by their sum over all workers.
func (w *Worker) Sum(values []float32) error {
	if len(values) == 0 {
		return nil
	}
	return w.transport.sum(values)
}

// Leave ends this worker's part. With a cause the other workers fail too, and so never wait for it.
// Under MPI that ends every process, this one included, so report the cause first.
func (w *Worker) Leave(cause error) error { return w.transport.leave(cause) }
