package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

// blur is antialiasing=1 or 2: the layer runs at stride 1, and a fixed low-pass filter takes the stride.
type blur struct {
	filter  compute.Filter
	weights *graph.Param
}

// parseBlur returns nil without antialiasing. Otherwise it moves the window's strides to the blur.
func parseBlur(b *builder, window *compute.Window, channels int) *blur {
	var taps []float32
	switch b.IntIn("antialiasing", 0, 0, 2) {
	case 0:
		return nil
	case 1:
		taps = []float32{0.25, 0.5, 0.25}
	default:
		taps = []float32{0.5, 0.5}
	}
	size, padding := len(taps), len(taps)-2
	l := &blur{filter: compute.Filter{Groups: channels, Window: compute.Window{
		Height: size, Width: size, StrideY: window.StrideY, StrideX: window.StrideX, PadY: padding, PadX: padding, Dilation: 1,
	}}}
	window.StrideY, window.StrideX = 1, 1
	shape := compute.Shape{N: channels, H: size, W: size, C: 1}
	l.weights = b.param("blur weights", graph.Constant, shape, func(values []float32, _ compute.Stream) {
		for i := range values {
			values[i] = taps[i/size%size] * taps[i%size]
		}
	})
	return l
}

func (l *blur) apply(p *graph.Pass, in compute.Tensor) compute.Tensor {
	if l == nil {
		return in
	}
	return convolve(p, in, p.Param(l.weights), l.filter)
}
