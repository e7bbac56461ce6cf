package main

import "slices"

type matrix [][]float64

func (m matrix) transposed() matrix {
	t := make(matrix, len(m[0]))
	for _, row := range m {
		for j, value := range row {
			t[j] = append(t[j], value)
		}
	}
	return t
}

// transform describes a routine that takes a simd.Transform and computes matrix * X * matrixᵀ.
type transform struct {
	name       string
	matrix     matrix
	fromImage  bool // inputs may be absent
	toImage    bool // outputs may be absent, and there is an epilogue
	accumulate bool // outputs may be added to
}

// transforms builds F(size, 3) from the same points as simd's twins do.
func transforms(size int) []transform {
	points := map[int][]float64{2: {0, 1, -1}, 4: {0, 0.625, -0.625, 1.5, -1.5}}[size]
	var input, filter, delta matrix
	for i, point := range points {
		others, divisor := slices.Delete(slices.Clone(points), i, i+1), 1.0
		for _, other := range others {
			divisor *= point - other
		}
		input = append(input, append(withRoots(others), 0))
		filter = append(filter, powers(point, 3, 1/divisor))
		delta = append(delta, powers(point, size, 1))
	}
	input = append(input, withRoots(points))
	filter = append(filter, []float64{0, 0, 1})
	delta = append(delta, append(make([]float64, size-1), 1))
	return []transform{
		{name: "Input", matrix: input, fromImage: true},
		{name: "Filter", matrix: filter},
		{name: "Output", matrix: delta.transposed(), toImage: true},
		{name: "Delta", matrix: delta, fromImage: true},
		{name: "FilterDelta", matrix: filter.transposed(), accumulate: true},
	}
}

// withRoots returns a monic polynomial's coefficients, lowest first.
func withRoots(roots []float64) []float64 {
	coefficients := []float64{1}
	for _, root := range roots {
		coefficients = append([]float64{0}, coefficients...)
		for i := range len(coefficients) - 1 {
			coefficients[i] -= root * coefficients[i+1]
		}
	}
	return coefficients
}

func powers(x float64, count int, first float64) []float64 {
	if count == 0 {
		return nil
	}
	return append([]float64{first}, powers(x, count-1, first*x)...)
}

func (t transform) describe(r *routine) {
	state := r.field("Transform_state")
	r.prepareVectors(r.field("Transform_Count"), state)
	ins, outs, bytes := len(t.matrix[0]), len(t.matrix), 4*r.target.lanes()
	inOffsets, outOffsets := r.argument("Transform_InOffsets"), r.argument("Transform_OutOffsets")
	half := r.argument("Transform_Scratch")
	r.eachVector(state, func(index *register, tail bool) {
		at := func(field string) *register {
			return r.locate(r.scalar(), address{base: r.argument(field), index: index})
		}
		in := at("Transform_In")
		for i := range ins {
			row := make([]*register, ins)
			for j := range row {
				place := r.read(address{base: inOffsets, offset: 4 * (i*ins + j)}, offset)
				if t.fromImage {
					row[j] = r.zero()
					r.unless(less, place, 0, func() { r.loadInto(row[j], address{base: in, index: place}) })
				} else {
					row[j] = r.load(address{base: in, index: place})
				}
			}
			combine(r, t.matrix, row, func(j int, value *register) {
				r.store(address{base: half, offset: (j*ins + i) * bytes}, value, false)
			})
		}
		out := at("Transform_Out")
		finish := t.epilogue(r, at)
		for j := range outs {
			column := make([]*register, ins)
			for i := range column {
				column[i] = r.load(address{base: half, offset: (j*ins + i) * bytes})
			}
			combine(r, t.matrix, column, func(i int, value *register) {
				cell := 4 * (i*outs + j)
				to := address{base: out, index: r.read(address{base: outOffsets, offset: cell}, offset)}
				if t.toImage {
					r.unless(less, to.index, 0, func() { r.store(to, finish(value, to, cell), tail) })
				} else {
					r.store(to, finish(value, to, cell), tail)
				}
			})
		}
	})
}

// epilogue returns what is done to a value before it is stored.
func (t transform) epilogue(r *routine, at func(field string) *register) func(value *register, to address, cell int) *register {
	const epilogue = "Transform_Epilogue+Epilogue_"
	switch {
	case t.accumulate:
		accumulate := r.read(r.field("Transform_Accumulate"), flag)
		return func(value *register, to address, _ int) *register {
			r.unless(equal, accumulate, 0, func() { r.applyInto(value, add, value, r.load(to)) })
			return value
		}
	case t.toImage:
		scales, biases := at(epilogue+"Scale"), at(epilogue+"Bias")
		scaled := r.argument(epilogue + "Scale")
		residual, residualOffsets := at(epilogue+"Residual"), r.argument("Transform_ResidualOffsets")
		return func(value *register, _ address, cell int) *register {
			r.unless(equal, scaled, 0, func() {
				r.multiplyAddInto(value, value, r.load(address{base: scales}), r.load(address{base: biases}))
				r.bend(value, r.parameter(r.field(epilogue+"Slope")))
				r.unless(equal, r.argument(epilogue+"Residual"), 0, func() {
					place := r.read(address{base: residualOffsets, offset: cell}, offset)
					r.applyInto(value, add, value, r.load(address{base: residual, index: place}))
					r.bend(value, r.parameter(r.field(epilogue+"AfterSlope")))
				})
			})
			return value
		}
	}
	return func(value *register, _ address, _ int) *register { return value }
}

// combine multiplies a matrix by a column of vectors. The points come in pairs of opposite sign,
// so rows or columns 1 and 2, and 3 and 4, differ only in signs and can share their work.
func combine(r *routine, m matrix, values []*register, result func(i int, value *register)) {
	if len(m) < len(values) {
		m, values = m.transposed(), slices.Clone(values)
		for i := 1; i+2 < len(m); i += 2 {
			values[i], values[i+1] = r.add(values[i], values[i+1]), r.subtract(values[i], values[i+1])
			m[i], m[i+1] = split(m[i], m[i+1])
		}
		for i, row := range m.transposed() {
			result(i, dot(r, row, values))
		}
		return
	}
	last := len(m) - 1
	result(0, dot(r, m[0], values))
	for i := 1; i < last; i += 2 {
		same, opposite := split(m[i], m[i+1])
		even, odd := dot(r, same, values), dot(r, opposite, values)
		result(i, r.add(even, odd))
		result(i+1, r.subtract(even, odd))
	}
	result(last, dot(r, m[last], values))
}

// split finds same and opposite such that a = same + opposite and b = same - opposite.
func split(a, b []float64) (same, opposite []float64) {
	for i := range a {
		same, opposite = append(same, (a[i]+b[i])/2), append(opposite, (a[i]-b[i])/2)
	}
	return same, opposite
}

// dot sums values times coefficients, starting from a term that needs no multiplication.
func dot(r *routine, coefficients []float64, values []*register) *register {
	var sum *register
	start := slices.Index(coefficients, 1)
	if start >= 0 {
		sum = values[start]
	}
	for i, c := range coefficients {
		switch {
		case c == 0 || i == start:
		case sum == nil:
			sum = r.times(values[i], r.number(c))
		case c == 1:
			sum = r.add(sum, values[i])
		case c == -1:
			sum = r.subtract(sum, values[i])
		default:
			sum = r.multiplyAdd(values[i], r.number(c), sum)
		}
	}
	return sum
}
