package layers

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

// flat is the shape with each image's values in one row.
func flat(s compute.Shape) compute.Shape {
	return compute.Shape{N: s.N, H: 1, W: 1, C: s.H * s.W * s.C}
}

// flattened returns each image's values as one float32 row in Darknet's order, channel by channel.
func flattened(p *graph.Pass, in compute.Tensor) compute.Tensor {
	pixels := in.H * in.W
	if pixels == 1 {
		return p.Float32(in)
	}
	out := p.NewDense(compute.Float32, flat(in.Shape))
	table := p.NewTable(out.C)
	for i := range table {
		table[i] = int32(i%pixels*in.C + i/pixels)
	}
	p.Apply(&compute.Gather{In: in, Out: out, Table: table, Scale: 1})
	return out
}
