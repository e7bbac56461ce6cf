package host

// handover lets a thread's last task of a convolution fetch the weights of its first task in the next one.
type handover struct {
	pool    *pool
	tasks   int
	opening func(task int) []float32 // the first weights that a task reads
	next    *handover
}

// relay makes a convolution follow the one that was built before.
func (d *device) relay(h *handover, tasks int, opening func(task int) []float32) {
	*h = handover{pool: d.pool, tasks: tasks, opening: opening}
	if before := d.building.lastHandover; before != nil && !d.building.trains {
		before.next = h
	}
	d.building.lastHandover = h
}

// after returns the weights that a task's owner reads next if it has any, and the end of its run.
func (h *handover) after(task int) (weights []float32, end int) {
	owner, _, end := h.pool.runOf(task, h.tasks)
	switch next := h.next; {
	case task+1 < end:
		return h.opening(task + 1), end
	case next != nil && owner < next.tasks:
		first, _ := share(next.tasks, owner, min(next.tasks, h.pool.threads))
		return next.opening(first), end
	}
	return nil, end
}
