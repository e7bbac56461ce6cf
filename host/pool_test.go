package host

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/darknet/darknet/compute"
)

func TestPoolRunsEveryTaskOnce(t *testing.T) {
	for _, threads := range []int{1, 2, 5} {
		p := newPool(threads, true)
		p.begin()
		p.job.Store((markMask - 100) << taskBits) // so that the marks start again
		for job := range 300 {
			if job%50 == 0 {
				time.Sleep(2 * programSpinTime) // so that the threads must be woken
			}
			runs, byWorker := make([]int, job%23), make([]int, threads)
			p.run(nil, len(runs), func(_ *compute.Step, task, worker int) {
				if job%60 == 0 && worker > 0 {
					time.Sleep(2 * programSpinTime) // so that the caller must be woken
				}
				runs[task]++
				byWorker[worker]++ // the race detector sees two threads under one number
			})
			for task, count := range runs {
				if count != 1 {
					t.Fatalf("%d threads, job %d: task %d ran %d times", threads, job, task, count)
				}
			}
		}
		var sum atomic.Int64
		const many = mostTasks + 5
		if p.run(nil, many, func(_ *compute.Step, task, _ int) { sum.Add(int64(task)) }); sum.Load() != many*(many-1)/2 {
			t.Errorf("%d threads: the numbers of %d tasks add up to %d", threads, many, sum.Load())
		}
		p.end()
		p.stop()
	}
}
