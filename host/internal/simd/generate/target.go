package main

// register is a virtual register. Its number is known once the routine is complete.
type register struct {
	isVector    bool
	first, last int // instructions between which it is live
	number      int
}

// address is base + index*4 + offset + field, where field is a constant of go_asm.h.
type address struct {
	base, index *register
	offset      int
	field       string
}

func (a address) plus(bytes int) address {
	a.offset += bytes
	return a
}

type operation int

// Operations on vectors. Where an operand of maximum or minimum is NaN, the second must survive.
const (
	add operation = iota
	subtract
	times
	divide
	maximum
	minimum
	addIntegers
	timesIntegers
	exclusiveOr
	squareRoot // of the first operand
	toFloat    // of the first operand
)

// width is the size of an integer in memory.
type width int

const (
	flag   width = 1
	offset width = 4 // signed
	word   width = 8
)

type condition int

const (
	always condition = iota
	equal
	unequal
	less
	greater
)

// target emits instructions for one instruction set. Destinations come first.
type target interface {
	lanes() int
	registers() (scalars, vectors int)
	begin(name string, arguments *register)
	end()
	label(name string)
	branch(c condition, a *register, constant int, label string)
	branchOnMemory(c condition, a *register, b address, label string)

	set(to *register, constant int)
	mask(to *register, constant int)
	read(to *register, from address, w width)
	write(to address, from *register)
	locate(to *register, a address)
	advance(to *register, by address)
	advanceBy(to, bytes *register)
	prefetch(a address, level int)

	// setTail fixes the number of lanes that storeTail writes. It may change count.
	setTail(count *register)
	load(to *register, from address)
	// loadBytes fills each lane with one byte, from base + index on.
	loadBytes(to, base, index *register)
	// storeBytes writes the lowest byte of each lane, from base + index on. Lanes are at most 255 unless levels are signed.
	storeBytes(base, index, from, spare *register)
	store(to address, from *register)
	storeTail(to address, from *register)
	broadcast(to *register, from address)
	constant(to *register, bits uint32)
	apply(op operation, to, a, b *register)
	shift(to, a *register, left int)
	multiplyAdd(to, a, b, c *register)
	// multiplyAddScalar adds factors[i] times the float at an address to sums[i].
	multiplyAddScalar(sums, factors []*register, from address, spare *register)
	// choose sets each lane to x where a > b, else to y.
	choose(to, a, b, x, y *register)
}

// quadTarget is a target that multiplies four levels by four signed bytes in each lane.
type quadTarget interface {
	signedLevels() bool
	// multiplyAddQuads gets product and ones, which holds quadOnes, only where it lacks a dot product.
	multiplyAddQuads(sums, factors []*register, from address, spare, product, ones *register)
}

// quadOnes is two 16-bit ones.
const quadOnes = 0x10001

// pairTarget is a target that multiplies pairs of bfloat16.
type pairTarget interface {
	multiplyAddPairs(sums, factors []*register, from address, spare *register)
	// roundPairs packs the lanes of low, then those of high.
	roundPairs(to, low, high *register)
}
