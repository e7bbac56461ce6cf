package main

// slider describes a routine that takes a simd.Slide.
type slider struct{ width, stride, pixels int }

// sliders have spans that divide the usual rows. A span's sums and a row of weights fit AVX2's registers.
var sliders = []slider{
	{3, 1, 10}, {3, 1, 8}, {3, 1, 7}, {3, 1, 5}, {3, 2, 8}, {3, 2, 7}, {3, 2, 5},
	{5, 1, 8}, {5, 1, 7}, {5, 1, 5}, {5, 2, 7}, {5, 2, 5}, {7, 1, 7}, {7, 1, 5},
}

// The fields of a simd.Span.
const spanIn, spanOut, spanFirst, spanEnd, spanSize = 0, 4, 8, 12, 16

func (s slider) describe(r *routine) {
	tail, spansLeft := r.field("Slide_state"), r.field("Slide_state").plus(8)
	r.setTail(r.field("Slide_Count"), tail)
	r.write(spansLeft, r.argument("Slide_SpanCount"))
	span, inStep := r.argument("Slide_Spans"), r.inBytes("Slide_InStride")
	nextSpan, nextVector := r.newLabel("span"), r.newLabel("vector")
	r.label(nextSpan)
	weights, index := r.argument("Slide_Weights"), r.scalar()
	r.set(index, 0)
	r.label(nextVector)
	sums := s.sum(r, span, weights, index, inStep)
	r.locate(weights, address{base: weights, index: r.argument("Slide_WeightStride")})
	scaleAndBend(r, sums, index)

	to, outStep := r.locate(r.scalar(), address{base: r.argument("Slide_Out"), index: index}), r.inBytes("Slide_OutStride")
	r.locate(to, address{base: to, index: r.read(address{base: span, offset: spanOut}, offset)})
	storeAll := func(tail bool) {
		for _, sum := range sums {
			r.store(address{base: to}, sum, tail)
			r.advanceBy(to, outStep)
		}
	}
	partly, stored := r.newLabel("tail"), r.newLabel("stored")
	r.increase(index, r.target.lanes())
	r.branchOnMemory(greater, index, r.field("Slide_Count"), partly)
	storeAll(false)
	r.branchOnMemory(less, index, r.field("Slide_Count"), nextVector)
	r.jump(stored)
	r.label(partly)
	storeAll(true)
	r.label(stored)
	r.increase(span, spanSize)
	left := r.read(spansLeft, word)
	r.increase(left, -1)
	r.write(spansLeft, left)
	r.branch(greater, left, 0, nextSpan)
}

// sum loads each input once for all the pixels that it lies under.
func (s slider) sum(r *routine, span, weights, index, inStep *register) []*register {
	sums, bytes := make([]*register, s.pixels), 4*r.target.lanes()
	for i := range sums {
		sums[i] = r.zero()
	}
	start := r.locate(r.scalar(), address{base: r.argument("Slide_In"), index: index})
	r.locate(start, address{base: start, index: r.read(address{base: span, offset: spanIn}, offset)})
	first, end := r.read(address{base: span, offset: spanFirst}, offset), r.read(address{base: span, offset: spanEnd}, offset)
	table, row, rows := r.locate(r.scalar(), r.field("Slide_RowOffsets")), r.locate(r.scalar(), address{base: weights}), r.argument("Slide_Rows")
	next := r.newLabel("row")
	r.label(next)
	in := r.read(address{base: table}, offset)
	r.locate(in, address{base: start, index: in})
	factors := make([]*register, s.width)
	for j := range factors {
		factors[j] = r.load(address{base: row, offset: j * bytes})
	}
	columns := (s.pixels-1)*s.stride + s.width
	for column := range columns {
		if column > 0 {
			r.advanceBy(in, inStep)
		}
		add := func() {
			value := r.load(address{base: in})
			for i, sum := range sums {
				if j := column - i*s.stride; j >= 0 && j < s.width {
					r.multiplyAddInto(sum, value, factors[j], sum)
				}
			}
		}
		switch {
		case column < s.width/2:
			r.unless(greater, first, column, add)
		case column >= columns-s.width/2:
			r.unless(less, end, column+1, add)
		default:
			add()
		}
	}
	r.increase(table, 4)
	r.increase(row, s.width*bytes)
	r.increase(rows, -1)
	r.branch(greater, rows, 0, next)
	return sums
}

func scaleAndBend(r *routine, sums []*register, index *register) {
	const epilogue = "Slide_Epilogue+Epilogue_"
	scales := r.argument(epilogue + "Scale")
	r.unless(equal, scales, 0, func() {
		scale, bias := r.load(address{base: scales, index: index}), r.load(address{base: r.argument(epilogue + "Bias"), index: index})
		for _, sum := range sums {
			r.multiplyAddInto(sum, sum, scale, bias)
		}
		r.bendAll(sums, r.field(epilogue+"Slope"))
		r.clampAll(sums, r.field(epilogue+"Ceiling"))
	})
}
