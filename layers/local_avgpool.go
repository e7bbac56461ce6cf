package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(parseLocalAvgpool, "local_avgpool", "local_avg") }

type localAvgpool struct{ pool }

func parseLocalAvgpool(b *builder) Layer { return localAvgpool{parsePool(b)} }

func (l localAvgpool) Forward(p *graph.Pass) compute.Tensor {
	out := p.New(l.output(p.In().Shape))
	p.Apply(&compute.AveragePool{Window: l.window, In: p.In(), Out: out})
	return out
}
