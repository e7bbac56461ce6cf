package host

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

// These sizes, in floats, keep a block's input or output and a slice of a panel in a second cache of 512 KB.
const (
	blockFloats   = 64 << 10
	sliceFloats   = 32 << 10
	stretchFloats = 16 << 10 // of a block in a stretch, which shares that cache with the rings
)

const (
	// A block has enough pixels to be worth reading the weights for, and few enough to write within the cache.
	fewestBlockPixels, mostBlockPixels = 64, 1024
	// taskProducts is the least number of multiplications that is worth handing to another thread.
	taskProducts = 100_000
	// fewestPairedDepth is the least depth at which bfloat16 repays the rounding of the input.
	fewestPairedDepth = 32
)

// directConv multiplies the input, as it lies, by packed weights. A task is one panel of one block.
type directConv struct {
	*convolution
	handover
	blocks      *blocks
	panels      []panel
	weights     packed // for each panel, a row of Tile.Columns for each term
	terms       int
	slice       int // terms in one product
	panelsWidth int
	spread      int    // the pixels of a task of spreadDirect, or 0
	slabs       *slabs // if a matrix unit multiplies
}

func (d *device) direct(c *convolution) method {
	if slider := d.sliderFor(c); slider != nil {
		return d.sliding(c, slider)
	}
	if c.stepY == 1 && c.stepX == 1 {
		c.flatten()
	}
	name, depth := "direct", c.bank.depth
	pairs := d.bf16 && depth >= fewestPairedDepth && depth%2 == 0
	switch {
	case pairs:
		name, depth = "direct bf16", depth/2
	case c.bank.depthwise:
		name = "depthwise"
	}
	v := d.newDirect(c, depth, pairs)
	pack := d.ranges(len(v.panels)*len(c.taps), depth*v.panels[0].Columns, v.pack)
	return d.multiplying(name, v, d.keepPacked(&v.weights, c.bank.tensor, v.terms*v.panelsWidth, pack))
}

// newDirect takes the number of terms for each tap.
func (d *device) newDirect(c *convolution, depth int, pairs bool) *directConv {
	v, pixels, widest := &directConv{convolution: c, terms: len(c.taps) * depth}, c.in.N*c.height*c.width, d.set.Widest().Columns
	v.slice = evenSize(v.terms, sliceFloats/widest)
	v.panels, v.panelsWidth = c.bank.panels(d.set)
	inSlabs := (pairs || c.levels != nil) && c.stepY*c.stepX == 1 && d.suitsSlabs(depth, len(c.taps)) && pixels >= simd.SlabRows/2
	switch threads := d.pool.threads; {
	case c.inStretch:
		if c.sieve != nil {
			v.panels, v.panelsWidth = c.bank.panelsOf(d.set, min(sieveColumns, widest))
		}
		pixels = min(max(stretchFloats/max(c.in.C*c.strideY*c.strideX, c.out.C), fewestBlockPixels), c.height*c.width)
	case !inSlabs && d.spreads(v):
		v.panels, v.panelsWidth = c.bank.panelsFor(d.set, ceilDiv(pixels, fewestBlockPixels/2), threads)
		v.spread = v.spreadPixels(threads)
	default:
		v.panels, v.panelsWidth = c.bank.panelsFor(d.set, ceilDiv(pixels, fewestBlockPixels), threads)
		pixels = v.blockPixels(threads)
	}
	if v.blocks = c.cut(pixels, depth, pairs); v.spread == 0 {
		d.needScratch(v.blocks.bandSize())
	}
	d.needScratch(2 * packRows * widest)
	if inSlabs {
		v.slabs = d.newSlabs(v.blocks)
	}
	return v
}

func (d *device) multiplying(name string, v *directConv, prepare kernel) method {
	switch {
	case v.sieve != nil && v.slabs == nil:
		return method{name: name + ", sifted", prepare: prepare, rows: v.rows}
	case v.inStretch:
		return method{name: name, prepare: prepare, rows: v.rows}
	case v.spread > 0:
		return method{name: name + " spread", prepare: prepare, whole: d.spreadDirect(v)}
	}
	d.relay(&v.handover, v.blocks.count*len(v.panels), v.opening)
	return method{name: name, prepare: prepare, whole: d.parallel(v.tasks, v.multiply)}
}

func (v *directConv) wantedTasks(threads int) int {
	products := int64(v.in.N*v.height*v.width) * int64(v.terms*v.panelsWidth)
	return int(min(products/taskProducts+1, int64(tasksPerThread*threads)))
}

// evenPixels is how many pixels give the wanted tasks.
func (v *directConv) evenPixels(threads int) int {
	return ceilDiv(v.in.N*v.height*v.width, ceilDiv(v.wantedTasks(threads), len(v.panels)))
}

// blockPixels returns the size of a block.
func (v *directConv) blockPixels(threads int) int {
	pixels, tasks := v.in.N*v.height*v.width, v.wantedTasks(threads)
	size := min(blockFloats/max(v.in.C*v.strideY*v.strideX, v.out.C), mostBlockPixels, v.evenPixels(threads))
	if weightsFit := v.terms*v.panelsWidth <= sliceFloats; weightsFit {
		// Each thread keeps to its own pixels, which the op before left in its cache.
		size = min(size, ceilDiv(pixels, min(tasks, 2*threads)))
	}
	return blockSize(pixels, max(size, fewestBlockPixels), threads)
}

