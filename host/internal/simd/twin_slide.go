package simd

import "unsafe"

func sliderTwin(width, stride int) Slider {
	slider := Slider{Width: width, Stride: stride, Pixels: 5}
	slider.Slide = func(s *Slide) { s.twin(&slider, 1) }
	return slider
}

func (s *Slide) twin(slider *Slider, lanes int) {
	for _, span := range unsafe.Slice(s.Spans, s.SpanCount) {
		for x := range slider.Pixels {
			left := x * slider.Stride
			first, end := max(int(span.First)-left, 0), min(int(span.End)-left, slider.Width)
			for c := range s.Count {
				weights := at(s.Weights, c/lanes*s.WeightStride+c%lanes)
				var sum float32
				for i, row := range s.RowOffsets[:s.Rows] {
					for j := first; j < end; j++ {
						sum += *at(s.In, int(row+span.In)+(left+j)*s.InStride+c) * *at(weights, (i*slider.Width+j)*lanes)
					}
				}
				*at(s.Out, int(span.Out)+x*s.OutStride+c) = s.apply(sum, c, 0)
			}
		}
	}
}
