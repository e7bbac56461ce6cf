package data

import (
	"iter"
	"slices"

	"github.com/darknet/darknet/internal/parallel"
	"github.com/darknet/darknet/picture"
)

// Split is one part of a data set.
type Split struct {
	count    int
	paths    []string                    // of the images, unless they are generated
	generate func(i int) picture.Picture // in RGB
	packed   []byte                      // all generated pictures, where they lie in memory one after another
	classes  []int32                     // for a classifier
	boxes    [][]Box                     // for a detector
	// difficult holds the boxes that are neither trained on nor scored, or is nil.
	difficult [][]Box
	options   Options
}

// Len returns the number of images.
func (s *Split) Len() int { return s.count }

// Paths returns the images' files, which the caller must not change, or nil where they have none.
func (s *Split) Paths() []string { return s.paths }

// JPEGDecoder names what decodes the split's JPEG files. It is "" where no file is named as one.
func (s *Split) JPEGDecoder() string {
	if s == nil || !slices.ContainsFunc(s.paths, func(path string) bool { return hasExtension(path, jpegExtensions...) }) {
		return ""
	}
	return picture.JPEGDecoder()
}

// picture may use room for the pixels.
func (s *Split) picture(room []byte, i, channels int) (picture.Picture, error) {
	if s.generate == nil {
		return decoder.Read(room, s.paths[i], channels)
	}
	if err := picture.CheckSize(1, 1, channels); err != nil {
		return picture.Picture{}, err
	}
	return s.generate(i).WithChannels(channels), nil
}

// All yields every image with its truth, in order, decoded on all cores. The caller must not change them.
func (s *Split) All(channels int) iter.Seq[Example] { return s.Part(channels, 0, 1) }

// Part is All for one of so many runs of nearly equal length, counted from 0.
func (s *Split) Part(channels, part, parts int) iter.Seq[Example] {
	bound := func(part int) int { return int(int64(s.count) * int64(part) / int64(parts)) }
	first, count := bound(part), bound(part+1)-bound(part)
	example := func(i int) (e Example) {
		i += first
		if e.Picture, e.Err = s.picture(nil, i, channels); s.paths != nil {
			e.Name = s.paths[i]
		}
		if s.boxes != nil {
			if e.Boxes = s.boxes[i]; s.difficult != nil {
				e.Difficult = s.difficult[i]
			}
		} else {
			e.Class = int(s.classes[i])
		}
		return e
	}
	return func(yield func(Example) bool) {
		if count == 0 {
			return
		}
		// Small images go in runs, or handing them over would take longer than decoding them.
		run := min(max((1<<18)/max(len(example(0).Pixels), 1<<13), 1), 32)
		for examples := range parallel.InOrder((count+run-1)/run, func(i int) []Example {
			examples := make([]Example, min(run, count-i*run))
			for j := range examples {
				examples[j] = example(i*run + j)
			}
			return examples
		}) {
			for _, e := range examples {
				if !yield(e) {
					return
				}
			}
		}
	}
}
