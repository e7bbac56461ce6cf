package check

import "github.com/darknet/darknet/compute"

// Layers of real networks, and odd ones as large, so that many tiles and work-groups take part.
func init() {
	for name, c := range map[string]Convolution{
		"cifar":        {shape(32, 14, 14, 256), 256, square(3, 1, 1), 1},
		"odd":          {shape(11, 23, 17, 136), 203, square(3, 1, 1), 1},
		"small-images": {shape(128, 7, 7, 192), 512, square(3, 1, 1), 1},
		"wide-images":  {shape(5, 41, 150, 56), 64, square(3, 1, 1), 1},
		"first":        {shape(4, 96, 96, 3), 64, square(7, 2, 3), 1},
		"1x1":          {shape(16, 19, 19, 512), 255, square(1, 1, 0), 1},
		"stride2":      {shape(16, 33, 32, 128), 256, square(3, 2, 1), 1},
		"one-image":    {shape(1, 13, 13, 512), 1024, square(3, 1, 1), 1},
		"groups":       {shape(8, 16, 16, 256), 256, square(3, 1, 1), 8},
		"cardinal":     {shape(8, 17, 16, 128), 128, square(3, 2, 1), 32},
		"channelwise":  {shape(16, 29, 30, 72), 72, square(5, 2, 2), 72},
		"depthwise":    {shape(16, 40, 40, 96), 96, square(3, 1, 1), 96},
	} {
		register(
			Case{Name: "conv/large-" + name + "/moments", Large: true, Build: c.WithMoments},
			Case{Name: "conv/large-" + name + "/fused", Large: true, Inference: true, Layout: View, Build: c.Fused},
			Case{Name: "conv-backward/large-" + name, Large: true, Build: c.Backward},
			Case{Name: "conv-backward/large-" + name + "/norm", Large: true, Build: c.BackwardThroughNorm},
			Case{Name: "conv-weights/large-" + name, Large: true, Build: c.WeightDelta},
		)
	}
	// More tiles of rows than a grid's second axis may have.
	long := Convolution{shape(9, 1024, 1000, 2), 2, square(1, 1, 0), 1}
	register(Case{Name: "conv/large-many-rows", Large: true, Build: long.Forward})
	for name, n := range map[string]Normalization{
		"batchnorm": {In: shape(32, 28, 28, 128), Statistics: true, Bias: true, Activation: compute.Mish},
		"pool":      {In: shape(32, 14, 14, 200), Statistics: true, Bias: true, Activation: compute.Leaky, Pool: true, Dropout: 0.5},
	} {
		register(
			Case{Name: "normalize/large-" + name, Large: true, Build: n.Forward},
			Case{Name: "normalize-backward/large-" + name, Large: true, Build: n.Backward},
		)
	}
}
