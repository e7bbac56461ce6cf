package host

import (
	"testing"
	"time"

	"github.com/darknet/darknet/compute"
)

func TestPoolRunsEveryTaskOnce(t *testing.T) {
	for _, threads := range []int{1, 2, 5} {
		p := newPool(threads, true)
		for job := range 300 {
			if job%50 == 0 {
				time.Sleep(3 * spinTime) // so that the threads must be woken
			}
			runs, byWorker := make([]int, job%23), make([]int, threads)
			p.run(nil, len(runs), func(_ *compute.Step, task, worker int) {
				if job%60 == 0 && worker > 0 {
					time.Sleep(3 * spinTime) // so that the caller must be woken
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
		p.stop()
	}
}
