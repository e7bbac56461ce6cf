// Package quantize calibrates a model for 8 bits. It finds the range of each channel that a convolution
// reads, and keeps wide the convolutions that would change the answers most.
package quantize

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"
	"sort"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/engine"
	"github.com/darknet/darknet/internal/plan"
	"github.com/darknet/darknet/internal/quantized"
)

// Result is a calibrated model.
type Result struct {
	File *quantized.File
	// Narrow is the number of convolutions in 8 bits, and Share their part of all products.
	Narrow int
	Share  float64
	// Sensitive lists the layers that would suit 8 bits but for their error.
	Sensitive []int
	// Error is how far the answers moved on the images; see distance.
	Error float64
}

// probeImages is the number of images on which each convolution is tried alone.
const probeImages = 12

type calibration struct {
	ctx      context.Context
	model    *engine.Model
	leveler  *plan.Leveler
	ranges   []quantized.Convolution
	images   []image.Image
	wide     []answer // for each image, in float32
	progress func(stage string, done, total int)
}

// Calibrate takes a model that was opened with engine.Calibrating, and leaves it in 8 bits.
func Calibrate(ctx context.Context, model *engine.Model, images []image.Image, mostError float64, progress func(stage string, done, total int)) (Result, error) {
	if model.Device().Inference.Arithmetic != compute.Int8 {
		return Result{}, errors.New("this processor cannot multiply in 8 bits")
	}
	file, err := engine.Packed(model)
	if err != nil {
		return Result{}, err
	}
	c := &calibration{ctx: ctx, model: model, images: images, progress: progress}
	if c.leveler, err = engine.LevelerOf(model); err != nil {
		return Result{}, err
	}
	c.leveler.Everywhere = true // the file is for other devices too
	if err := c.measureRanges(); err != nil {
		return Result{}, err
	}
	var suited []int
	for i, conv := range c.leveler.Convolutions {
		if suits(conv) && c.ranges[i].Most != nil {
			suited = append(suited, i)
		}
	}
	if len(suited) == 0 {
		return Result{}, fmt.Errorf("%s has no convolution that 8 bits would make faster", model.Network().File.Name)
	}
	wide, moved, err := c.choose(suited, mostError)
	if err != nil {
		return Result{}, err
	}

	r, all := Result{File: file, Narrow: len(suited) - wide, Error: moved}, 0.0
	for i, conv := range c.leveler.Convolutions {
		stored := quantized.Convolution{Shape: c.ranges[i].Shape}
		if all += float64(conv.Products); slices.Contains(suited[wide:], i) {
			stored, r.Share = c.ranges[i], r.Share+float64(conv.Products)
		} else if slices.Contains(suited, i) {
			r.Sensitive = append(r.Sensitive, conv.Layer)
		}
		file.Convolutions = append(file.Convolutions, stored)
	}
	r.Share /= all
	return r, nil
}

// suits reports whether a convolution has enough products for each value that it reads and writes.
func suits(c plan.Convolution) bool {
	const fewest, fewestIfThin = 16, 512
	w := c.Weights
	uses := w.N / c.Groups * w.H * w.W
	return (w.C >= fewest && uses >= fewest || w.C >= 3 && uses >= fewestIfThin) && (c.Groups == 1 || w.C%4 == 0)
}

// measureRanges runs the images in float32, and keeps their answers too.
func (c *calibration) measureRanges() (err error) {
	c.ranges = make([]quantized.Convolution, len(c.leveler.Convolutions))
	for i, conv := range c.leveler.Convolutions {
		c.ranges[i].Shape = quantized.ShapeOf(conv.Weights)
	}
	err = errors.Join(c.use(nil), c.leveler.Observe(func(i int, input []float32) {
		conv, r := c.leveler.Convolutions[i], &c.ranges[i]
		if !suits(conv) {
			return
		}
		if r.Most == nil {
			r.Least, r.Most = make([]float32, conv.Weights.C*conv.Groups), make([]float32, conv.Weights.C*conv.Groups)
		}
		for pixel := range slices.Chunk(input, len(r.Most)) {
			for channel, x := range pixel {
				if x > r.Most[channel] {
					r.Most[channel] = x
				} else if x < r.Least[channel] {
					r.Least[channel] = x
				}
			}
		}
	}))
	for i := 0; i < len(c.images) && err == nil; i++ {
		var one []answer
		one, err = answers(c.ctx, c.model, c.images[i:i+1])
		c.wide = append(c.wide, one...)
		c.progress("measuring ranges", i+1, len(c.images))
	}
	for i := range c.ranges {
		widen(&c.ranges[i])
	}
	return errors.Join(err, c.leveler.Observe(nil))
}

