// Package cluster joins the workers that train one network together: processes started by an MPI
// launcher, or goroutines with a device each. A Worker is an nn.Group. The MPI library is the
// system's, loaded at run time, so programs that use this package also run where there is none.
package cluster

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
	"strings"
)

// Worker is one member of a group. All members call Sum, Any, Agree and Gather in the same order.
type Worker struct {
	rank, size int
	localRank  int
	sharing    int // the workers that may run on this one's cores
	transport  transport
	flag       [1]float32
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

// Any reports whether any worker says yes. It lets all stop after the same step.
func (w *Worker) Any(yes bool) (bool, error) {
	if w.flag[0] = 0; yes {
		w.flag[0] = 1
	}
	err := w.Sum(w.flag[:])
	return w.flag[0] > 0, err
}

// Leave ends this worker's part. With a cause the other workers fail too, and so never wait for it.
// Under MPI that ends every process, this one included, so report the cause first.
func (w *Worker) Leave(cause error) error { return w.transport.leave(cause) }

// Fact is something that all workers must have in common.
type Fact struct {
	Name  string // as in "they differ in the ...", such as "cfg"
	Value []byte
}

// Agree fails on every worker unless all have the same facts.
func (w *Worker) Agree(facts ...Fact) error {
	var differences []string
	for _, fact := range facts {
		hash := sha256.Sum256(fact.Value)
		hashes, err := w.Gather(hash[:])
		if err != nil {
			return err
		}
		if other := slices.IndexFunc(hashes, func(h []byte) bool { return !bytes.Equal(h, hashes[0]) }); other >= 0 {
			differences = append(differences, fmt.Sprintf("worker %d differs from worker 0 in the %s", other, fact.Name))
		}
	}
	if differences != nil {
		return fmt.Errorf("the workers cannot train together: %s", strings.Join(differences, "; "))
	}
	return nil
}

// Gather returns every worker's message, by rank. Messages travel as sums in which all other workers
// add 0, two bytes to a value, so that summing is all that a transport needs.
func (w *Worker) Gather(message []byte) ([][]byte, error) {
	sizes := make([]float32, 2*w.size)
	sizes[2*w.rank], sizes[2*w.rank+1] = float32(len(message)>>16), float32(len(message)&0xffff)
	if err := w.Sum(sizes); err != nil {
		return nil, err
	}
	messages, starts := make([][]byte, w.size), make([]int, w.size+1)
	for rank := range messages {
		messages[rank] = make([]byte, int(sizes[2*rank])<<16|int(sizes[2*rank+1]))
		starts[rank+1] = starts[rank] + (len(messages[rank])+1)/2
	}
	pairs := make([]float32, starts[w.size])
	for i, b := range message {
		pairs[starts[w.rank]+i/2] += float32(int(b) << (i % 2 * 8))
	}
	if err := w.Sum(pairs); err != nil {
		return nil, err
	}
	for rank, received := range messages {
		for i := range received {
			received[i] = byte(int(pairs[starts[rank]+i/2]) >> (i % 2 * 8))
		}
	}
	return messages, nil
}
