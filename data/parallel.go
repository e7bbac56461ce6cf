package data

import (
	"iter"
	"runtime"
	"sync"
	"sync/atomic"
)

// inOrder yields work(0) to work(count-1), computed on all cores and never far ahead of the reader.
func inOrder[T any](count int, work func(i int) T) iter.Seq[T] {
	return func(yield func(T) bool) {
		workers := min(runtime.GOMAXPROCS(0), count)
		slots := make([]chan T, 2*workers)
		for i := range slots {
			slots[i] = make(chan T, 1)
		}
		jobs := make(chan int, len(slots))
		defer close(jobs)
		for range workers {
			go func() {
				for i := range jobs {
					slots[i%len(slots)] <- work(i)
				}
			}()
		}
		started := 0
		for i := range count {
			for ; started < min(count, i+len(slots)); started++ {
				jobs <- started
			}
			if !yield(<-slots[i%len(slots)]) {
				return
			}
		}
	}
}

// forEach calls work(0) to work(count-1) on all cores, and returns when they are done.
func forEach(count int, work func(i int)) {
	workers := min(runtime.GOMAXPROCS(0), count)
	run := max(1, min(64, count/(16*max(workers, 1))))
	var next atomic.Int64
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			for {
				first := int(next.Add(int64(run))) - run
				if first >= count {
					return
				}
				for i := first; i < min(first+run, count); i++ {
					work(i)
				}
			}
		})
	}
	group.Wait()
}
