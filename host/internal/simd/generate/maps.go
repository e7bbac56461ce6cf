package main

import "math"

// mapRoutine describes a routine that takes a simd.Map. The twins in simd say what each computes.
type mapRoutine struct {
	name     string
	operands int
	body     func(e element)
}

// element is one vector of a map's operands.
type element struct {
	*routine
	rows  []*register
	index *register
	tail  bool
	ahead int // bytes from the index on
}

// abreast is how many vectors the maps with long chains of arithmetic take at a time. A processor
// does not look far enough ahead to overlap them by itself.
var abreast = map[string][]int{"Sigmoid": {3, 2}, "Swish": {3, 2}, "Gated": {3, 2}, "Mish": {3, 2}, "ExactGELU": {3, 2}}

func (e element) at(operand int) address {
	return address{base: e.rows[operand], index: e.index, offset: e.ahead}
}
func (e element) get(operand int) *register        { return e.load(e.at(operand)) }
func (e element) put(operand int, value *register) { e.store(e.at(operand), value, e.tail) }
func (e element) s(i int) *register                { return e.parameter(e.field("Map_Scalars").plus(4 * i)) }

func (m mapRoutine) describe(r *routine) {
	state, operands := r.field("Map_state"), r.field("Map_Operands")
	rowsLeft := state.plus(16)
	r.prepareVectors(r.field("Map_Count"), state)
	r.write(rowsLeft, r.argument("Map_Rows"))
	rows := make([]*register, m.operands)
	for i := range rows {
		rows[i] = r.read(operands.plus(16*i), word)
	}
	next := r.newLabel("row")
	r.label(next)
	index, lanes := r.scalar(), r.target.lanes()
	r.set(index, 0)
	for _, vectors := range abreast[m.name] {
		again, done := r.newLabel("abreast"), r.newLabel("rest")
		r.label(again)
		r.branchOnMemory(greater, r.locate(r.scalar(), address{base: index, offset: vectors * lanes}), state, done)
		r.interleave(vectors, func(i int) { m.body(element{r, rows, index, false, 4 * lanes * i}) })
		r.increase(index, vectors*lanes)
		r.jump(again)
		r.label(done)
	}
	r.eachVectorFrom(index, state, func(index *register, tail bool) { m.body(element{r, rows, index, tail, 0}) })
	for i, row := range rows {
		r.locate(row, address{base: row, index: r.read(operands.plus(16*i+8), word)})
	}
	left := r.read(rowsLeft, word)
	r.increase(left, -1)
	r.write(rowsLeft, left)
	r.branch(greater, left, 0, next)
}

// roundPairs takes one vector of pairs from two vectors of floats.
func roundPairs(r *routine) {
	mapRoutine{operands: 2, body: func(e element) {
		from := e.locate(e.scalar(), e.at(1))
		low := e.load(address{base: from, index: e.index})
		high := e.load(address{base: from, index: e.index, offset: 4 * e.target.lanes()})
		e.record(func() { e.target.(pairTarget).roundPairs(low, low, high) }, low, high)
		e.put(0, low)
	}}.describe(r)
}

// level adds a number so large that the sum is whole, and has the level in its lowest bits.
func level(r *routine) {
	mapRoutine{operands: 4, body: func(e element) {
		const rounder = 3 << 22
		sum := e.multiplyAdd(e.get(1), e.get(2), e.add(e.get(3), e.number(rounder)))
		sum = e.minimum(e.maximum(sum, e.number(rounder)), e.number(rounder+255))
		shift := -math.Float32bits(rounder)
		if e.target.(quadTarget).signedLevels() {
			shift += 128
		}
		levels, spare, to := e.apply(addIntegers, sum, e.integer(shift)), e.vector(), e.at(0)
		e.record(func() { e.target.storeBytes(to.base, to.index, levels, spare) }, to.base, to.index, levels, spare)
	}}.describe(r)
}

