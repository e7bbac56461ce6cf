package main

import (
	"fmt"
	"log"
	"math"
	"slices"
)

// routine records instructions on virtual registers, then numbers the registers and emits them.
type routine struct {
	target       target
	arguments    *register // points to the routine's one argument, a struct
	prologue     []func()
	instructions []func()
	registers    []*register
	labels       map[string]int
	labelCount   int
	invariants   map[any]*register
	// While bodies are being interleaved: the instructions of the present one, and the first one's invariants.
	strand *[]instruction
	shared []*register
	reused int
}

type instruction struct {
	emit      func()
	mentioned []*register
}

func newRoutine(t target) *routine {
	r := &routine{target: t, labels: map[string]int{}, invariants: map[any]*register{}}
	r.arguments = r.scalar()
	r.arguments.first, r.arguments.last = 0, math.MaxInt
	return r
}

func (r *routine) newRegister(isVector bool) *register {
	r.registers = append(r.registers, &register{isVector: isVector, first: math.MaxInt})
	return r.registers[len(r.registers)-1]
}

func (r *routine) scalar() *register { return r.newRegister(false) }
func (r *routine) vector() *register { return r.newRegister(true) }

// record appends an instruction that mentions some registers.
func (r *routine) record(emit func(), mentioned ...*register) {
	if r.strand != nil {
		*r.strand = append(*r.strand, instruction{emit, mentioned})
		return
	}
	for _, m := range mentioned {
		if m != nil {
			m.first, m.last = min(m.first, len(r.instructions)), max(m.last, len(r.instructions))
		}
	}
	r.instructions = append(r.instructions, emit)
}

// interleave records some copies of a body without branches, an instruction of each in turn.
func (r *routine) interleave(copies int, body func(i int)) {
	strands := make([][]instruction, copies)
	for i := range strands {
		r.strand, r.reused = &strands[i], 0
		body(i)
	}
	r.strand, r.shared = nil, nil
	for step := range strands[0] {
		for _, strand := range strands {
			r.record(strand[step].emit, strand[step].mentioned...)
		}
	}
}

// emit allocates registers by a linear scan. Nothing is spilled: a routine that does not fit is a bug.
func (r *routine) emit(name string) {
	scalars, vectors := r.target.registers()
	busyUntil := map[bool][]int{false: slices.Repeat([]int{-1}, scalars), true: slices.Repeat([]int{-1}, vectors)}
	slices.SortStableFunc(r.registers, func(a, b *register) int { return a.first - b.first })
	for _, v := range r.registers {
		file := busyUntil[v.isVector]
		v.number = slices.IndexFunc(file, func(last int) bool { return last < v.first })
		if v.number < 0 {
			log.Fatalf("%s needs more than %d registers", name, len(file))
		}
		file[v.number] = v.last
	}
	r.target.begin(name, r.arguments)
	for _, emit := range slices.Concat(r.prologue, r.instructions) {
		emit()
	}
	r.target.end()
}

func (r *routine) field(name string) address { return address{base: r.arguments, field: name} }

func (r *routine) newLabel(purpose string) string {
	r.labelCount++
	return fmt.Sprint(purpose, r.labelCount)
}

func (r *routine) label(name string) {
	r.labels[name] = len(r.instructions)
	r.record(func() { r.target.label(name) })
}

// jumpsTo keeps what is live on entry to a loop alive until the jump back.
func (r *routine) jumpsTo(label string) {
	if start, backward := r.labels[label]; backward {
		for _, v := range r.registers {
			if v.first < start && v.last >= start {
				v.last = max(v.last, len(r.instructions))
			}
		}
	}
}

func (r *routine) branch(c condition, a *register, constant int, label string) {
	r.jumpsTo(label)
	r.record(func() { r.target.branch(c, a, constant, label) }, a)
}

