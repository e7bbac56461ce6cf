package host

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

// spinTime is how long a thread looks for work before it sleeps. Waking a thread takes longer than
// many ops do, so it must outlast the gaps within a program.
const spinTime = 200 * time.Microsecond

// pool spreads tasks over threads, of which the caller is the first.
//
// Each thread has a run of tasks of its own, so that it meets the same part of a tensor in one op
// after another, and then takes tasks from the ends of the others' runs. The caller waits for tasks
// and never for threads: one that the system has not scheduled holds nothing up.
type pool struct {
	threads int
	members []member
	flush   bool // denormal numbers to zero
	mode    uint32

	// These are written before the tasks are dealt, and read only by who has taken one.
	step *compute.Step
	do   func(step *compute.Step, task, worker int)

	_        [cacheLine]byte
	job      atomic.Int64 // counts the jobs; negative once stopped
	_        [cacheLine]byte
	finished atomic.Int64 // counts up to 0 within a job
}

type member struct {
	tasks  atomic.Uint64 // the first in the low half, the end in the high half
	asleep atomic.Bool
	wake   chan struct{}
	_      [2 * cacheLine]byte
}

func newPool(threads int, flush bool) *pool {
	p := &pool{threads: threads, members: make([]member, threads), flush: flush}
	for i := range p.members {
		p.members[i].wake = make(chan struct{}, 1)
	}
	for worker := 1; worker < threads; worker++ {
		go p.serve(worker)
	}
	return p
}

func (p *pool) serve(worker int) {
	if p.flush {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer simd.RestoreDenormals(simd.FlushDenormals())
	}
	for job := int64(0); job >= 0; {
		p.members[worker].await(func() bool { return p.job.Load() != job })
		job = p.job.Load()
		p.work(worker)
	}
}

// enter gives the caller's thread the arithmetic of the others, until leave.
func (p *pool) enter() {
	if p.flush {
		runtime.LockOSThread()
		p.mode = simd.FlushDenormals()
	}
}

func (p *pool) leave() {
	if p.flush {
		simd.RestoreDenormals(p.mode)
		runtime.UnlockOSThread()
	}
}

// run returns when do has been called for tasks 0 to count-1.
func (p *pool) run(step *compute.Step, count int, do func(step *compute.Step, task, worker int)) {
	if count <= 1 || p.threads == 1 {
		for task := range count {
			do(step, task, 0)
		}
		return
	}
	p.step, p.do = step, do
	p.finished.Store(-int64(count))
	wanted := min(count, p.threads)
	for i := range wanted {
		first, end := share(count, i, wanted)
		p.members[i].tasks.Store(uint64(first) | uint64(end)<<32)
	}
	p.job.Add(1)
	for i := 1; i < wanted; i++ {
		p.members[i].rouse()
	}
	p.work(0)
	p.members[0].await(func() bool { return p.finished.Load() == 0 })
	p.step, p.do = nil, nil
}

func (p *pool) work(worker int) {
	var done int64
	for i := range p.threads {
		owner := &p.members[neighbour(worker, i, p.threads)]
		for task, ok := owner.take(i == 0); ok; task, ok = owner.take(i == 0) {
			p.do(p.step, task, worker)
			done++
		}
	}
	if done > 0 && p.finished.Add(done) == 0 {
		p.members[0].rouse()
	}
}

// neighbour returns the ith thread whose tasks a thread takes: itself, its partner, and so on round.
func neighbour(worker, i, threads int) int {
	if worker%2 == 1 {
		return (worker + threads - i) % threads
	}
	return (worker + i) % threads
}

func (p *pool) stop() {
	p.job.Store(-1)
	for i := range p.members {
		p.members[i].rouse()
	}
}

func (m *member) take(fromFront bool) (task int, ok bool) {
	for {
		tasks := m.tasks.Load()
		first, end := int(uint32(tasks)), int(tasks>>32)
		switch {
		case first == end:
			return 0, false
		case fromFront && m.tasks.CompareAndSwap(tasks, tasks+1):
			return first, true
		case !fromFront && m.tasks.CompareAndSwap(tasks, tasks-1<<32):
			return end - 1, true
		}
	}
}

// await spins, then sleeps, until a condition holds. Who makes it hold calls rouse afterwards.
func (m *member) await(ready func() bool) {
	const spinsPerLook = 32 // at the clock
	var began time.Time
	for spins := 1; !ready(); spins++ {
		simd.Pause()
		switch {
		case spins == spinsPerLook:
			began = time.Now()
		case spins%spinsPerLook == 0 && time.Since(began) > spinTime:
			m.asleep.Store(true)
			if !ready() || !m.asleep.CompareAndSwap(true, false) {
				<-m.wake
			}
			spins = 0
		}
	}
}

func (m *member) rouse() {
	if m.asleep.Load() && m.asleep.CompareAndSwap(true, false) {
		m.wake <- struct{}{}
	}
}