var maps = []mapRoutine{
	{"Fill", 1, func(e element) { e.put(0, e.s(0)) }},
	{"Copy", 2, func(e element) { e.put(0, e.get(1)) }},
	{"Scale", 2, func(e element) { e.put(0, e.times(e.get(1), e.s(0))) }},
	{"Widen", 2, func(e element) {
		levels, from := e.vector(), e.at(1)
		e.record(func() { e.target.loadBytes(levels, from.base, from.index) }, levels, from.base, from.index)
		e.put(0, e.times(e.apply(toFloat, levels, nil), e.s(0)))
	}},
	{"Blend", 3, func(e element) { e.put(0, e.multiplyAdd(e.get(1), e.s(0), e.times(e.get(2), e.s(1)))) }},
	{"Times", 3, func(e element) { e.put(0, e.times(e.get(1), e.get(2))) }},
	{"AddTimes", 3, func(e element) { e.put(0, e.multiplyAdd(e.get(1), e.get(2), e.get(0))) }},
	{"Distort", 3, distort},
	{"AddBent", 3, func(e element) { e.put(0, e.bend(e.add(e.get(1), e.get(2)), e.s(0))) }},
	{"Normalize", 5, func(e element) { e.put(0, e.bend(e.normalized(1), e.s(0))) }},
	{"NormalizeSlope", 6, func(e element) { e.put(0, e.bentSlope(e.normalized(2), e.get(1))) }},
	{"NormalizeDelta", 7, func(e element) { e.put(0, e.multiplyAdd(e.get(1), e.get(2), e.normalized(3))) }},
	{"Moments", 4, func(e element) {
		distance := e.subtract(e.get(2), e.get(3))
		e.put(0, e.add(e.get(0), distance))
		e.put(1, e.multiplyAdd(distance, distance, e.get(1)))
	}},
	{"Sums", 5, func(e element) {
		g := e.get(2)
		e.put(0, e.add(e.get(0), g))
		e.put(1, e.multiplyAdd(g, e.subtract(e.get(3), e.get(4)), e.get(1)))
	}},
	{"Largest", 3, func(e element) { e.put(0, e.maximum(e.get(2), e.get(1))) }},
	{"LargestOfFour", 5, func(e element) {
		e.put(0, e.maximum(e.maximum(e.get(4), e.get(3)), e.maximum(e.get(2), e.get(1))))
	}},
	{"Contest", 3, func(e element) {
		best, candidate := e.get(0), e.get(2)
		e.put(1, e.choose(candidate, best, e.s(0), e.get(1)))
		e.put(0, e.maximum(candidate, best))
	}},
	{"Unpool", 9, unpool},
	{"Dropout", 4, dropout},
	{"Bent", 2, func(e element) { e.put(0, e.bend(e.get(1), e.s(0))) }},
	{"BentSlope", 3, func(e element) { e.put(0, e.bentSlope(e.get(2), e.get(1))) }},
	{"Bounded", 2, func(e element) {
		x := e.get(1)
		edge := e.minimum(e.s(2), e.maximum(e.s(1), x))
		e.put(0, e.multiplyAdd(e.subtract(x, edge), e.s(0), edge))
	}},
	{"BoundedSlope", 3, func(e element) {
		delta, x := e.get(1), e.get(2)
		outside := e.times(delta, e.s(0))
		e.put(0, e.choose(x, e.s(1), e.choose(e.s(2), x, delta, outside), outside))
	}},
	{"Sigmoid", 2, func(e element) { e.put(0, e.multiplyAdd(e.logistic(e.times(e.get(1), e.s(0))), e.s(1), e.s(2))) }},
	{"SigmoidSlope", 3, func(e element) {
		s := e.logistic(e.times(e.get(2), e.s(0)))
		e.put(0, e.times(e.times(e.get(1), e.times(e.s(0), e.s(1))), e.times(s, e.subtract(e.number(1), s))))
	}},
	{"Swish", 2, func(e element) {
		share := e.logistic(e.get(1))
		e.put(0, e.times(e.get(1), share))
	}},
	{"Gated", 2, func(e element) {
		x := e.get(1)
		share := e.logistic(e.times(x, e.multiplyAdd(e.times(x, x), e.s(1), e.s(0))))
		e.put(0, e.times(e.get(1), share))
	}},
	{"GatedSlope", 3, func(e element) {
		x := e.get(2)
		cubic := e.times(e.times(x, x), e.s(1))
		s := e.logistic(e.times(x, e.add(cubic, e.s(0))))
		inner := e.times(x, e.multiplyAdd(cubic, e.number(3), e.s(0)))
		e.put(0, e.times(e.get(1), e.multiplyAdd(e.times(s, e.subtract(e.number(1), s)), inner, s)))
	}},
	{"Mish", 2, func(e element) {
		_, n := e.mishTerms(e.get(1))
		share := e.divide(n, e.add(n, e.number(2)))
		e.put(0, e.times(e.get(1), share))
	}},
	{"MishSlope", 3, func(e element) {
		x := e.get(2)
		power, n := e.mishTerms(x)
		inverse := e.divide(e.number(1), e.add(n, e.number(2)))
		bump := e.times(e.times(e.multiplyAdd(power, power, power), inverse), e.times(x, e.number(4)))
		e.put(0, e.times(e.get(1), e.times(e.add(n, bump), inverse)))
	}},
	{"HardSigmoid", 2, func(e element) { e.put(0, e.hardSigmoid(e.get(1))) }},
	{"HardSwish", 2, func(e element) {
		x := e.get(1)
		e.put(0, e.times(x, e.hardSigmoid(x)))
	}},
	{"ExactGELU", 2, exactGELU},
	{"Exp", 2, func(e element) { e.put(0, e.exp(e.times(e.subtract(e.get(1), e.s(0)), e.s(1)), 80)) }},
	{"Power", 2, func(e element) { e.put(0, e.exp(e.times(e.log(e.get(1)), e.s(0)), 80)) }},
	{"Standardize", 4, func(e element) {
		e.put(0, e.multiplyAdd(e.times(e.subtract(e.get(1), e.s(0)), e.s(1)), e.get(2), e.get(3)))
	}},
	{"Momentum", 3, func(e element) {
		w := e.get(0)
		g := e.multiplyAdd(w, e.s(0), e.get(2))
		u := e.add(e.get(1), g)
		e.put(0, e.add(w, e.multiplyAdd(u, e.s(1), e.times(g, e.s(2)))))
		e.put(1, e.times(u, e.s(3)))
	}},
	{"Adam", 4, func(e element) {
		w := e.get(0)
		g := e.multiplyAdd(w, e.s(0), e.get(2))
		u := e.multiplyAdd(e.get(1), e.s(2), e.times(g, e.subtract(e.number(1), e.s(2))))
		v := e.multiplyAdd(e.get(3), e.s(3), e.times(e.times(g, g), e.subtract(e.number(1), e.s(3))))
		root := e.add(e.apply(squareRoot, e.times(v, e.s(4)), nil), e.s(5))
		e.put(0, e.multiplyAdd(e.divide(u, root), e.s(1), w))
		e.put(1, u)
		e.put(3, v)
	}},
}

