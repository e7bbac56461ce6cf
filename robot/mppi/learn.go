package mppi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/nn"
)

// LearnOptions are the settings of Learn. Only TimeStep must be given.
type LearnOptions struct {
	TimeStep float32 // of the histories
	Extras   int     // how many of State.Extra take part
	Hidden   []int   // the widths of the hidden layers, up to 64; by default 24 and 16
	Steps    int     // of training; by default 6,000
	Seed     uint64
}

// heldOut is the number of transitions of which one is kept for measuring the error.
const heldOut = 16

// Learn trains a network on a device of the engine to predict each next state of some histories.
// The robot must behave the same in every place and heading.
func Learn(ctx context.Context, device compute.Device, histories []History, options LearnOptions) (*Network, error) {
	if options.Hidden == nil {
		options.Hidden = []int{24, 16}
	}
	options.Steps = cmp.Or(options.Steps, 6000)
	badWidth := slices.ContainsFunc(options.Hidden, func(width int) bool { return width < 1 || width > maxWidth })
	if !(options.TimeStep > 0) || options.Steps < 0 || options.Extras < 0 || options.Extras > maxExtras || badWidth || len(options.Hidden) >= maxLayers {
		return nil, fmt.Errorf("%+v: learning needs a time step, 0 to %d extras, and at most %d hidden layers of 1 to %d",
			options, maxExtras, maxLayers-1, maxWidth)
	}
	training, test, err := gather(histories, options.Extras)
	if err != nil {
		return nil, err
	}
	inputMean, inputSpread := standardise(training.inputs)
	outputMean, outputSpread := standardise(training.outputs)
	n := &Network{TimeStep: options.TimeStep, Extras: options.Extras}
	if n.Layers, err = train(ctx, device, training, options); err != nil {
		return nil, err
	}
	// The first and the last layer take over the standardising.
	first, last := n.Layers[0], n.Layers[len(n.Layers)-1]
	for o, row := range first.Weights {
		for i := range row {
			row[i] /= inputSpread[i]
			first.Biases[o] -= row[i] * inputMean[i]
		}
	}
	for o, row := range last.Weights {
		last.Biases[o] = last.Biases[o]*outputSpread[o] + outputMean[o]
		for i := range row {
			row[i] *= outputSpread[o]
		}
	}
	if err := n.measure(test); err != nil {
		return nil, err
	}
	return n, nil
}

// transitions has a row of inputs and one of outputs for each example. It is a compute.Source.
type transitions struct{ inputs, outputs [][]float32 }

func gather(histories []History, extras int) (training, test transitions, err error) {
	count := 0
	for run, h := range histories {
		if len(h.States) != len(h.Controls)+1 {
			return training, test, fmt.Errorf("history %d has %d states for %d controls: it needs one more", run, len(h.States), len(h.Controls))
		}
		for t, u := range h.Controls {
			inputs, outputs := inputsOf(h.States[t], u), outputsOf(h.States[t], h.States[t+1])
			row := slices.Concat(inputs[:plainInputs+extras], outputs[:plainOutputs+extras])
			if !allFinite(row) {
				return training, test, fmt.Errorf("step %d of history %d is not finite", t, run)
			}
			set := &training
			if count++; count%heldOut == 0 {
				set = &test
			}
			set.inputs, set.outputs = append(set.inputs, row[:plainInputs+extras]), append(set.outputs, row[plainInputs+extras:])
		}
	}
	if count < heldOut {
		err = fmt.Errorf("%d transitions are too few to learn from", count)
	}
	return training, test, err
}

func (t transitions) Layout() compute.SourceLayout {
	return compute.SourceLayout{Examples: len(t.inputs), TruthPerImage: len(t.outputs[0])}
}

