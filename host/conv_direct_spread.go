package host

import "github.com/darknet/darknet/compute"

// spreadDirect is for a layer whose blocks would be too few tasks to even out the threads. The whole
// input is one block, which they copy together if it must be copied. A task is one panel of a few
// pixels, and a thread keeps to one panel. Every sum is that of directConv.
type spreadDirect struct {
	*directConv
	band       *[]float32
	pixels     int // of a task
	panelTasks int // tasks for each panel
}

// maySpread is false where two threads gain nothing by it, and where a program that trains keeps its
// packed weights in the shared memory.
func (d *device) maySpread() bool { return d.pool.threads > 2 && !d.building.trains }

func (d *device) spreads(v *directConv) bool {
	oneBlock := v.stepY*v.stepX == 1 && v.in.Pixels()*v.in.stride <= mostBandFloats
	return d.maySpread() && oneBlock && v.evenPixels(d.pool.threads) < fewestBlockPixels
}

// spreadPixels returns the pixels of a task, which fill whole tiles.
func (v *directConv) spreadPixels(threads int) int {
	rows := v.panels[0].Rows
	return max(v.evenPixels(threads)/rows, 1) * rows
}

func (d *device) spreadDirect(direct *directConv) kernel {
	b := direct.blocks
	v := &spreadDirect{directConv: direct, band: &d.shared, pixels: direct.spread, panelTasks: ceilDiv(len(b.pixelOffsets), direct.spread)}
	d.relay(&v.handover, v.panelTasks*len(v.panels), v.opening)
	multiply := d.parallel(v.tasks, v.multiply)
	if !b.copied {
		return multiply
	}
	d.needShared(b.bandSize())
	line := b.band.W * b.band.stride
	return sequence(d.ranges(b.band.N*b.band.H, b.in.W*b.in.C, func(w *worker, _ *compute.Step, first, end int) {
		if b.flat {
			b.convert(w, rowsOf(d.shared[first*line:], line), b.in.from(first), end-first)
			return
		}
		for i := first; i < end; i++ {
			image := b.in.strip(i / b.band.H)
			b.fillLine(w, d.shared[i*line:][:line], &image, b.top+i%b.band.H)
		}
	}), multiply)
}

func (v *spreadDirect) opening(task int) []float32 { return v.weightsOf(&v.panels[task/v.panelTasks]) }

func (v *spreadDirect) multiply(w *worker, _ *compute.Step, task int) {
	b, input := v.blocks, *v.band
	if !b.copied {
		input = b.input(w, 0)
	}
	p, first := &v.panels[task/v.panelTasks], task%v.panelTasks*v.pixels
	offsets, at := b.pixelOffsets[first:min(first+v.pixels, len(b.pixelOffsets))], v.site(first)
	w.product.Later[0].Lines = 0
	v.run(w, p, input, offsets, at, v.toFetch(task))
	v.finish(w, at, len(offsets), p.first, p.columns)
}

// toFetch shares the weights that a thread reads after this panel among its tasks in this one.
func (v *spreadDirect) toFetch(task int) []float32 {
	_, first, end := v.pool.runOf(task, v.tasks)
	start := task - task%v.panelTasks
	first, end = max(first, start), min(end, start+v.panelTasks)
	next, _ := v.after(end - 1)
	from, to := share(min(len(next), blockFloats), task-first, end-first)
	return next[from:to]
}
