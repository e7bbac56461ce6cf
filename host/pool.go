package host

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

const (
	// spinTime is how long a thread looks for work before it sleeps. Waking a thread takes longer than
	// many ops do, so within a program it waits longer, unless it keeps another thread from running.
	spinTime, programSpinTime = 200 * time.Microsecond, time.Millisecond
	// After selfishTime it offers its core meanwhile: the system may have put the thread that it waits for on the same one.
	selfishTime = 40 * time.Microsecond
)

// pool spreads tasks over threads, of which the caller is the first.
//
// Each thread has a run of tasks of its own, so that it meets the same part of a tensor in one op
// after another, and then takes tasks from the ends of the others' runs. The caller waits for tasks
// and never for threads: one that the system has not scheduled holds nothing up.
type pool struct {
	threads int
	members []member
	crowded bool // there are more threads than Go runs at once
	flush   bool // denormal numbers to zero

	// These are written before the tasks are dealt, and read only by who has taken one.
	step  *compute.Step
	do    func(step *compute.Step, task, worker int)
	base  int // the job's first task
	round int // counts the calls of run

	_        [2 * cacheLine]byte
	job      atomic.Int64 // its number above taskBits, and its tasks; negative once stopped
	_        [2 * cacheLine]byte
	finished atomic.Int64 // counts up to 0 within a job
	_        [2 * cacheLine]byte
	patient  atomic.Bool // threads spin for programSpinTime
}

const (
	taskBits  = 20
	mostTasks = 1<<taskBits - 1 // in one job
	markMask  = 1<<(64-2*taskBits) - 1
)

type member struct {
	// taken holds the low bits of a job's number, and how many tasks have gone from the back and from the front.
	// With an earlier job's number, none have: so dealing tasks writes to no other core's cache.
	taken   atomic.Uint64
	_       [2 * cacheLine]byte
	mode    uint32 // of its arithmetic, before enter
	yielded time.Time
	_       [2 * cacheLine]byte
	asleep  atomic.Bool
	wake    chan struct{}
	_       [2 * cacheLine]byte
}

func newPool(threads int, flush bool) *pool {
	p := &pool{threads: threads, members: make([]member, threads), flush: flush, crowded: threads > runtime.GOMAXPROCS(0)}
	for i := range p.members {
		p.members[i].wake = make(chan struct{}, 1)
	}
	for worker := 1; worker < threads; worker++ {
		go p.serve(worker)
	}
	return p
}

func (p *pool) serve(worker int) {
	p.enter(worker)
	defer p.leave(worker)
	for job := int64(0); ; {
		p.await(worker, func() bool { return p.job.Load() != job })
		if job = p.job.Load(); job < 0 {
			return
		}
		p.work(worker, job)
		p.yield(worker)
	}
}

// begin and end enclose the run of a program.
func (p *pool) begin() {
	p.enter(0)
	p.patient.Store(!p.crowded)
}

func (p *pool) end() {
	p.patient.Store(false)
	p.leave(0)
}

// enter gives a member's thread the arithmetic of the others, until leave.
func (p *pool) enter(worker int) {
	if p.flush {
		runtime.LockOSThread()
		p.members[worker].mode = simd.FlushDenormals()
	}
}

func (p *pool) leave(worker int) {
	if p.flush {
		simd.RestoreDenormals(p.members[worker].mode)
		runtime.UnlockOSThread()
	}
}

// yield comes before Go's scheduler, which stops a goroutine after 10 ms. One that is locked to its
// thread then needs two threads woken to go on, and meanwhile all others wait for its task.
func (p *pool) yield(worker int) {
	const interval = 6 * time.Millisecond
	if m := &p.members[worker]; time.Since(m.yielded) > interval {
		p.leave(worker)
		runtime.Gosched()
		p.enter(worker)
		m.yielded = time.Now()
	}
}

