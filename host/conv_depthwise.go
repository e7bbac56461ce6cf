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
	if !c.bank.depthwise || height*width != len(c.taps) || !everyRowReads || !onlyWrites || c.stepY*c.stepX != 1 {
		return nil
	}
	for i := range d.set.Sliders {
		if s := &d.set.Sliders[i]; s.Width == width && s.Stride == c.strideX {
			return s
		}
	}
	return nil
}

// slidingConv does a depthwise convolution row by row, on the input as it lies.
type slidingConv struct {
	*convolution
	*simd.Slider
	weights packed // for each vector of channels, a vector for each tap
	columns []int32
}

func (d *device) sliding(c *convolution, slider *simd.Slider) (string, kernel) {
	v := &slidingConv{convolution: c, Slider: slider}
	for i := range (roundUp(c.width, simd.SlidePixels)-1)*slider.Stride + slider.Width {
		offset := -1
		if x := c.taps[0].x + i; c.in.inside(0, x) {
			offset = x * c.in.stride
		}
		v.columns = append(v.columns, int32(offset))
	}
	size := len(c.taps) * roundUp(c.out.C, d.set.Lanes)
	return "depthwise sliding", sequence(
		d.keepPacked(&v.weights, c.bank.tensor, size, d.ranges(c.out.C, len(c.taps), v.pack)), d.eachRow(&c.out, 2, v.row))
}

func (v *slidingConv) pack(w *worker, _ *compute.Step, first, end int) {
	for c := first; c < end; c++ {
		to := v.weights.data()[(c-c%w.Lanes)*len(v.taps)+c%w.Lanes:]
		for t, tap := range v.taps {
			to[t*w.Lanes] = v.bank.weights[c*v.bank.columnStride+tap.cell]
		}
	}
}

func (v *slidingConv) row(w *worker, _ *compute.Step, n, y int) {
	top, pixel := y*v.strideY+v.taps[0].y, (n*v.out.H+y)*v.out.W
	first, end := cellRange(top, 1, len(v.taps)/v.Width, v.in.H)
	w.slide = simd.Slide{
		In: &v.in.at(n, top+first, 0)[0], Columns: &v.columns[0], Rows: end - first, RowStride: v.in.W * v.in.stride,
		Weights: &v.weights.data()[first*v.Width*w.Lanes], WeightStride: len(v.taps) * w.Lanes,
		Out: &v.out.pixel(pixel)[0], OutStride: v.out.stride, Pixels: v.out.W, Count: v.out.C,
		Epilogue: v.epilogue.fused(pixel, 0),
	}
	v.Slide(&w.slide)
	if v.epilogue.separate {
		v.epilogue.finish(w, &v.out, pixel, v.out.W, 0, v.out.C)
	}
}