// widen leaves room in the channels that the images hardly woke, as other images may. A range that is
// not finite leaves its convolution wide.
func widen(r *quantized.Convolution) {
	if r.Most == nil {
		return
	}
	spans := make([]float32, len(r.Most))
	for i, most := range r.Most {
		spans[i] = most - r.Least[i]
	}
	slices.Sort(spans)
	least, most := slices.Min(r.Least), slices.Max(r.Most)
	if math.IsInf(float64(most-least), 0) || most == least {
		r.Least, r.Most = nil, nil
		return
	}
	floor := max(spans[len(spans)*3/4]/2, (most-least)/256)
	for i := range r.Most {
		if lack := floor - (r.Most[i] - r.Least[i]); lack > 0 {
			r.Least[i], r.Most[i] = r.Least[i]+lack*least/(most-least), r.Most[i]+lack*most/(most-least)
		}
	}
}

// use puts some convolutions in 8 bits, and the others in float32.
func (c *calibration) use(narrow []int) error {
	levels := make([]*compute.Levels, len(c.ranges))
	for _, i := range narrow {
		levels[i] = c.ranges[i].Levels()
	}
	return c.leveler.Set(levels)
}

// errorOf returns how far the first images' answers move with some convolutions in 8 bits.
func (c *calibration) errorOf(narrow []int, images int) (float64, error) {
	if err := c.use(narrow); err != nil {
		return 0, err
	}
	got, err := answers(c.ctx, c.model, c.images[:min(images, len(c.images))])
	return distance(c.wide[:len(got)], got), err
}

// choose sorts the suited convolutions so that the first are those to keep wide, and returns their number.
func (c *calibration) choose(suited []int, mostError float64) (wide int, moved float64, err error) {
	if moved, err = c.errorOf(suited, len(c.images)); err != nil || moved <= mostError {
		return 0, moved, err
	}
	harm := map[int]float64{} // for each product that it makes faster
	for done, i := range suited {
		alone, err := c.errorOf([]int{i}, probeImages)
		if err != nil {
			return 0, 0, err
		}
		harm[i] = alone * alone / float64(c.leveler.Convolutions[i].Products)
		c.progress("trying each layer", done+1, len(suited))
	}
	slices.SortStableFunc(suited, func(a, b int) int { return cmp.Compare(harm[b], harm[a]) })
	wide = sort.Search(len(suited), func(wide int) bool {
		if err == nil {
			moved, err = c.errorOf(suited[wide:], len(c.images))
		}
		return err != nil || moved <= mostError
	})
	if err == nil {
		moved, err = c.errorOf(suited[wide:], len(c.images))
	}
	return wide, moved, err
}

// Score evaluates a calibrated model in 8 bits and then in float32, in which it leaves it.
func Score(ctx context.Context, model *engine.Model, set string, progress func(stage string, done, total int)) (wide, narrow engine.Evaluation, err error) {
	evaluate := func(stage string) (engine.Evaluation, error) {
		return model.Evaluate(ctx, set, engine.EvalOptions{Progress: func(soFar engine.Evaluation, total int) { progress(stage, soFar.Images, total) }})
	}
	leveler, err := engine.LevelerOf(model)
	if err == nil {
		narrow, err = evaluate("scoring in 8 bits")
	}
	if err == nil {
		err = leveler.Set(make([]*compute.Levels, len(leveler.Convolutions)))
	}
	if err == nil {
		wide, err = evaluate("scoring in float32")
	}
	return wide, narrow, err
}
