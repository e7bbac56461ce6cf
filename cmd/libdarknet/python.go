package main

// #include "private.h"
import "C"

import (
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	"slices"
	"time"
	"unsafe"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/jobs"
	"github.com/darknet/darknet/internal/lazy"
	"github.com/darknet/darknet/internal/parallel"
	"github.com/darknet/darknet/picture"
)

// These are for the Python package, which is built together with the library.

var table = jobs.Table{Warn: warn}

//export darknet_start
func darknet_start(request *C.darknet_text) C.int64_t {
	return guard(func() (C.int64_t, error) {
		var r jobs.Request
		if err := json.Unmarshal([]byte(C.GoString(request)), &r); err != nil {
			return 0, err
		}
		return C.int64_t(table.Start(r)), nil
	})
}

//export darknet_events
func darknet_events(job C.int64_t, patience C.int) *C.char {
	return guard(func() (*C.char, error) {
		text, err := json.Marshal(table.Events(int64(job), time.Duration(patience)*time.Millisecond))
		return C.CString(string(text)), err
	})
}

//export darknet_cancel
func darknet_cancel(job C.int64_t) { table.Cancel(int64(job)) }

//export darknet_close
func darknet_close(model C.int64_t) { guardVoid(func() error { return table.Close(int64(model)) }) }

//export darknet_free
func darknet_free(pointer unsafe.Pointer) { C.free(pointer) }

//export darknet_detect
func darknet_detect(model C.int64_t, pictures *C.darknet_picture, count C.int, threshold, overlap C.float, letterbox C.int, found *C.int) *C.darknet_result {
	options := darknet.DetectOptions{Threshold: float32(threshold), Overlap: float32(overlap), Letterbox: letterbox != 0}
	return infer(model, view(pictures, count), found, func(m *darknet.Model, images []image.Image) ([][]darknet.Detection, error) {
		return m.DetectBatch(images, options)
	})
}

//export darknet_classify
func darknet_classify(model C.int64_t, pictures *C.darknet_picture, count, top C.int, found *C.int) *C.darknet_result {
	return infer(model, view(pictures, count), found, func(m *darknet.Model, images []image.Image) ([][]darknet.Detection, error) {
		predictions, err := m.ClassifyBatch(images, int(top))
		results := make([][]darknet.Detection, len(predictions))
		for i := range predictions {
			for _, p := range predictions[i] {
				results[i] = append(results[i], darknet.Detection{Class: p.Class, Probability: p.Probability})
			}
		}
		return results, err
	})
}

func infer(id C.int64_t, pictures []C.darknet_picture, found *C.int, run func(*darknet.Model, []image.Image) ([][]darknet.Detection, error)) *C.darknet_result {
	return guard(func() (*C.darknet_result, error) {
		model, err := table.Model(int64(id))
		if err != nil {
			return nil, err
		}
		shape := model.Network().Input
		decoder := lazy.Decoder{Channels: shape.C, Input: image.Pt(shape.W, shape.H)}
		opened, images, failures := make([]*lazy.Picture, len(pictures)), make([]image.Image, len(pictures)), make([]error, len(pictures))
		parallel.For(0, len(pictures), 1, func(i, _ int) {
			opened[i], failures[i] = openPicture(pictures[i], decoder)
			images[i] = opened[i]
		})
		if err := cmp.Or(failures...); err != nil {
			return nil, err
		}
		results, err := run(model, images)
		for i, p := range opened {
			if p.Release(); p.Err != nil {
				return nil, fmt.Errorf("%s: %w", nameOf(pictures[i]), p.Err)
			}
		}
		if err != nil {
			return nil, err
		}
		first, all := allocate[C.darknet_result](len(slices.Concat(results...)))
		*found, all = C.int(len(all)), all[:0]
		for i := range results {
			for _, d := range results[i] {
				all = append(all, C.darknet_result{
					image: C.int32_t(i), class_index: C.int32_t(d.Class), probability: C.float(d.Probability),
					x: C.float(d.X), y: C.float(d.Y), w: C.float(d.W), h: C.float(d.H),
				})
			}
		}
		return first, nil
	})
}

func bytesOf(p C.darknet_picture) []byte { return unsafe.Slice((*byte)(p.data), p.bytes) }

func nameOf(p C.darknet_picture) string {
	if p.kind == C.DARKNET_PATH {
		return string(bytesOf(p))
	}
	return "an image"
}

// openPicture leaves pixels where they are, in the caller's memory.
func openPicture(p C.darknet_picture, decoder lazy.Decoder) (*lazy.Picture, error) {
	switch p.kind {
	case C.DARKNET_PATH:
		return decoder.ReadFile(nameOf(p))
	case C.DARKNET_FILE:
		return decoder.Open(bytesOf(p))
	}
	pixels := picture.Picture{Width: int(p.width), Height: int(p.height), Channels: int(p.channels), Pixels: bytesOf(p)}
	return lazy.Of(pixels), picture.CheckSize(pixels.Width, pixels.Height, pixels.Channels)
}
