package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

// weightedShortcut is a shortcut that learns a weight for each of its terms, or for each channel of each.
type weightedShortcut struct {
	sources    []int
	weights    *graph.Param // a pixel for each channel, whose channels are the terms
	norm       compute.Norm
	normalized bool
	activation compute.Activation
}

var weightNorms = map[string]compute.Norm{"relu": compute.PositiveShare, "avg_relu": compute.PositiveShare, "softmax": compute.ShiftedShare}

func parseWeightedShortcut(b *builder, perChannel bool) Layer {
	for _, key := range []string{"alpha", "beta"} {
		if b.Float(key, 1) != 1 {
			b.Fail(key, "%s cannot go with weights_type", key)
		}
	}
	l := &weightedShortcut{sources: b.sources("from"), activation: b.activation(compute.Linear)}
	l.norm, l.normalized = weightNorms[b.Choice("weights_normalization", "none", "relu", "avg_relu", "softmax")]
	shape := vector(1 + len(l.sources))
	if perChannel {
		shape.W = b.in.C
	}
	l.weights = b.param("weights", graph.Scales, shape, filled(1))
	return l
}

func (l *weightedShortcut) Forward(p *graph.Pass) compute.Tensor {
	weights := p.NewDense(compute.Float32, l.weights.Shape)
	repeat(p, l.weights, weights, false)
	if l.normalized {
		weights = channelNormed(p, l.norm, weights, p.NewDense(compute.Float32, weights.Shape))
	}
	sum := p.New(p.In().Shape)
	for i, source := range append([]int{p.Layer() - 1}, l.sources...) {
		term := p.From(source)
		if term.Shape != sum.Shape {
			term = p.New(sum.Shape)
			addOverlap(p, p.From(source), term, 1, false)
		}
		table := p.NewTable(weights.W, func(table []int32) {
			for c := range table {
				table[c] = int32(c*weights.C + i)
			}
		})
		column := &compute.Gather{In: weights, Out: p.NewVector(weights.W), Table: table, Scale: 1}
		p.Apply(column)
		multiply(p, term, column.Out, sum, i > 0)
	}
	return activated(p, sum, l.activation)
}
