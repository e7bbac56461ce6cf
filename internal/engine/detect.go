package engine

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"io"
	"math"
	"runtime"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/detect"
	"github.com/darknet/darknet/internal/lazy"
	"github.com/darknet/darknet/internal/parallel"
	"github.com/darknet/darknet/internal/plan"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/picture"
)

// Detection is an object that a detector found. Its box is a centre and a size, as fractions of the
// image, and may reach past the image's edge.
type Detection struct {
	Class       int     `json:"class"`
	Label       string  `json:"label"`
	Probability float32 `json:"probability"`
	X           float32 `json:"x"`
	Y           float32 `json:"y"`
	W           float32 `json:"w"`
	H           float32 `json:"h"`
}

// Zero says "a threshold of 0" in options where 0 itself means the default.
const Zero = math.SmallestNonzeroFloat32

// DetectOptions say which boxes to keep. The zero value does as the model's dialect does;
// for a threshold or an overlap of 0, give [Zero].
type DetectOptions struct {
	// Threshold is the probability that a box must pass: by default 0.25, or 0.5 in pjreddie's dialect.
	Threshold float32
	// Overlap is the most that two boxes of one class may overlap and both stay: by default 0.45.
	Overlap float32
	// Letterbox keeps an image's proportions where the dialect would stretch it.
	Letterbox bool
	// TreeThreshold is how probable a class of YOLO9000's tree must be to be named, and not its parent: by default 0.5.
	TreeThreshold float32
	// Tile finds small objects in a large image: it looks at overlapping tiles of several sizes too.
	Tile bool
	// TileSize is the width of the smallest tiles in pixels: by default the network's, or twice that
	// for an image over eight times as large.
	TileSize int
}

// Detect returns the objects in an image, the most probable first.
func (m *Model) Detect(source image.Image, options DetectOptions) ([]Detection, error) {
	results, err := m.DetectBatch([]image.Image{source}, options)
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// DetectBatch is Detect for many images, and faster than one call for each.
func (m *Model) DetectBatch(images []image.Image, options DetectOptions) ([][]Detection, error) {
	return m.DetectContext(context.Background(), images, options)
}

// DetectContext is DetectBatch that gives up between two batches when the context ends.
func (m *Model) DetectContext(ctx context.Context, images []image.Image, options DetectOptions) ([][]Detection, error) {
	if err := m.network.Unusable(); err != nil {
		return nil, err
	}
	if !m.network.IsDetector() {
		return nil, fmt.Errorf("%s has no detection head: use classify", m.network.File.Name)
	}
	pictures, err := m.pictures(images, m.detectFit(options))
	if err != nil {
		return nil, err
	}
	find := m.detect
	if options.Tile {
		find = m.detectInTiles
	}
	found, err := find(ctx, pictures, options)
	if err != nil {
		return nil, err
	}
	results := make([][]Detection, len(found))
	for i, detections := range found {
		results[i] = m.labelled(detections)
	}
	return results, nil
}

func (m *Model) labelled(found []detect.Detection) []Detection {
	all := make([]Detection, len(found))
	for i, d := range found {
		all[i] = Detection{d.Class, detect.Name(d.Class, m.labels), d.Probability, d.X, d.Y, d.W, d.H}
	}
	return all
}

func (m *Model) detectFit(options DetectOptions) picture.Fit {
	if !options.Letterbox && m.network.Last().Type == "detection" {
		return picture.Stretch // YOLOv1 is older than the letterbox
	}
	return data.DetectFit(m.network.Dialect, options.Letterbox || m.letterbox)
}

// Threshold returns the probability that a box must pass under some options.
func (m *Model) Threshold(options DetectOptions) float32 {
	if m.network.Dialect == compute.PJReddie {
		return cmp.Or(options.Threshold, 0.5)
	}
	return cmp.Or(options.Threshold, m.ownThreshold, 0.25)
}

func (m *Model) nms(options DetectOptions) detect.NMS {
	return detect.NMS{Overlap: cmp.Or(options.Overlap, detect.DefaultOverlap), DistancePower: m.network.LastHead().DistancePower}
}

func (m *Model) detect(ctx context.Context, pictures []*lazy.Picture, options DetectOptions) ([][]detect.Detection, error) {
	threshold, nms, fit, shape := m.Threshold(options), m.nms(options), m.detectFit(options), m.network.Input
	results := make([][]detect.Detection, len(pictures))
	err := m.inBatches(ctx, pictures, fit, func(lane *plan.Lane, input nn.Input, first, end int) error {
		found, err := lane.Detect(input, threshold, options.TreeThreshold)
		if err != nil {
			return err
		}
		// A few boxes are resolved before another core has woken.
		const worthACore = 2000
		count := 0
		for _, candidates := range found {
			count += len(candidates)
		}
		parallel.For(min(1+count/worthACore, runtime.GOMAXPROCS(0)), end-first, 1, func(i, _ int) {
			size := pictures[first+i].Size
			place := detect.Fit{Input: image.Pt(shape.W, shape.H), Image: fit.Region(size.X, size.Y, shape)}
			results[first+i] = detect.Resolve(found[i], place, nms)
		})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// Annotate returns a copy of an image with the model's detections drawn on it.
// For an image without pixels, which Detect refuses, the copy is empty.
func (m *Model) Annotate(source image.Image, detections []Detection) *image.RGBA {
	boxes := unlabelled(detections)
	if decoded, ok := source.(picture.Picture); ok {
		if !isWhole(decoded) {
			return new(image.RGBA)
		}
		canvas := decoded.Image()
		detect.Draw(canvas, boxes, m.labels)
		return canvas
	}
	return detect.Annotate(source, boxes, m.labels)
}

// WriteLabels writes detections as a YOLO label file, fit to train on.
func WriteLabels(w io.Writer, detections []Detection) error {
	return detect.WriteLabels(w, unlabelled(detections))
}

func unlabelled(detections []Detection) []detect.Detection {
	boxes := make([]detect.Detection, len(detections))
	for i, d := range detections {
		boxes[i] = detect.Detection{Class: d.Class, Probability: d.Probability, Box: detect.Box{X: d.X, Y: d.Y, W: d.W, H: d.H}}
	}
	return boxes
}