func (r *routine) branchOnMemory(c condition, a *register, b address, label string) {
	r.jumpsTo(label)
	r.record(func() { r.target.branchOnMemory(c, a, b, label) }, a, b.base)
}

func (r *routine) jump(label string) { r.branch(always, nil, 0, label) }

// unless runs body unless a register compares so with a constant.
func (r *routine) unless(c condition, a *register, constant int, body func()) {
	skip := r.newLabel("skip")
	r.branch(c, a, constant, skip)
	body()
	r.label(skip)
}

func (r *routine) set(to *register, constant int) {
	r.record(func() { r.target.set(to, constant) }, to)
}

func (r *routine) mask(to *register, constant int) {
	r.record(func() { r.target.mask(to, constant) }, to)
}

func (r *routine) read(from address, w width) *register {
	to := r.scalar()
	r.record(func() { r.target.read(to, from, w) }, to, from.base, from.index)
	return to
}

func (r *routine) argument(name string) *register { return r.read(r.field(name), word) }

func (r *routine) write(to address, from *register) {
	r.record(func() { r.target.write(to, from) }, from, to.base)
}

func (r *routine) locate(to *register, a address) *register {
	r.record(func() { r.target.locate(to, a) }, to, a.base, a.index)
	return to
}

func (r *routine) increase(to *register, by int) { r.locate(to, address{base: to, offset: by}) }

func (r *routine) advance(to *register, by address) {
	r.record(func() { r.target.advance(to, by) }, to, by.base)
}

func (r *routine) advanceBy(to, bytes *register) {
	r.record(func() { r.target.advanceBy(to, bytes) }, to, bytes)
}

func (r *routine) prefetch(a address, level int) {
	r.record(func() { r.target.prefetch(a, level) }, a.base, a.index)
}

// inBytes returns a stride of the argument in bytes. Adding that takes less time than scaling an index.
func (r *routine) inBytes(stride string) *register {
	bytes, floats := r.scalar(), r.argument(stride)
	r.set(bytes, 0)
	return r.locate(bytes, address{base: bytes, index: floats})
}

// setTail prepares storeTail for the lanes that remain of a count, and stores their number.
func (r *routine) setTail(count, tail address) {
	remainder := r.read(count, word)
	r.mask(remainder, r.target.lanes()-1)
	r.write(tail, remainder)
	r.record(func() { r.target.setTail(remainder) }, remainder)
}

func (r *routine) loadInto(to *register, from address) *register {
	r.record(func() { r.target.load(to, from) }, to, from.base, from.index)
	return to
}

func (r *routine) load(from address) *register { return r.loadInto(r.vector(), from) }

func (r *routine) store(to address, from *register, tail bool) {
	emit := r.target.store
	if tail {
		emit = r.target.storeTail
	}
	r.record(func() { emit(to, from) }, from, to.base, to.index)
}

func (r *routine) broadcast(from address) *register {
	to := r.vector()
	r.record(func() { r.target.broadcast(to, from) }, to, from.base)
	return to
}

func (r *routine) zero() *register {
	to := r.vector()
	r.record(func() { r.target.constant(to, 0) }, to)
	return to
}

// invariant returns a vector that never changes. It stays in a register where there are many.
func (r *routine) invariant(key any, fill func(to *register)) *register {
	if known := r.invariants[key]; known != nil {
		return known
	}
	if r.strand != nil && r.reused < len(r.shared) {
		r.record(func() {})
		r.reused++
		return r.shared[r.reused-1]
	}
	to := r.vector()
	if _, vectors := r.target.registers(); vectors < 24 {
		if r.record(func() { fill(to) }, to); r.strand != nil {
			r.shared, r.reused = append(r.shared, to), r.reused+1
		}
		return to
	}
	to.first, to.last = 0, math.MaxInt
	r.prologue = append(r.prologue, func() { fill(to) })
	r.invariants[key] = to
	return to
}

func (r *routine) integer(bits uint32) *register {
	return r.invariant(bits, func(to *register) { r.target.constant(to, bits) })
}