// normalized is (x - mean)*scale + bias of four operands in a row.
func (e element) normalized(first int) *register {
	return e.multiplyAdd(e.subtract(e.get(first), e.get(first+1)), e.get(first+2), e.get(first+3))
}

func (e element) bentSlope(x, delta *register) *register {
	return e.choose(x, e.number(0), delta, e.times(delta, e.s(0)))
}

func unpool(e element) {
	a, b, c, d := e.get(5), e.get(6), e.get(7), e.get(8)
	upper, lower := e.maximum(b, a), e.maximum(d, c)
	delta, zero := e.bentSlope(e.maximum(lower, upper), e.get(4)), e.number(0)
	toUpper, toLower := e.choose(lower, upper, zero, delta), e.choose(lower, upper, delta, zero)
	e.put(0, e.choose(b, a, zero, toUpper))
	e.put(1, e.choose(b, a, toUpper, zero))
	e.put(2, e.choose(d, c, zero, toLower))
	e.put(3, e.choose(d, c, toLower, zero))
}

func distort(e element) {
	const rounder = 3 << 22
	r, g, b := e.get(0), e.get(1), e.get(2)
	value := e.maximum(e.maximum(r, g), b)
	chroma := e.subtract(value, e.minimum(e.minimum(r, g), b))
	// The hue, in sixths of a turn and times the chroma.
	hue := e.choose(value, g, e.multiplyAdd(chroma, e.number(4), e.subtract(r, g)), e.multiplyAdd(chroma, e.number(2), e.subtract(b, r)))
	hue = e.choose(value, r, hue, e.subtract(g, b))
	turns := e.multiplyAdd(e.divide(hue, e.maximum(chroma, e.number(1e-30))), e.number(1.0/6), e.s(0))
	value, chroma = e.times(value, e.s(2)), e.times(e.times(chroma, e.s(1)), e.s(2))
	for c := range 3 {
		away := e.subtract(turns, e.number(float64(c)/3))
		away = e.subtract(away, e.subtract(e.add(away, e.number(rounder)), e.number(rounder)))
		lack := e.multiplyAdd(e.maximum(away, e.subtract(e.number(0), away)), e.number(6), e.number(-1))
		e.put(c, e.unit(e.subtract(value, e.times(chroma, e.unit(lack)))))
	}
}

