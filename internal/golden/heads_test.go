package golden

import (
	"slices"
	"testing"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/nn"
)

// deltaSpy copies each head's delta and output aside before their memory is reused.
type deltaSpy struct {
	compute.Device
	heads []spiedHead // the last head first
}

type spiedHead struct {
	kind          compute.HeadKind
	fields        int // of a slot
	delta, output compute.Tensor
}

func (d *deltaSpy) Compile(ops []compute.Op) (compute.Program, error) {
	var spied []compute.Op
	for _, op := range ops {
		spied = append(spied, op)
		loss, ok := op.(*compute.HeadLoss)
		if !ok {
			continue
		}
		shape := loss.Delta.Shape
		buffer, err := d.Alloc(8 * shape.Len())
		if err != nil {
			return nil, err
		}
		head := spiedHead{loss.Kind, 5 + loss.Classes, compute.Dense(buffer, 0, compute.Float32, shape), compute.Dense(buffer, shape.Len(), compute.Float32, shape)}
		d.heads = append(d.heads, head)
		spied = append(spied, &compute.Copy{In: loss.Delta, Out: head.delta, Scale: 1}, &compute.HeadOutput{Head: loss.Head, Out: head.output})
	}
	return d.Device.Compile(spied)
}

func (c *goldenCase) checkDeltas(t *testing.T, spy *deltaSpy) {
	if len(spy.heads) != len(c.Deltas) {
		t.Fatalf("%d heads, want %d", len(spy.heads), len(c.Deltas))
	}
	slices.Reverse(spy.heads)
	for i, head := range spy.heads {
		read := func(tensor compute.Tensor) []float32 {
			return nn.Output{Shape: tensor.Shape, Values: must(compute.Download(spy, tensor))(t)}.DarknetOrder()
		}
		want := c.floats(t, c.Deltas[i].File)
		if head.kind == compute.Region && c.Reference == "pjreddie" {
			// That file is from before the logistic slope of x, y and objectness.
			for j, squashed := range read(head.output) {
				if field := j / (head.delta.H * head.delta.W) % head.fields; field < 2 || field == 4 {
					want[j] *= squashed * (1 - squashed)
				}
			}
		}
		compare(t, c.Deltas[i].File, read(head.delta), want)
	}
}
