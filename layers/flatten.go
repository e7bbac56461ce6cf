package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

// flat is the shape with each image's values in one row.
func flat(s compute.Shape) compute.Shape {
	return compute.Shape{N: s.N, H: 1, W: 1, C: s.H * s.W * s.C}
}

// channelsLast returns where an image's value lies that is the i-th in Darknet's order.
func channelsLast(s compute.Shape, i int) int { return i%(s.H*s.W)*s.C + i/(s.H*s.W) }

// flattened returns each image's values as one float32 row in Darknet's order, channel by channel.
func flattened(p *graph.Pass, in compute.Tensor) compute.Tensor {
	if in.H*in.W == 1 {
		return p.Float32(in)
	}
	out := p.NewDense(compute.Float32, flat(in.Shape))
	table := p.NewTable(out.C, func(table []int32) {
		for i := range table {
			table[i] = int32(channelsLast(in.Shape, i))
		}
	})
	p.Apply(&compute.Gather{In: in, Out: out, Table: table, Scale: 1})
	return out
}