// unit clamps to between 0 and 1.
func (e element) unit(x *register) *register {
	return e.minimum(e.number(1), e.maximum(e.number(0), x))
}

func (e element) hardSigmoid(x *register) *register {
	return e.unit(e.multiplyAdd(x, e.number(1.0/6), e.number(0.5)))
}

// exactGELU takes the normal distribution's tail as half the -16th power of a polynomial, which is
// Abramowitz and Stegun's formula 26.2.19 and good to 1.5e-7. It needs no exponential.
func exactGELU(e element) {
	x, zero := e.get(1), e.number(0)
	size := e.minimum(e.number(8), e.maximum(e.subtract(zero, x), x))
	power := e.multiplyAdd(size, e.number(0.0000053830), e.number(0.0000488906))
	for _, coefficient := range []float64{0.0000380036, 0.0032776263, 0.0211410061, 0.0498673470, 1} {
		e.multiplyAddInto(power, power, size, e.number(coefficient))
	}
	for range 4 {
		power = e.times(power, power)
	}
	e.put(0, e.multiplyAdd(e.divide(size, power), e.number(-0.5), e.maximum(zero, x)))
}

// dropout repeats the hash of compute.Stream.
func dropout(e element) {
	x := e.apply(addIntegers, e.get(2), e.parameter(e.field("Map_Key")))
	fold := func(bits int) *register { return e.apply(exclusiveOr, x, e.shift(x, -bits)) }
	x = e.apply(timesIntegers, fold(16), e.integer(0x7feb352d))
	x = e.apply(timesIntegers, fold(15), e.integer(0x846ca68b))
	draw := e.apply(toFloat, e.shift(e.apply(timesIntegers, fold(16), e.get(3)), -16), nil)
	e.put(0, e.choose(e.s(1), draw, e.number(0), e.times(e.get(1), e.s(0))))
}

// exp splits x into n*ln(2) + rest, and multiplies 2^n by the Taylor series of the rest.
// It clamps x to between -80 and a limit, and keeps NaN.
func (e element) exp(x *register, limit float64) *register {
	const (
		rounder = 3<<22 + 127 // adding it leaves the biased exponent of 2^n in the lowest bits
		ln2High = 0.693359375
	)
	x = e.minimum(e.number(limit), e.maximum(e.number(-80), x))
	shifted := e.multiplyAdd(x, e.number(math.Log2E), e.number(rounder))
	n := e.subtract(shifted, e.number(rounder))
	e.multiplyAddInto(x, n, e.number(-ln2High), x)
	e.multiplyAddInto(x, n, e.number(ln2High-math.Ln2), x)
	series := e.multiplyAdd(x, e.number(1.0/720), e.number(1.0/120))
	for _, coefficient := range []float64{1.0 / 24, 1.0 / 6, 0.5, 1, 1} {
		e.multiplyAddInto(series, series, x, e.number(coefficient))
	}
	return e.times(series, e.shift(shifted, 23))
}

// log splits a positive, normal x into 2^n times a number near 1, whose logarithm has a short series.
func (e element) log(x *register) *register {
	const one, rootOfHalf, mantissaBits = 0x3f800000, 0x3f3504f3, 23
	moved := e.apply(addIntegers, x, e.integer(one-rootOfHalf))
	n := e.subtract(e.apply(toFloat, e.shift(moved, -mantissaBits), nil), e.number(127))
	near := e.apply(addIntegers, e.shift(e.shift(moved, 32-mantissaBits), mantissaBits-32), e.integer(rootOfHalf))
	s := e.divide(e.subtract(near, e.number(1)), e.add(near, e.number(1)))
	square := e.times(s, s)
	series := e.multiplyAdd(square, e.number(2.0/9), e.number(2.0/7))
	for _, coefficient := range []float64{2.0 / 5, 2.0 / 3, 2} {
		e.multiplyAddInto(series, series, square, e.number(coefficient))
	}
	return e.multiplyAdd(n, e.number(math.Ln2), e.times(series, s))
}

func (e element) logistic(x *register) *register {
	power := e.exp(e.subtract(e.number(0), x), 80)
	return e.divide(e.number(1), e.add(power, e.number(1)))
}

// mishTerms returns e^x and n, where tanh(softplus(x)) = n/(n+2).
func (e element) mishTerms(x *register) (power, n *register) {
	power = e.exp(x, 20)
	return power, e.times(power, e.add(power, e.number(2)))
}
