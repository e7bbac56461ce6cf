package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(parseDropout, "dropout") }

type dropout struct{ probability float32 }

func parseDropout(b *builder) Layer {
	usual := float32(0.5)
	if b.dialect == compute.AlexeyAB {
		usual = 0.2
	}
	probability := b.FloatIn("probability", usual, 0, 0.999)
	if b.Bool("dropblock") {
		return parseDropBlock(b, probability)
	}
	b.Known("dropblock_size_abs", "dropblock_size_rel")
	return dropout{probability}
}

func (l dropout) Forward(p *graph.Pass) compute.Tensor {
	if !p.Training || l.probability == 0 {
		return p.In()
	}
	out := p.New(p.In().Shape)
	p.Apply(&compute.Normalize{In: p.In(), Out: out, Dropout: compute.Dropout{Probability: l.probability, Layer: p.Layer()}})
	return out
}
