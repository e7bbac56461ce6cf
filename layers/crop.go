package layers

import (
	"math"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(parseCrop, "crop") }

// crop cuts out the middle of its input, or in training a random part. As in Darknet, no delta passes it.
type crop struct {
	height, width int
	settings      compute.Crop
}

func parseCrop(b *builder) Layer {
	l := &crop{height: b.IntIn("crop_height", 1, 1, maxChannels), width: b.IntIn("crop_width", 1, 1, maxChannels)}
	l.settings = compute.Crop{
		Scale: 2, Bias: -1, Flip: b.Bool("flip"), Angle: b.FloatIn("angle", 0, -360, 360) * math.Pi / 180, Shift: b.Float("shift", 0),
		Saturation: b.FloatIn("saturation", 1, 1e-3, 1e3), Exposure: b.FloatIn("exposure", 1, 1e-3, 1e3), Layer: b.index,
	}
	if b.Bool("noadjust") {
		l.settings.Scale, l.settings.Bias = 1, 0
	}
	return l
}

func (l *crop) Forward(p *graph.Pass) compute.Tensor {
	op := l.settings
	op.In, op.Random = p.In(), p.Training
	if l.height > op.In.H || l.width > op.In.W {
		p.Failf("it cannot cut %dx%d out of %dx%d", l.width, l.height, op.In.W, op.In.H)
	}
	op.Out = p.New(compute.Shape{N: op.In.N, H: l.height, W: l.width, C: op.In.C})
	p.Emit(&op)
	return op.Out
}
