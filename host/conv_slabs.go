package host

import "github.com/darknet/darknet/host/internal/simd"

const (
	// runSlabs is the number of slabs whose sums stay in the first cache until their epilogue.
	runSlabs = 6
	// mostSlabTerms keeps a sum of quads within 32 bits.
	mostSlabTerms = 1 << 14
)

// slabs covers a block's pixels with the evenly spaced rows that a matrix unit takes. The rows that
// fall on the band's border, or between two of the grid's rows, are computed and not used.
type slabs struct {
	multiply    func(*simd.Slabs)
	step        int
	starts      []int32 // in the band
	firstPixels []int   // of each run, and then the number of all
	sumOffsets  []int32 // of each pixel, among its run's sums
	sums        int     // their place in the scratch
	ones        []float32
}

// suitsSlabs takes the number of pairs or quads for each tap.
func (d *device) suitsSlabs(depth, taps int) bool {
	return d.matrixUnit != nil && depth%simd.SlabDepth == 0 && depth*taps <= mostSlabTerms
}

func (d *device) newSlabs(b *blocks) *slabs {
	s := &slabs{multiply: d.matrixUnit, step: b.strideX * b.band.stride, ones: floats(simd.SlabStride)}
	for i := range s.ones {
		s.ones[i] = 1
	}
	for pixel, offset := range b.pixelOffsets {
		row := simd.SlabRows
		if last := len(s.starts) - 1; last >= 0 && int(offset-s.starts[last])%s.step == 0 {
			row = int(offset-s.starts[last]) / s.step
		}
		if row >= simd.SlabRows {
			if len(s.starts)%runSlabs == 0 {
				s.firstPixels = append(s.firstPixels, pixel)
			}
			s.starts, row = append(s.starts, offset), 0
		}
		s.sumOffsets = append(s.sumOffsets, int32(((len(s.starts)-1)%runSlabs*simd.SlabRows+row)*simd.SlabStride))
	}
	s.starts, s.firstPixels = append(s.starts, 0), append(s.firstPixels, len(b.pixelOffsets)) // slabs go in twos
	s.sums = roundUp(b.bandSize()+simd.SlabRows*s.step, lineFloats)
	d.needScratch(s.sums + runSlabs*simd.SlabRows*simd.SlabStride)
	return s
}

// runSlabs is run on a matrix unit, for the first pixels of a block.
func (v *directConv) runSlabs(w *worker, p *panel, input []float32, count int, at site) {
	s, channel := v.slabs, p.input/2
	if v.levels != nil {
		channel = p.input / quad
	}
	w.slabs = simd.Slabs{
		A: &input[channel], B: &v.weights.data()[p.before*v.terms], C: &w.scratch[s.sums], Step: s.step, Quads: v.levels != nil,
		DepthOffsets: &v.blocks.termOffsets[0], Depth: v.terms, BStride: p.Columns, Columns: roundUp(p.columns, simd.SlabColumns),
	}
	// A depthwise product by ones picks the pixels' rows, and has the epilogue.
	w.product = simd.Product{
		A: w.slabs.C, B: &s.ones[0], DepthOffsets: &v.blocks.termOffsets[0], Depth: 1, Accumulate: v.accumulate,
		Columns: p.columns, CStride: v.out.stride, ResidualStride: v.epilogue.residual.stride,
	}
	for run := 0; s.firstPixels[run] < count; run++ {
		first, end := s.firstPixels[run], min(s.firstPixels[run+1], count)
		w.slabs.Starts, w.slabs.Count = &s.starts[run*runSlabs], roundUp(int(s.sumOffsets[end-1])/(simd.SlabRows*simd.SlabStride)+1, 2)
		s.multiply(&w.slabs)
		w.product.RowOffsets, w.product.Rows = &s.sumOffsets[first], end-first
		here := v.further(at, first)
		w.product.C = &here.out[p.first]
		v.epilogue.fuse(&w.product.Epilogue, here, p.first)
		p.Depthwise(&w.product)
		v.finish(w, here, end-first, p.first, p.columns)
	}
}