func (r *routine) number(value float64) *register { return r.integer(math.Float32bits(float32(value))) }

// parameter returns a float of the argument in all lanes.
func (r *routine) parameter(from address) *register {
	return r.invariant(from, func(to *register) { r.target.broadcast(to, from) })
}

func (r *routine) applyInto(to *register, op operation, a, b *register) *register {
	r.record(func() { r.target.apply(op, to, a, b) }, to, a, b)
	return to
}

func (r *routine) apply(op operation, a, b *register) *register {
	return r.applyInto(r.vector(), op, a, b)
}

func (r *routine) add(a, b *register) *register      { return r.apply(add, a, b) }
func (r *routine) subtract(a, b *register) *register { return r.apply(subtract, a, b) }
func (r *routine) times(a, b *register) *register    { return r.apply(times, a, b) }
func (r *routine) divide(a, b *register) *register   { return r.apply(divide, a, b) }
func (r *routine) maximum(a, b *register) *register  { return r.apply(maximum, a, b) }
func (r *routine) minimum(a, b *register) *register  { return r.apply(minimum, a, b) }

func (r *routine) shift(a *register, left int) *register {
	to := r.vector()
	r.record(func() { r.target.shift(to, a, left) }, to, a)
	return to
}

func (r *routine) multiplyAddInto(to, a, b, c *register) *register {
	r.record(func() { r.target.multiplyAdd(to, a, b, c) }, to, a, b, c)
	return to
}

func (r *routine) multiplyAdd(a, b, c *register) *register {
	return r.multiplyAddInto(r.vector(), a, b, c)
}

// choose is x where a > b, else y.
func (r *routine) choose(a, b, x, y *register) *register {
	to := r.vector()
	r.record(func() { r.target.choose(to, a, b, x, y) }, to, a, b, x, y)
	return to
}

// bend multiplies the negative lanes by a slope between 0 and 1, in place.
func (r *routine) bend(x, slope *register) *register {
	return r.applyInto(x, maximum, r.times(x, slope), x)
}

// bendAll bends vectors by a slope of the argument, unless that is 1.
func (r *routine) bendAll(vectors []*register, slope address) {
	r.unless(equal, r.read(slope, offset), int(math.Float32bits(1)), func() {
		factor := r.broadcast(slope)
		for _, x := range vectors {
			r.bend(x, factor)
		}
	})
}

// clampAll keeps vectors between 0 and a ceiling of the argument, in place, unless that is 0.
func (r *routine) clampAll(vectors []*register, ceiling address) {
	r.unless(equal, r.read(ceiling, offset), 0, func() {
		zero := r.zero()
		for _, x := range vectors {
			r.applyInto(x, maximum, zero, x)
		}
		top := r.broadcast(ceiling)
		for _, x := range vectors {
			r.applyInto(x, minimum, top, x)
		}
	})
}

// eachVector runs body for every whole vector of a count of floats, then for the tail.
// The two state words must have been filled by prepareVectors.
func (r *routine) eachVector(state address, body func(index *register, tail bool)) {
	index := r.scalar()
	r.set(index, 0)
	r.eachVectorFrom(index, state, body)
}

func (r *routine) eachVectorFrom(index *register, state address, body func(index *register, tail bool)) {
	next, rest := r.newLabel("vector"), r.newLabel("tail")
	r.branchOnMemory(equal, index, state, rest)
	r.label(next)
	body(index, false)
	r.increase(index, r.target.lanes())
	r.branchOnMemory(less, index, state, next)
	r.label(rest)
	r.unless(equal, r.read(state.plus(8), word), 0, func() { body(index, true) })
}

func (r *routine) prepareVectors(count, state address) {
	whole := r.read(count, word)
	r.mask(whole, -r.target.lanes())
	r.write(state, whole)
	r.setTail(count, state.plus(8))
}