func (t transitions) Fill(request compute.BatchRequest, batch *compute.Batch) error {
	stream := compute.NewStream(request.Seed, request.Step, compute.SamplingPurpose)
	batch.Values, batch.Truth = batch.Values[:0], batch.Truth[:0]
	for n := range request.Shape.N {
		i := stream.Bits(uint32(request.FirstImage+n)) % uint32(len(t.inputs))
		batch.Values, batch.Truth = append(batch.Values, t.inputs[i]...), append(batch.Truth, t.outputs[i]...)
	}
	return nil
}

// standardise gives each column a mean of 0 and a standard deviation of 1, and returns the old ones.
func standardise(rows [][]float32) (means, spreads []float32) {
	for column := range rows[0] {
		var sum, squares float64
		for _, row := range rows {
			sum, squares = sum+float64(row[column]), squares+float64(row[column])*float64(row[column])
		}
		mean := sum / float64(len(rows))
		spread := math.Sqrt(max(squares/float64(len(rows))-mean*mean, 1e-8))
		for _, row := range rows {
			row[column] = float32((float64(row[column]) - mean) / spread)
		}
		means, spreads = append(means, float32(mean)), append(spreads, float32(spread))
	}
	return means, spreads
}

func describe(widths []int, steps int) (*nn.Network, error) {
	var text strings.Builder
	fmt.Fprintf(&text, "[net]\ndialect=pjreddie\ninputs=%d\nbatch=128\nmax_batches=%d\n", widths[0], steps)
	text.WriteString("adam=1\nlearning_rate=0.01\npolicy=poly\npower=2\ndecay=0\n")
	for _, width := range widths[1 : len(widths)-1] {
		fmt.Fprintf(&text, "[connected]\noutput=%d\nactivation=relu\n", width)
	}
	fmt.Fprintf(&text, "[connected]\noutput=%d\nactivation=linear\n[cost]\ntype=sse\n", widths[len(widths)-1])
	file, err := cfg.Parse("transition.cfg", strings.NewReader(text.String()))
	if err != nil {
		return nil, err
	}
	return nn.NewNetwork(file, nn.Options{Training: true})
}

func train(ctx context.Context, device compute.Device, examples transitions, options LearnOptions) (layers []Layer, err error) {
	widths := slices.Concat([]int{len(examples.inputs[0])}, options.Hidden, []int{len(examples.outputs[0])})
	network, err := describe(widths, options.Steps)
	if err != nil {
		return nil, err
	}
	model, err := nn.NewModel(network, device, nn.ModelOptions{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, model.Close()) }()
	if err := model.Initialize(options.Seed); err != nil {
		return nil, err
	}
	trainer, err := nn.NewTrainer(model, examples, nn.TrainerOptions{Seed: options.Seed})
	if err != nil {
		return nil, err
	}
	for range options.Steps {
		if _, err := trainer.Step(); err != nil || ctx.Err() != nil {
			return nil, cmp.Or(err, ctx.Err())
		}
	}
	if _, err := trainer.Flush(); err != nil {
		return nil, err
	}
	file, err := model.Weights()
	if err != nil {
		return nil, err
	}
	values := file.Values
	for l, outputs := range widths[1:] {
		count := outputs * (1 + widths[l])
		layers = append(layers, Layer{values[:outputs], slices.Collect(slices.Chunk(values[outputs:count], widths[l]))})
		values = values[count:]
	}
	return layers, nil
}

func (n *Network) measure(test transitions) error {
	if err := n.check(); err != nil {
		return err
	}
	g, squares := new(group), make([]float64, plainOutputs+n.Extras)
	for first := 0; first < len(test.inputs); first += groupSize {
		end := min(first+groupSize, len(test.inputs))
		for lane, inputs := range test.inputs[first:end] {
			for i, value := range inputs {
				g.values[0][i][lane] = value
			}
		}
		predicted := n.forward(g, &fastestStages)
		for lane, outputs := range test.outputs[first:end] {
			for o, truth := range outputs {
				squares[o] += math.Pow(float64(predicted[o][lane]-truth), 2)
			}
		}
	}
	for _, sum := range squares {
		n.Error = append(n.Error, float32(math.Sqrt(sum/float64(len(test.inputs)))))
	}
	return nil
}
