package host

import (
	"unsafe"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

const (
	// chunkElements is how much of a tensor goes through several maps at a time, within the first cache.
	chunkElements = 2048
	// taskElements is the least elementwise work that is worth handing to another thread.
	taskElements = 8192
)

// worker is one thread's memory. The routines' arguments live here so that calls allocate nothing.
type worker struct {
	*simd.Set
	product     simd.Product
	transform   simd.Transform
	slide       simd.Slide
	slabs       simd.Slabs
	arrangement arrangement
	mapping     simd.Map
	half        *[simd.TransformScratch]float32
	scratch     []float32
	rings       []float32
	progress    progress
	holds       int // the block of a convolution's input that is in scratch, or the image that is in the rings
	round       int // of the pool, in which holds was set
	_           [cacheLine]byte
}

func newWorker(set *simd.Set) *worker {
	return &worker{Set: set, half: (*[simd.TransformScratch]float32)(floats(simd.TransformScratch))}
}

func (d *device) needScratch(count int) { d.scratchNeed = max(d.scratchNeed, count) }
func (d *device) needShared(count int)  { d.sharedNeed = max(d.sharedNeed, count) }

func (d *device) growScratch() {
	if len(d.shared) < d.sharedNeed {
		d.shared = floats(d.sharedNeed)
	}
	for _, w := range d.workers {
		if len(w.scratch) < d.scratchNeed {
			w.scratch = floats(d.scratchNeed)
		}
		if len(w.rings) < d.ringNeed {
			w.rings = floats(d.ringNeed)
		}
	}
}

// parallel is tasks for the fast kernels.
func (d *device) parallel(count int, do func(w *worker, step *compute.Step, task int)) kernel {
	return d.tasks(count, func(step *compute.Step, task, worker int) {
		w := d.workers[worker]
		if w.round != d.pool.round {
			w.round, w.holds = d.pool.round, -1
		}
		do(w, step, task)
	})
}

// ranges spreads items of some elements each over the threads, in runs that are worth a task.
func (d *device) ranges(items, elements int, do func(w *worker, step *compute.Step, first, end int)) kernel {
	tasks := min(items, ceilDiv(items*elements, taskElements), tasksPerThread*d.pool.threads)
	return d.parallel(tasks, func(w *worker, step *compute.Step, task int) {
		first, end := share(items, task, tasks)
		do(w, step, first, end)
	})
}

type operand = simd.Operand

// rowsOf returns an operand that starts at the first element of data.
func rowsOf(data []float32, stride int) operand { return operand{Data: &data[0], Stride: stride} }

// everyRow returns an operand that is the same for every row.
func everyRow(data []float32) operand { return rowsOf(data, 0) }

// bytesFrom returns the input of Widen.
func bytesFrom(first *uint8) operand { return operand{Data: (*float32)(unsafe.Pointer(first))} }

// from returns the tensor's pixels from one on.
func (v *view) from(pixel int) operand { return rowsOf(v.data[pixel*v.stride:], v.stride) }

// every returns every nth pixel of the tensor from one on.
func (v *view) every(nth, pixel int) operand { return rowsOf(v.data[pixel*v.stride:], nth*v.stride) }

// row returns one row of an operand as a slice.
func row(o operand, i, count int) []float32 {
	return unsafe.Slice((*float32)(unsafe.Add(unsafe.Pointer(o.Data), 4*i*o.Stride)), count)
}

// with sets the scalars of the maps that follow.
func (w *worker) with(scalars ...float32) *worker {
	copy(w.mapping.Scalars[:], scalars)
	return w
}

// apply runs a map. Rows that follow each other without gaps become one long row.
func (w *worker) apply(routine func(*simd.Map), rows, count int, operands ...operand) {
	m, dense := &w.mapping, true
	for i, o := range operands {
		m.Operands[i] = o
		dense = dense && o.Stride == count
	}
	if dense {
		rows, count = 1, rows*count
	}
	if rows > 0 && count > 0 {
		m.Rows, m.Count = rows, count
		routine(m)
	}
}

// deliver sets to to scale*from, or adds that to it.
func (w *worker) deliver(rows, count int, to, from operand, scale float32, accumulate bool) {
	switch {
	case accumulate:
		w.with(scale, 1).apply(w.Blend, rows, count, to, from, to)
	case scale != 1:
		w.with(scale).apply(w.Scale, rows, count, to, from)
	case to != from:
		w.apply(w.Copy, rows, count, to, from)
	}
}

// multiples returns the table of offsets 0, step, 2*step and so on.
func multiples(count, step int) []int32 {
	table := make([]int32, count)
	for i := range table {
		table[i] = int32(i * step)
	}
	return table
}

// vectorOr returns an optional vector, or else a vector of one value.
func vectorOr(t compute.Tensor, count int, absent float32) []float32 {
	if t.Present() {
		return elements[float32](t)
	}
	vector := floats(count)
	for i := range vector {
		vector[i] = absent
	}
	return vector
}

func roundUp(count, multiple int) int { return ceilDiv(count, multiple) * multiple }

// evenSize returns the size of the fewest equal parts of a count that are at most limit.
func evenSize(count, limit int) int { return ceilDiv(count, ceilDiv(count, max(limit, 1))) }

// blockSize is evenSize, but up to twice as large where that gives each thread whole blocks.
func blockSize(count, limit, threads int) int {
	blocks := ceilDiv(count, limit)
	if blocks > threads {
		blocks -= blocks % threads
	}
	return ceilDiv(count, blocks)
}

// skewed returns a stride of whole cache lines that is odd, so that rows do not compete for cache sets.
func skewed(count int) int { return (ceilDiv(count, lineFloats) | 1) * lineFloats }
