package engine

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/internal/lazy"
	"github.com/darknet/darknet/internal/plan"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/picture"
)

// Prediction is a class and its probability, from 0 to 1.
type Prediction struct {
	Class       int     `json:"class"`
	Label       string  `json:"label"`
	Probability float32 `json:"probability"`
}

// Classify returns an image's top classes, the most probable first. With top 0 it returns all.
func (m *Model) Classify(source image.Image, top int) ([]Prediction, error) {
	results, err := m.ClassifyBatch([]image.Image{source}, top)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// ClassifyBatch is Classify for many images, and faster than one call for each.
func (m *Model) ClassifyBatch(images []image.Image, top int) ([][]Prediction, error) {
	return m.ClassifyContext(context.Background(), images, top)
}

// ClassifyContext is ClassifyBatch that gives up between two batches when the context ends.
func (m *Model) ClassifyContext(ctx context.Context, images []image.Image, top int) ([][]Prediction, error) {
	if err := m.network.Unusable(); err != nil {
		return nil, err
	}
	if m.network.IsDetector() {
		return nil, fmt.Errorf("%s is a detector, not a classifier: use detect", m.network.File.Name)
	}
	fit := data.PredictFit(m.network.Dialect)
	pictures, err := m.pictures(images, fit)
	if err != nil {
		return nil, err
	}
	results, err := m.classify(ctx, pictures, fit, top)
	if slices.ContainsFunc(results, func(predictions []Prediction) bool { return predictions == nil }) {
		return nil, m.notFiniteError()
	}
	return results, err
}

func (m *Model) notFiniteError() error {
	return fmt.Errorf("%s gives values that are not finite: its weights are damaged or hardly trained, or need the precision fp32", m.network.File.Name)
}

// classify returns nil for a picture whose outputs are not finite.
func (m *Model) classify(ctx context.Context, pictures []*lazy.Picture, fit picture.Fit, top int) ([][]Prediction, error) {
	if top <= 0 || top > len(m.labels) {
		top = len(m.labels)
	}
	results := make([][]Prediction, len(pictures))
	err := m.inBatches(ctx, pictures, fit, func(lane *plan.Lane, input nn.Input, first, end int) error {
		outputs, err := lane.Forward(input)
		if err != nil {
			return err
		}
		output := outputs[len(outputs)-1]
		if output.Shape.H*output.Shape.W > 1 {
			output.Values = output.DarknetOrder()
		}
		for i := first; i < end; i++ {
			if slices.ContainsFunc(output.Image(i-first), notFinite) {
				continue
			}
			m.network.ToLeaves(output.Image(i - first))
			results[i] = m.mostProbable(output.Image(i-first), top)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

func notFinite(value float32) bool { return math.IsNaN(float64(value - value)) }

// mostProbable prefers the lower class in a tie.
func (m *Model) mostProbable(probabilities []float32, top int) []Prediction {
	best := make([]Prediction, 0, min(2*top, len(probabilities)))
	trim := func() {
		slices.SortStableFunc(best, func(a, b Prediction) int { return cmp.Compare(b.Probability, a.Probability) })
		best = best[:min(top, len(best))]
	}
	floor := float32(math.Inf(-1))
	for class, probability := range probabilities {
		if len(best) == cap(best) {
			trim()
			floor = best[top-1].Probability
		}
		if probability > floor {
			best = append(best, Prediction{class, m.labels[class], probability})
		}
	}
	trim()
	return best
}
