package layers

import (
	"slices"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(parseStandardize, "standardize") }

// standardize is (input - mean) / std, with fixed values for each channel.
type standardize struct{ scale, bias *graph.Param }

func parseStandardize(b *builder) Layer {
	mean, std := b.perChannel("mean", 0), b.perChannel("std", 1)
	if slices.Min(std) < 1e-12 {
		b.Fail("std", "std must be above 0")
	}
	constant := func(name string, value func(c int) float32) *graph.Param {
		return b.param(name, graph.Constant, vector(b.in.C), func(values []float32, _ compute.Stream) {
			for c := range values {
				values[c] = value(c)
			}
		})
	}
	return standardize{
		scale: constant("scales", func(c int) float32 { return 1 / std[c%len(std)] }),
		bias:  constant("biases", func(c int) float32 { return -mean[c%len(mean)] / std[c%len(std)] }),
	}
}

// perChannel reads one value for all channels, or one for each.
func (b *builder) perChannel(key string, fallback float32) []float32 {
	values := b.Floats(key)
	switch len(values) {
	case 0:
		return []float32{fallback}
	case 1, b.in.C:
	default:
		b.Fail(key, "%s has %d values, but there are %d channels", key, len(values), b.in.C)
	}
	return values
}

// Forward takes its input unrounded: 16 bits hold a centred pixel far better than a raw one.
func (l standardize) Forward(p *graph.Pass) compute.Tensor {
	out := p.New(p.In().Shape)
	p.Apply(&compute.Normalize{In: p.Float32(p.In()), Out: out, Scale: p.Param(l.scale), Bias: p.Param(l.bias)})
	return out
}
