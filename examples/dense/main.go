// Dense trains a small dense network on a program's own arrays: points of three spirals.
package main

import (
	"context"
	"embed"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/data"
)

//go:embed spirals.cfg
var files embed.FS

const classes = 3

// spirals returns the coordinates of points, and for each point a 1 at its class.
func spirals(count int, seed uint64) (inputs, targets []float32) {
	random := rand.New(rand.NewPCG(seed, 0))
	targets = make([]float32, count*classes)
	for i := range count {
		class, radius := i%classes, 0.1+random.Float64()
		sine, cosine := math.Sincos(2*math.Pi*float64(class)/classes + 5*radius + 0.2*random.NormFloat64())
		inputs = append(inputs, float32(radius*cosine), float32(radius*sine))
		targets[i*classes+class] = 1
	}
	return inputs, targets
}

func main() {
	const trainingPoints, testPoints = 3000, 600
	inputs, targets := spirals(trainingPoints, 1)
	source, err := data.Arrays(inputs, targets, trainingPoints)
	if err != nil {
		log.Fatal(err)
	}
	model, _, err := darknet.Train(context.Background(), "spirals.cfg", darknet.TrainOptions{
		// So small a network is done on the CPU before a GPU has started.
		Options: darknet.Options{FS: files, Device: darknet.DeviceOptions{Name: "host"}},
		Source:  source,
		Progress: func(p darknet.Progress) {
			if p.Step%400 == 0 {
				fmt.Printf("step %4d: loss %.4f\n", p.Step, p.Average)
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = model.Close() }()

	inputs, targets = spirals(testPoints, 2)
	outputs, err := model.Predict(inputs)
	if err != nil {
		log.Fatal(err)
	}
	right := 0
	for i := 0; i < len(outputs); i += classes {
		probabilities := outputs[i : i+classes]
		if targets[i+slices.Index(probabilities, slices.Max(probabilities))] == 1 {
			right++
		}
	}
	fmt.Printf("%d of %d new points are classified rightly\n", right, testPoints)
}
