package cluster

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
)

// ErrOtherWorker is wrapped by the error of a worker that failed only because another did.
var ErrOtherWorker = errors.New("another worker has stopped")

// InProcess returns workers for count goroutines. Each must call Leave when it is done.
func InProcess(count int) []*Worker {
	room := &room{values: make([][]float32, count)}
	room.changed.L = &room.mutex
	workers := make([]*Worker, count)
	for rank := range workers {
		workers[rank] = &Worker{rank: rank, size: count, localRank: rank, sharing: count, transport: seat{room, rank}}
	}
	return workers
}

// room is where the workers of one process meet.
type room struct {
	values [][]float32 // by rank

	mutex           sync.Mutex
	changed         sync.Cond
	arrived, rounds int
	failure         error
}

type seat struct {
	*room
	rank int
}

// meet returns when all workers have called it.
func (r *room) meet() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.failure != nil {
		return r.failure
	}
	round := r.rounds
	if r.arrived++; r.arrived == len(r.values) {
		r.arrived, r.rounds = 0, round+1
		r.changed.Broadcast()
	}
	for r.rounds == round {
		if r.failure != nil {
			return r.failure
		}
		r.changed.Wait()
	}
	return nil
}

// sum has each worker add up one part, in the order of the ranks, for all.
func (s seat) sum(values []float32) error {
	s.values[s.rank] = values
	if err := s.meet(); err != nil {
		return err
	}
	for rank, other := range s.values {
		if len(other) != len(values) {
			return errors.Join(fmt.Errorf("worker %d sums %d values, but worker %d sums %d", s.rank, len(values), rank, len(other)), s.meet())
		}
	}
	start, end := shareOf(len(values), s.rank, len(s.values))
	addUp(max(runtime.GOMAXPROCS(0)/len(s.values), 1), start, end, s.values, s.values...)
	return s.meet()
}

func (s seat) leave(cause error) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.failure == nil {
		s.failure = fmt.Errorf("%w: worker %d has left", ErrOtherWorker, s.rank)
		if cause != nil {
			s.failure = fmt.Errorf("%w: worker %d: %v", ErrOtherWorker, s.rank, cause)
		}
	}
	s.changed.Broadcast()
	return nil
}
