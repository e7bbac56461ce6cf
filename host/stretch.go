package host

import (
	"time"

	"github.com/darknet/darknet/compute"
)

// stretch runs some ops together, a few rows at a time. What lies between them stays in rings of the
// thread's own, within its cache, and no thread waits for another: each computes again the rows that
// it shares with its neighbour. A task is one band of the last op's rows.
type stretch struct {
	links    []link
	perImage int // bands
	pool     *pool
	timed    bool
}

// link is an op in a stretch.
type link struct {
	*rowOp
	from, residualFrom int // links, or outside
	ringRows           int
	ringStart          int
	in, residual, out  view
	run                rowKernel
}

// outside stands for a tensor that is there before the stretch starts.
const outside = -1

// mostLinks is the length of the longest stretch.
const mostLinks = 12

// rows is a run of an image's rows.
type rows struct{ first, end int }

func (r rows) count() int { return r.end - r.first }

func (r rows) with(other rows) rows {
	switch {
	case r.count() <= 0:
		return other
	case other.count() <= 0:
		return r
	}
	return rows{min(r.first, other.first), max(r.end, other.end)}
}

// progress is a thread's state in a stretch.
type progress struct {
	held, due [mostLinks]rows
	strips    [mostLinks]strips
	spent     [mostLinks]time.Duration
}

// admit returns the needed rows that a ring lacks, and notes that it will hold them.
func (held *rows) admit(needed rows, room int) (lacking rows) {
	switch {
	case needed.count() <= 0 || held.first <= needed.first && needed.end <= held.end:
		return rows{}
	case held.first <= needed.first && needed.first <= held.end:
		lacking, *held = rows{held.end, needed.end}, rows{max(held.first, needed.end-room), needed.end}
	case held.first <= needed.end && needed.end <= held.end:
		lacking, *held = rows{needed.first, held.first}, rows{needed.first, min(held.end, needed.first+room)}
	default:
		lacking, *held = needed, needed
	}
	return lacking
}

// trace finds the rows that each link must compute for some of the last one's.
func (p *progress) trace(links []link, wanted rows) {
	last := len(links) - 1
	clear(p.due[:last])
	p.due[last] = wanted
	for i := last; i >= 0; i-- {
		l := &links[i]
		if i < last {
			p.due[i] = p.held[i].admit(p.due[i], l.ringRows)
		}
		due := p.due[i]
		if due.count() > 0 && l.from != outside {
			read := rows{max(due.first*l.stride+l.top, 0), min((due.end-1)*l.stride+l.top+l.span, l.in.H)}
			p.due[l.from] = p.due[l.from].with(read)
		}
		if l.residualFrom != outside {
			p.due[l.residualFrom] = p.due[l.residualFrom].with(due)
		}
	}
}

// build returns the name of each link's kernel, and the kernel of all.
func (s *stretch) build(d *device) (names []string, run kernel) {
	var kernels []kernel
	for i := range s.links {
		l := &s.links[i]
		name, prepare, rows := l.build()
		if l.run, names = rows, append(names, name+", in a stretch"); prepare != nil {
			kernels = append(kernels, prepare)
		}
	}
	d.ringNeed = max(d.ringNeed, s.ringFloats())
	return names, sequence(append(kernels, d.parallel(s.tasks(), s.runBand))...)
}

func (s *stretch) last() *link { return &s.links[len(s.links)-1] }

func (s *stretch) tasks() int { return s.last().out.N * s.perImage }

func (s *stretch) ringFloats() int { return s.last().ringStart }

// bandOf turns every second thread's tasks round. Two threads then work towards each other, and the
// faster one takes over the other's bands without starting anew.
func (s *stretch) bandOf(task int) int {
	if owner, first, end := s.pool.runOf(task, s.tasks()); owner%2 == 1 {
		return first + end - 1 - task
	}
	return task
}

func (s *stretch) runBand(w *worker, _ *compute.Step, task int) {
	band, p := s.bandOf(task), &w.progress
	image := band / s.perImage
	if w.holds != image {
		w.holds = image
		clear(p.held[:])
		for i := range s.links {
			l := &s.links[i]
			p.strips[i] = strips{image, s.strip(w, l.from, &l.in, image), s.strip(w, l.residualFrom, &l.residual, image), s.strip(w, i, &l.out, image)}
		}
	}
	first, end := share(s.last().out.H, band%s.perImage, s.perImage)
	p.trace(s.links, rows{first, end})
	for i := range s.links {
		l, at, due := &s.links[i], &p.strips[i], p.due[i]
		if due.count() <= 0 {
			continue
		}
		if !s.timed {
			l.run(w, at, due.first, due.end)
			continue
		}
		began := time.Now()
		l.run(w, at, due.first, due.end)
		p.spent[i] += time.Since(began)
	}
}

// strip returns a tensor that a link wrote, or that lies outside.
func (s *stretch) strip(w *worker, link int, v *view, image int) strip {
	if link == outside || link == len(s.links)-1 {
		return v.strip(image)
	}
	l := &s.links[link]
	return strip{data: w.rings[l.ringStart:], rows: l.ringRows, line: v.W * v.stride, stride: v.stride}
}

// profile runs the stretch, and divides its duration among the links by the time that the threads spent in each.
func (s *stretch) profile(workers []*worker, run func()) []time.Duration {
	for _, w := range workers {
		clear(w.progress.spent[:])
	}
	s.timed = true
	began := time.Now()
	run()
	whole, total := time.Since(began), time.Duration(1)
	s.timed = false
	spent := make([]time.Duration, len(s.links))
	for _, w := range workers {
		for i := range spent {
			spent[i] += w.progress.spent[i]
			total += w.progress.spent[i]
		}
	}
	for i := range spent {
		spent[i] = time.Duration(float64(whole) * float64(spent[i]) / float64(total))
	}
	return spent
}