// run returns when do has been called for tasks 0 to count-1.
func (p *pool) run(step *compute.Step, count int, do func(step *compute.Step, task, worker int)) {
	p.round++
	if count <= 1 || p.threads == 1 {
		for task := range count {
			do(step, task, 0)
		}
		return
	}
	p.step, p.do = step, do
	for p.base = 0; p.base < count; p.base += mostTasks {
		tasks := min(count-p.base, mostTasks)
		job := p.nextNumber()<<taskBits | int64(tasks)
		p.finished.Store(-int64(tasks))
		p.job.Store(job)
		for i := 1; i < min(tasks, p.threads); i++ {
			p.members[i].rouse()
		}
		p.work(0, job)
		p.yield(0)
		p.await(0, func() bool { return p.finished.Load() == 0 })
	}
	p.step, p.do = nil, nil
}

// nextNumber numbers a job. Before the marks come round again it wipes them, under a job without
// tasks, so that no late thread takes a wiped one for untouched.
func (p *pool) nextNumber() int64 {
	number := p.job.Load()>>taskBits + 1
	if number&markMask != 0 {
		return number
	}
	p.job.Store(number << taskBits)
	for i := range p.members {
		p.members[i].taken.Store(uint64(number) / (markMask + 1))
	}
	return number + 1
}

func (p *pool) work(worker int, job int64) {
	count := int(job & mostTasks)
	owners := min(count, p.threads)
	for i := range p.threads {
		owner, done := neighbour(worker, i, p.threads), int64(0)
		if owner >= owners {
			continue
		}
		for task, ok := p.take(job, owner, i == 0); ok; task, ok = p.take(job, owner, i == 0) {
			p.do(p.step, p.base+task, worker)
			done++
		}
		if done > 0 && p.finished.Add(done) == 0 {
			p.members[0].rouse()
			return
		}
	}
}

func (p *pool) take(job int64, owner int, fromFront bool) (task int, ok bool) {
	count, mark, m := int(job&mostTasks), uint64(job>>taskBits)&markMask, &p.members[owner]
	first, end := share(count, owner, min(count, p.threads))
	for {
		seen := m.taken.Load()
		taken := seen
		if taken>>(2*taskBits) != mark {
			if taken = mark << (2 * taskBits); p.job.Load() != job {
				return 0, false
			}
		}
		front, back := first+int(taken&mostTasks), end-int(taken>>taskBits&mostTasks)
		switch {
		case front == back:
			return 0, false
		case fromFront && m.taken.CompareAndSwap(seen, taken+1):
			return front, true
		case !fromFront && m.taken.CompareAndSwap(seen, taken+1<<taskBits):
			return back - 1, true
		}
	}
}

// runOf returns the thread that is dealt a task, and its whole run.
func (p *pool) runOf(task, count int) (owner, first, end int) {
	owners := min(count, p.threads)
	owner = int(((int64(task)+1)*int64(owners) - 1) / int64(count))
	first, end = share(count, owner, owners)
	return owner, first, end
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

// await spins, then sleeps, until a condition holds. Who makes it hold calls rouse afterwards.
func (p *pool) await(worker int, ready func() bool) {
	const spinsPerLook = 32 // at the clock
	var began time.Time
	m := &p.members[worker]
	for spins := 1; !ready(); spins++ {
		if simd.Pause(); spins%spinsPerLook != 0 {
			continue
		}
		if spins == spinsPerLook {
			began = time.Now()
		}
		switch waited := time.Since(began); {
		case waited > programSpinTime || waited > spinTime && !p.patient.Load():
			m.asleep.Store(true)
			if !ready() || !m.asleep.CompareAndSwap(true, false) {
				<-m.wake
			}
			spins = 0
		case waited > selfishTime && spins%(8*spinsPerLook) == 0:
			yieldCore()
		}
	}
}

func (m *member) rouse() {
	if m.asleep.Load() && m.asleep.CompareAndSwap(true, false) {
		m.wake <- struct{}{}
	}
}
