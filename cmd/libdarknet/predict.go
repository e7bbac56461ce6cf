package main

// #include "private.h"
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/engine"
	"github.com/darknet/darknet/internal/plan"
	"github.com/darknet/darknet/internal/planar"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/picture"
)

// prediction is one thread's last batch. A device lists boxes in the same pass as it predicts, but the
// caller names the threshold afterwards. So the input is kept, to run again if that was guessed wrong.
type prediction struct {
	thread uintptr
	input  nn.Input
	planes []float32 // room for an image at the network's size

	output     *C.float
	outputRoom int

	candidates               [][]compute.Candidate
	threshold, treeThreshold float32
}

// mostThreads bounds the memory of a program that starts a thread for each image.
const mostThreads = 256

// own returns the calling thread's prediction, and makes it the latest.
func (n *network) own() *prediction {
	p := &prediction{thread: uintptr(C.darknet_thread())}
	at := slices.IndexFunc(n.predictions, func(other *prediction) bool { return other.thread == p.thread })
	if at < 0 && len(n.predictions) == mostThreads {
		at = 0
	}
	if at >= 0 {
		n.predictions[at].thread, p = p.thread, n.predictions[at]
		n.predictions = slices.Delete(n.predictions, at, at+1)
	}
	n.predictions = append(n.predictions, p)
	return p
}

func (n *network) predict(p *prediction, first *C.float, images int) (*C.float, error) {
	shape := n.model.Network().Input
	if first == nil || images < 1 || images > (1<<31-1)/shape.Len() {
		return nil, fmt.Errorf("the input is null, or cannot be %d images", images)
	}
	size := shape.Len()
	p.input = nn.Input{Images: images, Values: slices.Grow(p.input.Values[:0], images*size)[:images*size]}
	for i := range images {
		engine.Interleave(p.input.Values[i*size:], floats(first, images*size)[i*size:][:size], shape.C)
	}
	err := n.run(p)
	return p.output, err
}

func (n *network) run(p *prediction) error {
	p.threshold, p.treeThreshold, p.candidates = n.threshold, n.treeThreshold, nil
	return engine.Exclusively(n.model, func(model *nn.Model) (err error) {
		var outputs []nn.Output
		if model.Network.IsDetector() {
			var found [][]compute.Candidate
			found, outputs, err = plan.Of(model.Handle()).DetectWithOutput(p.input, p.threshold, p.treeThreshold)
			for _, candidates := range found {
				p.candidates = append(p.candidates, slices.Clone(candidates))
			}
		}
		if err == nil && len(outputs) == 0 {
			outputs, err = model.Forward(p.input)
		}
		if err != nil {
			return err
		}
		last := outputs[len(outputs)-1]
		if len(last.Values) > p.outputRoom {
			larger, _ := allocate[C.float](len(last.Values))
			free(p.output)
			p.output, p.outputRoom = larger, len(last.Values)
		}
		// AlexeyAB's [region] alone gives its output channels last.
		if model.Network.Last().Type != "region" {
			last.Values = last.DarknetOrder()
		}
		copy(floats(p.output, p.outputRoom), last.Values)
		return nil
	})
}

//export network_predict_ptr
func network_predict_ptr(c *C.network, input *C.float) *C.float {
	return locked(c, func(n *network) (*C.float, error) { return n.predict(n.own(), input, int(n.c.batch)) })
}

//export network_predict
func network_predict(c C.network, input *C.float) *C.float { return network_predict_ptr(&c, input) }

//export network_predict_image
func network_predict_image(c *C.network, im C.image) *C.float {
	return predictImage(c, im, picture.Stretch)
}

//export network_predict_image_letterbox
func network_predict_image_letterbox(c *C.network, im C.image) *C.float {
	return predictImage(c, im, picture.Letterbox)
}

func predictImage(c *C.network, im C.image, fit picture.Fit) *C.float {
	return locked(c, func(n *network) (*C.float, error) {
		shape, p := n.model.Network().Input, n.own()
		p.input.Images = 0 // after a failure, no boxes of an earlier image are given
		from, err := planesOf(im)
		if err != nil {
			return nil, err
		}
		if from.C != shape.C {
			return nil, fmt.Errorf("the image has %d channels, and the network takes %d", from.C, shape.C)
		}
		if n.c.batch = 1; from.W == shape.W && from.H == shape.H {
			return n.predict(p, im.data, 1)
		}
		p.planes = slices.Grow(p.planes[:0], shape.Len())[:shape.Len()]
		fitting(fit)(planar.Image{W: shape.W, H: shape.H, C: shape.C, Values: p.planes}, from)
		return n.predict(p, (*C.float)(unsafe.Pointer(&p.planes[0])), 1)
	})
}

// candidates returns the first image's of this thread's prediction, or else of the latest.
func (n *network) candidates(threshold, treeThreshold C.float) ([]compute.Candidate, error) {
	if !n.model.Network().IsDetector() {
		return nil, errors.New("the network has no detection head")
	}
	thread := uintptr(C.darknet_thread())
	at := slices.IndexFunc(n.predictions, func(p *prediction) bool { return p.thread == thread })
	if at < 0 {
		at = len(n.predictions) - 1
	}
	if at < 0 || n.predictions[at].input.Images == 0 {
		return nil, errors.New("there is no prediction to take boxes from")
	}
	p := n.predictions[at]
	if n.expect(threshold, treeThreshold); p.candidates == nil || p.threshold != n.threshold || p.treeThreshold != n.treeThreshold {
		if err := n.run(p); err != nil {
			return nil, err
		}
	}
	return p.candidates[0], nil
}

func (n *network) expect(threshold, treeThreshold C.float) {
	n.threshold, n.treeThreshold = float32(threshold), cmp.Or(float32(treeThreshold), engine.Zero)
}

//export top_k
func top_k(first *C.float, count, k C.int, places *C.int) {
	values := view(first, count)
	order := make([]C.int, len(values))
	for i := range order {
		order[i] = C.int(i)
	}
	slices.SortStableFunc(order, func(a, b C.int) int { return cmp.Compare(values[b], values[a]) })
	top := view(places, k)
	for i := copy(top, order); i < len(top); i++ {
		top[i] = -1
	}
}
