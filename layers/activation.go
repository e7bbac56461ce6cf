package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(parseActivation, "activation") }

type activation struct{ function compute.Activation }

func parseActivation(b *builder) Layer { return activation{b.activation(compute.Linear)} }

func (l activation) Forward(p *graph.Pass) compute.Tensor { return activated(p, p.In(), l.function) }
