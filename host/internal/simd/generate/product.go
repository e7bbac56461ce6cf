package main

import "slices"

type productKind string

const (
	multiply      productKind = "Multiply"
	depthwise     productKind = "Depthwise"
	multiplyPairs productKind = "MultiplyPairs"
	multiplyQuads productKind = "MultiplyQuads"
)

const cacheLine = 64

// unrolled steps share their counting, whose loads would compete with those of the factors.
const unrolled = 4

// productRoutine keeps its loop state in the argument, because the rows take most scalar registers.
type productRoutine struct {
	*routine
	tile
	kind  productKind
	bytes int       // of a vector
	ones  *register // for multiplyQuads

	rowsLeft, rowOffsets, depthEnd, c, residual, ahead, tail, bStep, cStep, residualStep address
	// unrolledEnd is where the unrolled steps end in the depth's table, and fetches is 0 unless a tile starts with some.
	unrolledEnd, fetches, aheadStep address

	later [2]address
}

// product describes a routine that takes a simd.Product.
func product(r *routine, t tile, kind productKind) {
	p := &productRoutine{routine: r, tile: t, kind: kind, bytes: 4 * t.target.lanes()}
	for i, slot := range []*address{
		&p.rowsLeft, &p.rowOffsets, &p.depthEnd, &p.c, &p.residual, &p.ahead, &p.tail, &p.bStep, &p.cStep, &p.residualStep,
		&p.later[0], &p.later[1], &p.unrolledEnd, &p.fetches, &p.aheadStep,
	} {
		*slot = r.field("Product_state").plus(8 * i)
	}
	p.start()
	next, done := r.newLabel("rows"), r.newLabel("done")
	heights, labels := []int{t.rows, 4, 3, 2, 1}, map[int]string{}
	for _, rows := range heights {
		labels[rows] = r.newLabel("tile")
	}
	r.label(next)
	left := r.read(p.rowsLeft, word)
	r.branch(greater, left, t.rows+2, labels[t.rows])
	r.branch(equal, left, 0, done)
	// Two middling tiles are faster than a full one and a sliver.
	r.branch(equal, left, t.rows, labels[t.rows])
	r.branch(greater, left, t.rows, labels[4])
	r.branch(equal, left, 5, labels[3])
	for _, rows := range heights[1:] {
		r.branch(greater, left, rows-1, labels[rows])
	}
	for _, rows := range heights {
		r.label(labels[rows])
		if left := p.oneTile(rows); rows == t.rows {
			r.branch(greater, left, t.rows+2, labels[rows])
		}
		r.jump(next)
	}
	r.label(done)
}

func (p *productRoutine) start() {
	p.write(p.rowsLeft, p.argument("Product_Rows"))
	p.write(p.rowOffsets, p.argument("Product_RowOffsets"))
	p.write(p.c, p.argument("Product_C"))
	p.write(p.residual, p.argument("Product_Epilogue+Epilogue_Residual"))
	p.write(p.ahead, p.argument("Product_Ahead"))
	for stream, later := range p.later {
		p.write(later, p.read(p.field("Product_Later").plus(16*stream), word))
	}
	p.write(p.depthEnd, p.locate(p.scalar(), address{base: p.argument("Product_DepthOffsets"), index: p.argument("Product_Depth")}))
	p.setTail(p.field("Product_Columns"), p.tail)
	p.write(p.bStep, p.inBytes("Product_BStride"))
	p.write(p.cStep, p.inBytes("Product_CStride"))
	p.write(p.residualStep, p.inBytes("Product_ResidualStride"))

	steps := p.argument("Product_Depth")
	p.mask(steps, -unrolled)
	p.unless(equal, p.argument("Product_BStride"), p.vectors*p.bytes/4, func() { p.set(steps, 0) })
	p.write(p.unrolledEnd, p.locate(steps, address{base: p.argument("Product_DepthOffsets"), index: steps}))
	step := p.argument("Product_AheadStep")
	p.advance(step, p.field("Product_AheadStep"))
	p.write(p.aheadStep, step)

	fetches := p.read(p.field("Product_Accumulate"), flag)
	p.write(p.fetches, p.read(p.field("Product_Beside"), flag))
	for _, other := range []address{p.fetches, p.residual, p.field("Product_Later").plus(8), p.field("Product_Later").plus(24)} {
		p.advance(fetches, other)
	}
	p.write(p.fetches, fetches)
}

