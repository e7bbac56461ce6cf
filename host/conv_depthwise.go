package host

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
)

// sliderFor returns the routine for a depthwise convolution whose taps fill a common window, or nil.
func (d *device) sliderFor(c *convolution) *simd.Slider {
	first, last := c.taps[0], c.taps[len(c.taps)-1]
	height, width := last.y-first.y+1, last.x-first.x+1
	everyRowReads := last.y >= 0 && (c.height-1)*c.strideY+first.y < c.in.H
	onlyWrites := !c.accumulate && !c.epilogue.residual.present()
	if !c.bank.depthwise || height*width != len(c.taps) || height > simd.SlideRows || !everyRowReads || !onlyWrites || c.stepY*c.stepX != 1 {
		return nil
	}
	if max(-first.x, (c.width-1)*c.strideX+last.x+1-c.in.W) > width/2 {
		return nil
	}
	var best *simd.Slider
	cost := func(s *simd.Slider) int { return ceilDiv(c.width, s.Pixels) * (s.Pixels + 2) }
	for i := range d.set.Sliders {
		if s := &d.set.Sliders[i]; s.Width == width && s.Stride == c.strideX && s.Pixels <= c.width && (best == nil || cost(s) < cost(best)) {
			best = s
		}
	}
	return best
}

// slidingConv does a depthwise convolution row by row, on the input as it lies.
type slidingConv struct {
	*convolution
	*simd.Slider
	weights packed // for each vector of channels, a vector for each tap
	spans   []simd.Span
}

func (d *device) sliding(c *convolution, slider *simd.Slider) method {
	v := &slidingConv{convolution: c, Slider: slider}
	for x := 0; x < c.width; x += slider.Pixels {
		x := min(x, c.width-slider.Pixels) // the last span overlaps the one before
		left := x*slider.Stride + c.taps[0].x
		first, end := cellRange(left, 1, (slider.Pixels-1)*slider.Stride+slider.Width, c.in.W)
		v.spans = append(v.spans, simd.Span{In: int32(left * c.in.stride), Out: int32(x * c.out.stride), First: int32(first), End: int32(end)})
	}
	size := len(c.taps) * roundUp(c.out.C, d.set.Lanes)
	prepare := d.keepPacked(&v.weights, c.bank.tensor, size, d.ranges(c.out.C, len(c.taps), v.pack))
	return method{"depthwise sliding", prepare, d.byRows(c.in, c.out, 2, v.rows), v.rows}
}

func (v *slidingConv) pack(w *worker, _ *compute.Step, first, end int) {
	for c := first; c < end; c++ {
		to := v.weights.data()[(c-c%w.Lanes)*len(v.taps)+c%w.Lanes:]
		for t, tap := range v.taps {
			to[t*w.Lanes] = v.bank.weights[c*v.bank.columnStride+tap.cell]
		}
	}
}

func (v *slidingConv) rows(w *worker, at *strips, y, endY int) {
	s, weights, height := &w.slide, v.weights.data(), len(v.taps)/v.Width
	s.In, s.Spans, s.SpanCount, s.Count = &at.in.data[0], &v.spans[0], len(v.spans), v.out.C
	s.InStride, s.WeightStride, s.OutStride = v.in.stride, len(v.taps)*w.Lanes, v.out.stride
	v.epilogue.fuse(&s.Epilogue, site{}, 0)
	for ; y < endY; y++ {
		top, here := y*v.strideY+v.taps[0].y, site{out: at.out.row(y)}
		first, end := max(-top, 0), min(height, v.in.H-top)
		for i := first; i < end; i++ {
			s.RowOffsets[i-first] = int32(at.in.slot(top+i) * at.in.line)
		}
		s.Rows, s.Weights, s.Out = end-first, &weights[first*v.Width*w.Lanes], &here.out[0]
		v.Slide(s)
		v.finish(w, here, v.out.W, 0, v.out.C)
	}
}
