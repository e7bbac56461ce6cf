// Package parallel spreads a loop over the CPU's threads.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// For calls body(from, to) for each run of at most chunk numbers below count. The runs do not
// depend on threads, where 0 means all.
func For(threads, count, chunk int, body func(from, to int)) {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	var next atomic.Int64
	work := func() {
		for {
			from := int(next.Add(int64(chunk))) - chunk
			if from >= count {
				return
			}
			body(from, min(from+chunk, count))
		}
	}
	var others sync.WaitGroup
	for range min(threads, (count+chunk-1)/chunk) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}