// fetchLater asks for a few lines of a stream, which arrive while a tile is summed.
func (p *productRoutine) fetchLater(stream int) {
	lines := p.read(p.field("Product_Later").plus(16*stream+8), word)
	p.unless(equal, lines, 0, func() {
		line, next := p.read(p.later[stream], word), p.newLabel("line")
		p.label(next)
		p.prefetch(address{base: line}, 2)
		p.increase(line, cacheLine)
		p.increase(lines, -1)
		p.branch(greater, lines, 0, next)
		p.write(p.later[stream], line)
	})
}

// oneTile returns the rows that are left.
func (p *productRoutine) oneTile(rows int) *register {
	sums := make([][]*register, rows)
	for m := range sums {
		for range p.vectors {
			sums[m] = append(sums[m], p.zero())
		}
	}
	p.unless(equal, p.read(p.fetches, word), 0, func() { p.fetchFor(sums) })
	p.sum(sums)
	if p.kind == multiplyQuads {
		for _, sum := range slices.Concat(sums...) {
			p.applyInto(sum, toFloat, sum, nil)
		}
	}
	p.finish(sums)
	left := p.read(p.rowsLeft, word)
	p.increase(left, -rows)
	p.write(p.rowsLeft, left)
	return left
}

func (p *productRoutine) fetchFor(sums [][]*register) {
	for stream := range p.later {
		p.fetchLater(stream)
	}
	fetch := func(from, step address, distance, level int) {
		p.walk(sums, from, step, func(a address, _ *register, v int) {
			if v*p.bytes%cacheLine == 0 {
				p.prefetch(a.plus(distance), level)
			}
		})
	}
	fetchResidual := func(distance, level int) {
		p.unless(equal, p.read(p.residual, word), 0, func() { fetch(p.residual, p.residualStep, distance, level) })
	}
	p.unless(equal, p.read(p.field("Product_Accumulate"), flag), 0, func() { fetch(p.c, p.cStep, 0, 1) })
	fetchResidual(0, 1)
	if width := p.vectors * p.bytes; width >= cacheLine && len(sums) >= 4 {
		p.unless(equal, p.read(p.field("Product_Beside"), flag), 0, func() {
			fetch(p.c, p.cStep, width, 2)
			fetchResidual(width, 2)
		})
	}
}

func (p *productRoutine) sum(sums [][]*register) {
	a, table := p.argument("Product_A"), p.read(p.rowOffsets, word)
	starts := make([]*register, len(sums))
	for m := range starts {
		starts[m] = p.read(address{base: table, offset: 4 * m}, offset)
		p.locate(starts[m], address{base: a, index: starts[m]})
	}
	p.increase(table, 4*len(sums))
	p.write(p.rowOffsets, table)

	depth, b, ahead := p.argument("Product_DepthOffsets"), p.argument("Product_B"), p.read(p.ahead, word)
	if x, ok := p.tile.target.(*x86); ok && p.kind == multiplyQuads && !x.vnni {
		p.ones = p.integer(quadOnes)
	}
	width := p.vectors * p.bytes
	fetchAhead := func(step address) {
		if p.kind == depthwise || width < cacheLine {
			return
		}
		p.prefetch(address{base: ahead}, 2)
		if width > 2*cacheLine {
			p.prefetch(address{base: ahead, offset: cacheLine}, 2)
		}
		p.advance(ahead, step)
	}
	term := func(i int) {
		k := p.read(address{base: depth, offset: 4 * i}, offset)
		factors := make([]*register, p.vectors)
		for v := range factors {
			factors[v] = p.load(address{base: b, offset: i*width + v*p.bytes})
		}
		for m, row := range sums {
			p.step(row, factors, address{base: starts[m], index: k})
		}
	}
	next, done := p.newLabel("depth"), p.newLabel("summed")
	if len(sums) >= 4 && (p.kind == multiply || p.kind == multiplyQuads) {
		several := p.newLabel("unrolled")
		p.branchOnMemory(equal, depth, p.unrolledEnd, next)
		p.label(several)
		for i := range unrolled {
			if term(i); width > cacheLine {
				fetchAhead(p.field("Product_AheadStep"))
			} else if i%2 == 0 {
				fetchAhead(p.aheadStep)
			}
		}
		p.increase(b, unrolled*width)
		p.increase(depth, unrolled*4)
		p.branchOnMemory(unequal, depth, p.unrolledEnd, several)
		p.branchOnMemory(equal, depth, p.depthEnd, done)
	}
	p.label(next)
	term(0)
	fetchAhead(p.field("Product_AheadStep"))
	p.advance(b, p.bStep)
	p.increase(depth, 4)
	p.branchOnMemory(unequal, depth, p.depthEnd, next)
	p.label(done)
	p.write(p.ahead, ahead)
}

