package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(func(*builder) Layer { return l2norm{} }, "l2norm") }

// l2norm gives each pixel's channels a length of 1.
type l2norm struct{}

func (l2norm) Forward(p *graph.Pass) compute.Tensor {
	return channelNormed(p, compute.UnitLength, p.In(), p.New(p.In().Shape))
}

// channelActivations are the activations of a convolution that look at all of a pixel's channels.
var channelActivations = map[string]compute.Norm{
	"normalize_channels":                compute.PositiveShare,
	"normalize_channels_softmax":        compute.ExponentialShare,
	"normalize_channels_softmax_maxval": compute.ShiftedShare,
}

// channelNormed emits a ChannelNorm and its backward pass, and returns out.
func channelNormed(p *graph.Pass, norm compute.Norm, in, out compute.Tensor) compute.Tensor {
	p.Emit(&compute.ChannelNorm{Norm: norm, In: in, Out: out})
	p.OnBackward(func() {
		if delta, flows := p.Delta(out); flows && p.NeedsDelta(in) {
			op := &compute.ChannelNormBackward{Norm: norm, In: in, OutDelta: delta}
			op.InDelta, op.Accumulate = p.DeltaInto(in)
			p.Emit(op)
		}
	})
	return out
}
