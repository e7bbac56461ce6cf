package host

import (
	"reflect"

	"github.com/darknet/darknet/compute"
)

// A kernel does one op's work. It allocates nothing: what it needs is made when it is built.
type kernel func(step *compute.Step)

// tasksPerThread lets threads even out their work when one of them is slow or late.
const tasksPerThread = 8

type builder func(d *device, op compute.Op) kernel

// references holds the plain implementation of each type of op.
var references = map[reflect.Type]builder{}

// implement registers an op's plain implementation. A new op is one file that calls it from init.
// The op given to build is a copy whose tensors were checked to lie inside their buffers.
func implement[Op compute.Op](build func(d *device, op Op) kernel) {
	references[reflect.TypeFor[Op]()] = func(d *device, op compute.Op) kernel { return build(d, op.(Op)) }
}

// accelerated holds the fast implementations. One that returns no kernel leaves the op to the plain one.
var accelerated = map[reflect.Type]func(d *device, op compute.Op) (string, kernel){}

func accelerate[Op compute.Op](build func(d *device, op Op) (name string, run kernel)) {
	accelerated[reflect.TypeFor[Op]()] = func(d *device, op compute.Op) (string, kernel) { return build(d, op.(Op)) }
}

// each returns a kernel that calls do for items 0 to count-1, spread over the threads.
func (d *device) each(count int, do func(step *compute.Step, item int)) kernel {
	tasks := min(count, tasksPerThread*d.pool.threads)
	return d.tasks(tasks, func(step *compute.Step, task, _ int) {
		first, end := share(count, task, tasks)
		for item := first; item < end; item++ {
			do(step, item)
		}
	})
}

// tasks returns a kernel that hands tasks 0 to count-1 to the threads, one at a time.
// No two calls with one worker number, which is below d.pool.threads, run at once.
func (d *device) tasks(count int, do func(step *compute.Step, task, worker int)) kernel {
	return func(step *compute.Step) { d.pool.run(step, count, do) }
}

// sequence returns a kernel that runs kernels in turn.
func sequence(kernels ...kernel) kernel {
	return func(step *compute.Step) {
		for _, k := range kernels {
			k(step)
		}
	}
}

// share divides items 0 to count-1 evenly, and returns one of the parts.
func share(count, part, parts int) (first, end int) {
	return int(int64(count) * int64(part) / int64(parts)), int(int64(count) * int64(part+1) / int64(parts))
}