// step adds one term to a row's sums.
func (p *productRoutine) step(sums, factors []*register, a address) {
	if p.kind == depthwise {
		for v, sum := range sums {
			p.multiplyAddInto(sum, p.load(a.plus(v*p.bytes)), factors[v], sum)
		}
		return
	}
	if p.kind == multiplyQuads {
		spare, product, ones := p.vector(), (*register)(nil), p.ones
		if ones != nil {
			product = p.vector()
		}
		p.record(func() { p.tile.target.(quadTarget).multiplyAddQuads(sums, factors, a, spare, product, ones) },
			slices.Concat(sums, factors, []*register{a.base, a.index, spare, product, ones})...)
		return
	}
	emit, spare := p.tile.target.multiplyAddScalar, p.vector()
	if p.kind == multiplyPairs {
		emit = p.tile.target.(pairTarget).multiplyAddPairs
	}
	p.record(func() { emit(sums, factors, a, spare) }, slices.Concat(sums, factors, []*register{a.base, a.index, spare})...)
}

// walk visits the tile's place in a matrix, and returns the address of the row after it.
func (p *productRoutine) walk(sums [][]*register, from, step address, visit func(a address, sum *register, v int)) *register {
	row, bytes := p.read(from, word), p.read(step, word)
	for m := range sums {
		for v, sum := range sums[m] {
			visit(address{base: row, offset: v * p.bytes}, sum, v)
		}
		p.advanceBy(row, bytes)
	}
	return row
}

func (p *productRoutine) finish(sums [][]*register) {
	addMemory := func(a address, sum *register, _ int) { p.applyInto(sum, add, sum, p.load(a)) }
	p.unless(equal, p.read(p.field("Product_Accumulate"), flag), 0, func() { p.walk(sums, p.c, p.cStep, addMemory) })
	scales := p.argument("Product_Epilogue+Epilogue_Scale")
	p.unless(equal, scales, 0, func() {
		biases := p.argument("Product_Epilogue+Epilogue_Bias")
		for v := range p.vectors {
			scale, bias := p.load(address{base: scales, offset: v * p.bytes}), p.load(address{base: biases, offset: v * p.bytes})
			for _, row := range sums {
				p.multiplyAddInto(row[v], row[v], scale, bias)
			}
		}
		p.bendAll(slices.Concat(sums...), p.field("Product_Epilogue+Epilogue_Slope"))
		p.clampAll(slices.Concat(sums...), p.field("Product_Epilogue+Epilogue_Ceiling"))
		p.unless(equal, p.read(p.residual, word), 0, func() {
			p.write(p.residual, p.walk(sums, p.residual, p.residualStep, addMemory))
			p.bendAll(slices.Concat(sums...), p.field("Product_Epilogue+Epilogue_AfterSlope"))
		})
	})
	p.storeAll(sums)
}

func (p *productRoutine) storeAll(sums [][]*register) {
	stored := p.newLabel("stored")
	storeWith := func(last func(to address, from *register)) {
		p.write(p.c, p.walk(sums, p.c, p.cStep, func(a address, sum *register, v int) {
			if v < p.vectors-1 {
				p.store(a, sum, false)
			} else {
				p.record(func() { last(a, sum) }, sum, a.base)
			}
		}))
	}
	whereTailIs := func(lanes int, last func(to address, from *register)) {
		p.unless(unequal, p.read(p.tail, word), lanes, func() {
			storeWith(last)
			p.jump(stored)
		})
	}
	whereTailIs(0, p.tile.target.store)
	if x, ok := p.tile.target.(*x86); ok && !x.avx512 {
		// AMD's processors take ten times as long over AVX2's masked store.
		whereTailIs(x.lanes()/2, x.storeHalf)
	}
	storeWith(p.tile.target.storeTail)
	p.label(stored)
}
