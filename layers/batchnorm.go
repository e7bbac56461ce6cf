package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(parseBatchnorm, "batchnorm") }

type batchnorm struct{ affine }

func parseBatchnorm(b *builder) Layer {
	l := &batchnorm{}
	l.addBias(b, b.in.C)
	if b.dialect == compute.PJReddie {
		l.bias.Role = graph.Constant // its files have no biases here
	}
	l.addBatchNorm(b, b.in.C)
	return l
}

func (l *batchnorm) Forward(p *graph.Pass) compute.Tensor { return l.apply(p, p.In()) }
