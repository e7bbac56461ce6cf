package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

func init() { register(func(*builder) Layer { return empty{} }, "empty", "silence") }

// empty passes its input on. It gives a route or a shortcut a number to name.
type empty struct{}

func (empty) Forward(p *graph.Pass) compute.Tensor { return p.In() }
