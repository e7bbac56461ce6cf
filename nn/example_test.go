package nn_test

import (
	"fmt"
	"log"
	"strings"

	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/host"
	"github.com/darknet/darknet/nn"
)

const exclusiveOr = `
[net]
inputs=2
batch=4
learning_rate=0.3
max_batches=300

[connected]
output=8
activation=tanh

[connected]
output=1
activation=logistic

[cost]
`

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// This trains a network on four examples, and runs it.
func Example() {
	inputs, targets := []float32{0, 0, 0, 1, 1, 0, 1, 1}, []float32{0, 1, 1, 0}

	network := check(nn.NewNetwork(check(cfg.Parse("xor.cfg", strings.NewReader(exclusiveOr))), nn.Options{}))
	device := check(host.Open(host.Options{}))
	defer func() { check(0, device.Close()) }()
	model := check(nn.NewModel(network, device, nn.ModelOptions{}))
	defer func() { check(0, model.Close()) }()
	check(0, model.Initialize(1))

	trainer := check(nn.NewTrainer(model, check(data.Arrays(inputs, targets, 4)), nn.TrainerOptions{}))
	for trainer.Steps() < network.MaxBatches {
		check(trainer.Step())
	}
	check(trainer.Flush())

	fmt.Printf("%.0f\n", check(model.Forward(nn.Input{Images: 4, Values: inputs}))[0].Values)
	// Output: [0 1 1 0]
}
