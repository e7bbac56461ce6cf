package host

import (
	"sync"

	"github.com/darknet/darknet/compute"
)

type pool struct {
	threads int
	wake    []chan struct{}
	done    sync.WaitGroup
	step    *compute.Step
	count   int
	do      func(step *compute.Step, task, worker int)
}

func newPool(threads int) *pool {
	p := &pool{threads: threads}
	for worker := 1; worker < threads; worker++ {
		wake := make(chan struct{}, 1)
		p.wake = append(p.wake, wake)
		go func() {
			for range wake {
				p.work(worker)
				p.done.Done()
			}
		}()
	}
	return p
}

func (p *pool) work(worker int) {
	for task := worker; task < p.count; task += p.threads {
		p.do(p.step, task, worker)
	}
}

func (p *pool) run(step *compute.Step, count int, do func(step *compute.Step, task, worker int)) {
	p.step, p.count, p.do = step, count, do
	p.done.Add(len(p.wake))
	for _, wake := range p.wake {
		wake <- struct{}{}
	}
	p.work(0)
	p.done.Wait()
}

func (p *pool) stop() {
	for _, wake := range p.wake {
		close(wake)
	}
}
