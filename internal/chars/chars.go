// Package chars lets a recurrent network write a text, byte by byte.
package chars

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/darknet/darknet/internal/engine"
	"github.com/darknet/darknet/nn"
)

// Symbols returns how many different bytes a network reads and writes.
func Symbols(network *nn.Network) (int, error) {
	if inputs := network.Input.Len(); inputs != network.Outputs() || inputs > 256 {
		return 0, fmt.Errorf("%s has %d inputs and %d outputs, but a text needs one of each for every byte, as with inputs=256", network.File.Name, inputs, network.Outputs())
	}
	return network.Outputs(), nil
}

// Options say what to write.
type Options struct {
	Prompt      string // that the text goes on from; a line break if empty
	Length      int    // in bytes, after the prompt
	Temperature float64
	Seed        uint64
}

// Generate writes the prompt, and then each byte as the model chooses it.
func Generate(ctx context.Context, w io.Writer, model *engine.Model, o Options) error {
	symbols, err := Symbols(model.Network())
	if err = cmp.Or(err, model.StartSequence()); err != nil {
		return err
	}
	text, input, random := []byte(cmp.Or(o.Prompt, "\n")), make([]float32, symbols), rand.New(rand.NewPCG(o.Seed, 0))
	if int(slices.Max(text)) >= symbols {
		return fmt.Errorf("%w: it has a byte that is not among the %d inputs", ErrPrompt, symbols)
	}
	_, err = w.Write(text)
	for at, end := 0, len(text)+o.Length; len(text) < end && err == nil; at++ {
		clear(input)
		input[text[at]] = 1
		var odds []float32
		if odds, err = model.Predict(input); err != nil || at+1 < len(text) {
			continue
		}
		if !(slices.Max(odds) > 0) {
			return fmt.Errorf("%s gives no probabilities: it must end in [softmax], and its weights must be finite", model.Network().File.Name)
		}
		text = append(text, byte(sample(odds, o.Temperature, random.Float64())))
		_, err = w.Write(text[at+1:])
		err = cmp.Or(err, ctx.Err())
	}
	return err
}

// ErrPrompt is in the error for a prompt that the network cannot read.
var ErrPrompt = errors.New("the network cannot read the prompt")

// sample picks by a draw from 0 to 1, with the odds that a softmax of that temperature would have given.
// It changes them.
func sample(odds []float32, temperature, draw float64) int {
	best, total := slices.Max(odds), 0.0
	for i, p := range odds {
		odds[i] = float32(math.Pow(float64(max(p, 0)/best), 1/temperature))
		total += float64(odds[i])
	}
	left := draw * total
	for i, p := range odds {
		if left -= float64(p); left < 0 {
			return i
		}
	}
	return slices.Index(odds, 1)
}
