package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(parseRoute, "route") }

// route joins earlier outputs along their channels. With groups, it takes one equal part of each.
type route struct {
	sources       []int
	groups, group int
}

func parseRoute(b *builder) Layer {
	b.Known("stream", "wait_stream")
	groups := b.IntIn("groups", 1, 1, maxChannels)
	return &route{sources: b.sources("layers"), groups: groups, group: b.IntIn("group_id", 0, 0, groups-1)}
}

func (l *route) Forward(p *graph.Pass) compute.Tensor {
	first := p.From(l.sources[0])
	parts := make([]compute.Tensor, len(l.sources))
	for i, source := range l.sources {
		t := p.From(source)
		if t.H != first.H || t.W != first.W {
			p.Failf("layer %d is %dx%d but layer %d is %dx%d; do the width and height divide by the network's stride?",
				l.sources[0], first.W, first.H, source, t.W, t.H)
		}
		if t.C%l.groups != 0 {
			p.Failf("groups=%d does not divide the %d channels of layer %d", l.groups, t.C, source)
		}
		parts[i] = t.Channels(l.group*(t.C/l.groups), t.C/l.groups)
	}
	return p.Concat(parts...)
}
