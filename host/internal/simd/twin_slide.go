package simd

func sliderTwin(width, stride int) Slider {
	return Slider{Width: width, Stride: stride, Slide: func(s *Slide) { s.twin(width, stride, 1) }}
}

func (s *Slide) twin(width, stride, lanes int) {
	for x := range s.Pixels {
		for c := range s.Count {
			weights := at(s.Weights, c/lanes*s.WeightStride+c%lanes)
			var sum float32
			for i := range s.Rows {
				for j := range width {
					if column := int(*at(s.Columns, x*stride+j)); column >= 0 {
						sum += *at(s.In, i*s.RowStride+column+c) * *at(weights, (i*width+j)*lanes)
					}
				}
			}
			*at(s.Out, x*s.OutStride+c) = s.apply(sum, c, 0)
		}
	}
}
