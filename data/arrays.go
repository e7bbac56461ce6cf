package data

import (
	"fmt"

	"github.com/darknet/darknet/compute"
)

// Arrays returns a source of a program's own numbers: the inputs of all examples one after another,
// channels last, and likewise their targets. Each epoch visits every example once, in a new order.
// The slices are not copied.
func Arrays(inputs, targets []float32, examples int) (compute.Source, error) {
	if examples < 1 || len(inputs) == 0 || len(targets) == 0 || len(inputs)%examples != 0 || len(targets)%examples != 0 {
		return nil, fmt.Errorf("%d inputs and %d targets do not divide evenly among %d examples", len(inputs), len(targets), examples)
	}
	return &arrays{inputs, targets, examples}, nil
}

type arrays struct {
	inputs, targets []float32
	examples        int
}

func (a *arrays) Layout() compute.SourceLayout {
	return compute.SourceLayout{Examples: a.examples, TruthPerImage: len(a.targets) / a.examples}
}

func (a *arrays) Fill(request compute.BatchRequest, batch *compute.Batch) error {
	inputs, targets, shape := len(a.inputs)/a.examples, len(a.targets)/a.examples, request.Shape
	if wanted := shape.H * shape.W * shape.C; wanted != inputs {
		return fmt.Errorf("an example has %d inputs, and the network takes %d", inputs, wanted)
	}
	*batch = compute.Batch{Values: batch.Values[:0], Truth: batch.Truth[:0]}
	order := epochsAt(request, a.examples)
	for range shape.N {
		i := order.example()
		batch.Values = append(batch.Values, a.inputs[i*inputs:][:inputs]...)
		batch.Truth = append(batch.Truth, a.targets[i*targets:][:targets]...)
		order.advance()
	}
	return nil
}