// pack does some taps of some panels.
func (v *directConv) pack(w *worker, _ *compute.Step, first, end int) {
	depth := v.terms / len(v.taps)
	for i := first; i < end; i++ {
		p, t := &v.panels[i/len(v.taps)], i%len(v.taps)
		for k := 0; k < depth; k += packRows {
			to, rows := v.weights.data()[p.before*v.terms+(t*depth+k)*p.Columns:], min(packRows, depth-k)
			if !v.blocks.pairs {
				v.bank.gather(w, to, p, v.taps[t].cell, k, rows)
				continue
			}
			v.bank.gather(w, w.scratch, p, v.taps[t].cell, 2*k, 2*rows)
			for r := range rows {
				low, high := w.scratch[2*r*p.Columns:], w.scratch[(2*r+1)*p.Columns:]
				for n := range p.columns {
					to[r*p.Columns+n] = simd.Pair(low[n], high[n])
				}
			}
		}
	}
}

func (v *directConv) weightsOf(p *panel) []float32 {
	return v.weights.data()[p.before*v.terms:][:v.terms*p.Columns]
}

func (v *directConv) opening(task int) []float32 { return v.weightsOf(&v.panels[task%len(v.panels)]) }

func (v *directConv) multiply(w *worker, _ *compute.Step, task int) {
	index, p := task/len(v.panels), &v.panels[task%len(v.panels)]
	input, k := v.blocks.input(w, index), v.blocks.block(index)
	w.product.Later[0].Lines = 0
	if v.stepY == 1 && v.stepX == 1 {
		first, count := v.blocks.pixels(k)
		at := v.site(first)
		if v.slabs != nil {
			v.runSlabs(w, p, input, count, at)
			return
		}
		next, end := v.after(task)
		if w.product.Rows = count; (index+1)*len(v.panels) < end {
			fetchPart(&w.product, p.Tile, 0, v.blocks.memory(index+1), task%len(v.panels), len(v.panels)*ceilDiv(v.terms, v.slice))
		}
		v.run(w, p, input, v.blocks.pixelOffsets[:count], at, next)
		v.finish(w, at, count, p.first, p.columns)
		return
	}
	for i := range k.images * k.rows {
		n, y := k.image+i/k.rows, v.firstY+(k.row+i%k.rows)*v.stepY
		v.run(w, p, input, v.blocks.pixelOffsets[i*v.width:][:v.width], v.site((n*v.out.H+y)*v.out.W+v.firstX), nil)
	}
}

func (v *directConv) rows(w *worker, at *strips, first, end int) {
	b := v.blocks
	w.product.Later[0].Lines = 0
	for first < end {
		rows := min(b.rows, at.out.unbroken(first, end), at.residual.unbroken(first, end))
		input := w.scratch
		if b.copied {
			b.fill(w, input, &at.in, first, rows)
		} else {
			input, rows = at.in.row(first), at.in.unbroken(first, first+rows)
		}
		here, pixels := site{at.out.row(first), at.residual.row(first)}, rows*v.width
		switch first += rows; {
		case v.slabs != nil:
			for i := range v.panels {
				v.runSlabs(w, &v.panels[i], input, pixels, here)
			}
		case v.sieve != nil:
			v.sift(w, input, pixels, here)
		default:
			for i := range v.panels {
				v.run(w, &v.panels[i], input, b.pixelOffsets[:pixels], here, nil)
			}
			v.finish(w, here, pixels, 0, v.out.C)
		}
	}
}

// run computes a panel of evenly spaced output pixels, but for the separate part of their epilogue.
func (v *directConv) run(w *worker, p *panel, input []float32, offsets []int32, at site, next []float32) {
	routine, channel := p.Multiply, p.input
	switch {
	case v.levels != nil:
		routine, channel = p.MultiplyQuads, channel/quad
	case v.blocks.pairs:
		routine, channel = p.MultiplyPairs, channel/2
	case v.bank.depthwise:
		routine = p.Depthwise
	}
	weights, product := v.weights.data(), &w.product
	product.A, product.RowOffsets, product.Rows = &input[channel], &offsets[0], len(offsets)
	product.C, product.CStride = &at.out[p.first], v.stepX*v.out.stride
	product.Columns, product.BStride, product.ResidualStride = p.columns, p.Columns, v.epilogue.residual.stride
	product.Epilogue, product.Later[1].Lines = simd.Epilogue{}, 0
	for k := 0; k < v.terms; k += v.slice {
		start := p.before*v.terms + k*p.Columns
		product.B, product.DepthOffsets, product.Depth = &weights[start], &v.blocks.termOffsets[k], min(v.slice, v.terms-k)
		product.Accumulate = v.accumulate || k > 0
		product.Beside = !v.inStretch && v.spread == 0 && k+v.slice >= v.terms && p.first+p.columns < v.out.C
		if k+v.slice >= v.terms {
			v.epilogue.fuse(&product.Epilogue, at, p.first)
		}
		switch {
		case v.spread > 0 && len(next) > 0:
			ahead, _ := share(len(next), k, v.terms)
			product.Ahead = &next[ahead]
			product.AheadStep = min(ceilDiv(4*len(next), v.terms*ceilDiv(len(offsets), p.Rows)), 2*cacheLine)
		case v.spread > 0:
			product.Ahead, product.AheadStep = product.B, 0
		case k+v.slice >= v.terms && len(next) > 0:
			fetchAhead(product, p.Tile, &next[0])
		default:
			fetchAhead(product, p.Tile, &weights[(start+product.Depth*p.Columns)%len(weights)])
		}
		routine(product)
	}
}
