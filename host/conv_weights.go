package host

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

// filterBank shows weights as one matrix for each group and cell, whose columns are the channels
// that a pass writes and whose depth is the channels that it reads. A depthwise convolution has
// one group of depth 1, in which each column reads its own channel.
type filterBank struct {
	tensor                                             compute.Tensor
	weights                                            []float32
	groups, columns, depth                             int
	groupStride, columnStride, cellStride, depthStride int
	depthwise                                          bool
}

func forwardBank(t compute.Tensor, groups int) filterBank {
	b := filterBank{
		tensor: t, weights: elements[float32](t), groups: groups, columns: t.N / groups, depth: t.C,
		groupStride: t.Len() / groups, columnStride: t.H * t.W * t.C, cellStride: t.C, depthStride: 1,
	}
	if groups > 1 && b.columns == 1 && b.depth == 1 {
		b.groups, b.columns, b.depthwise = 1, groups, true
	}
	return b
}

func backwardBank(t compute.Tensor, groups int) filterBank {
	b := forwardBank(t, groups)
	if !b.depthwise {
		b.columns, b.depth, b.columnStride, b.depthStride = b.depth, b.columns, b.depthStride, b.columnStride
	}
	return b
}

// panel is as many columns of a group as one tile of sums holds.
type panel struct {
	*simd.Tile
	first, columns int // channels written
	input          int // first channel read
	weights        int // place of the first column in the bank
	before         int // the sum of Tile.Columns over the panels before this one
}

// groupColumns is the width of the panels that one task does together, where they are narrower.
const groupColumns = 64

// panels cuts columns into panels of nearly equal width. It also returns the sum of their tiles' widths.
func (b *filterBank) panels(set *simd.Set) (panels []panel, width int) {
	return b.panelsOf(set, set.Widest().Columns)
}

// panelsFor is panels, but narrower where so few blocks of pixels would leave threads idle.
func (b *filterBank) panelsFor(set *simd.Set, blocks, threads int) (panels []panel, width int) {
	const narrowest = 32 // that still keeps a core's multipliers busy
	if panels, width = b.panels(set); threads > 2 && blocks*len(panels) < 2*threads {
		return b.panelsOf(set, min(set.Widest().Columns, narrowest))
	}
	return panels, width
}

func (b *filterBank) panelsOf(set *simd.Set, columns int) (panels []panel, width int) {
	vectors, count := ceilDiv(b.columns, set.Lanes), ceilDiv(b.columns, columns)
	for group := range b.groups {
		for i := range count {
			first, end := share(vectors, i, count)
			first, end = first*set.Lanes, min(end*set.Lanes, b.columns)
			p := panel{
				Tile: set.TileFor(end - first), first: group*b.columns + first, columns: end - first,
				input: group * b.depth, weights: group*b.groupStride + first*b.columnStride, before: width,
			}
			if b.depthwise {
				p.input = first
			}
			panels, width = append(panels, p), width+p.Columns
		}
	}
	return panels, width
}

// gather copies rows of a panel's matrix for one cell, each to Tile.Columns floats.
func (b *filterBank) gather(w *worker, to []float32, p *panel, cell, first, rows int) {
	from, width := b.weights[p.weights+cell*b.cellStride+first*b.depthStride:], p.Columns
	if b.columnStride == 1 {
		w.apply(w.Copy, rows, p.columns, rowsOf(to, width), rowsOf(from, b.depthStride))
		return
	}
	transpose(to, width, from, b.columnStride, p.columns, rows)
}

// transpose turns rows of count floats into columns.
func transpose(to []float32, toStride int, from []float32, fromStride, rows, count int) {
	i := 0
	for ; i+4 <= rows; i += 4 {
		a, b := from[i*fromStride:][:count], from[(i+1)*fromStride:][:count]
		c, d := from[(i+2)*fromStride:][:count], from[(i+3)*fromStride:][:count]
		for j := range a {
			four := (*[4]float32)(to[j*toStride+i:])
			four[0], four[1], four[2], four[3] = a[j], b[j], c[j], d[j]
		}
	}
	for ; i < rows; i++ {
		for j, value := range from[i*fromStride:][:count] {
			to[j*toStride+i] = value
		}
	}
}

// packRows is how many rows of a panel are packed at a time.
const packRows = 16

// packed is weights in the order that a routine reads them: a part of memory that Compile allocates.
type packed struct {
	memory     *[]float32
	start, end int
}

func (p *packed) data() []float32 { return (*p.memory)[p.start:p.end] }

// keepPacked finds room for packed weights and returns the kernel that keeps them fresh. A program
// that trains must pack them in every run anyway, so there all convolutions share one place.
func (d *device) keepPacked(p *packed, weights compute.Tensor, size int, pack kernel) kernel {
	if d.building.trains {
		*p = packed{&d.shared, 0, size}
		d.needShared(size)
		return pack
	}
	start := d.building.packedNeed
	*p, d.building.packedNeed = packed{&d.building.packed, start, start + size}, start+roundUp(size, lineFloats)
	source := d.building.watch(weights)
	return func(step *compute.Step) {
		if source.changed {
			pack(step)
			source.changed = false
		}
	}
}

// fetchAhead makes a product fetch the floats that the next one will read.
func fetchAhead(product *simd.Product, tile *simd.Tile, next *float32) {
	product.Ahead = next
	product.AheadStep = min(ceilDiv(4*tile.Columns, ceilDiv(product.Rows, tile.Rows)), 2*cacheLine)
}

// fetchPart makes a product fetch one of the parts of some memory, or as much of it as costs no time.
func fetchPart(product *simd.Product, tile *simd.Tile, stream int, memory []float32, part, parts int) {
	const mostLines = 32
	first, end := share(len(memory), part, parts)
	if first == end {
		product.Later[stream].Lines = 0
		return
	}
	lines := ceilDiv(end-first, lineFloats*ceilDiv(product.Rows, tile.Rows))
	product.Later[stream] = simd.Fetch{Data: &memory[first], Lines: min(lines, mostLines)}
}
