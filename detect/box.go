// Package detect turns a detector's candidates into results and judges them: boxes, non-maximum
// suppression, mean average precision, class names and annotated pictures.
// It runs no network and knows no device.
package detect

import (
	"image"

	"github.com/darknet/darknet/compute"
)

// Box is a centre and a size, as fractions of an image.
type Box struct{ X, Y, W, H float32 }

// Object is a labelled box.
type Object struct {
	Class int
	Box
	// Difficult objects, as Pascal VOC has them, count neither when found nor when missed.
	Difficult bool
}

// Detection is a box that a network found.
type Detection struct {
	Class                   int
	Probability, Objectness float32
	Box
}

// IoU returns the area that two boxes share over the area that they cover.
func (b Box) IoU(other Box) float32 {
	w := min(b.X+b.W/2, other.X+other.W/2) - max(b.X-b.W/2, other.X-other.W/2)
	h := min(b.Y+b.H/2, other.Y+other.H/2) - max(b.Y-b.H/2, other.Y-other.H/2)
	if w > 0 && h > 0 {
		return w * h / (b.W*b.H + other.W*other.H - w*h)
	}
	return 0
}

// Fit says where an image lay in a network's input, in pixels. The zero Fit is a stretched image.
type Fit struct {
	Input image.Point     // the input's size
	Image image.Rectangle // less than the input for a letterbox
}

// toImage converts a box from fractions of the network's input to fractions of the image.
func (f Fit) toImage(b Box) Box {
	if f.Image.Empty() || f.Image == (image.Rectangle{Max: f.Input}) {
		return b
	}
	w, h := float32(f.Image.Dx()), float32(f.Image.Dy())
	zoomX, zoomY := float32(f.Input.X)/w, float32(f.Input.Y)/h
	return Box{b.X*zoomX - float32(f.Image.Min.X)/w, b.Y*zoomY - float32(f.Image.Min.Y)/h, b.W * zoomX, b.H * zoomY}
}

// Resolve turns one image's candidates into its detections, the most probable first.
// Boxes are not clipped to the image; those that are not finite are left out.
func Resolve(candidates []compute.Candidate, fit Fit, nms NMS) []Detection {
	detections := make([]Detection, 0, len(candidates))
	for _, c := range candidates {
		box := fit.toImage(Box{c.X, c.Y, c.W, c.H})
		if finite(box.X+box.Y+box.W+box.H) && finite(c.Probability) {
			detections = append(detections, Detection{c.Class, c.Probability, c.Objectness, box})
		}
	}
	return nms.apply(detections)
}

func finite(x float32) bool { return x*0 == 0 }
