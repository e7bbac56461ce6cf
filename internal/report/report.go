// Package report writes an evaluation as one static page: the figures, precision-recall curves, the
// confusion matrix and the worst images.
package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/darknet/darknet/detect"
	"github.com/darknet/darknet/internal/engine"
	"github.com/darknet/darknet/picture"
)

const (
	worstShown    = 24
	thumbnailSide = 640
	// nothing is the class of the background, which a missed object is taken for and a false box lies on.
	nothing = -1
)

// Report gathers the images of an evaluation. Its memory does not grow with their number.
type Report struct {
	detector       bool
	threshold, iou float32
	confusion      map[confusion]int
	worst          []mistake // the worst first
	images, faulty int
}

type confusion struct{ truth, guess int }

// mistake is an image that the model got wrong.
type mistake struct {
	name    string
	picture picture.Picture
	badness float64
	// A classifier's.
	confusion
	probability float32
	// A detector's.
	right, wrong []detect.Detection
	missed       []detect.Object
}

// New returns an empty report. A detector's boxes count above a threshold, and are right above an IoU.
func New(detector bool, threshold, iou float32) *Report {
	return &Report{detector: detector, threshold: threshold, iou: iou, confusion: map[confusion]int{}}
}

// Add takes one image, and keeps a small copy if it is among the worst so far.
func (r *Report) Add(o engine.Outcome) {
	var m mistake
	if r.images++; r.detector {
		m = r.judgeBoxes(o)
	} else {
		m = r.judgeClass(o)
	}
	if m.badness == 0 {
		return
	}
	r.faulty++
	place, _ := slices.BinarySearchFunc(r.worst, m.badness, func(kept mistake, badness float64) int {
		return cmp.Or(cmp.Compare(badness, kept.badness), -1)
	})
	if place == worstShown {
		return
	}
	longest := max(o.Picture.Width, o.Picture.Height, thumbnailSide)
	m.name, m.picture = o.Name, o.Picture.Shrink(o.Picture.Width*thumbnailSide/longest, o.Picture.Height*thumbnailSide/longest)
	if m.name == "" {
		m.name = fmt.Sprint("image ", r.images)
	}
	r.worst = slices.Insert(r.worst[:min(len(r.worst), worstShown-1)], place, m)
}

// judgeClass ranks an image by how sure the model is of the wrong class.
func (r *Report) judgeClass(o engine.Outcome) mistake {
	m := mistake{confusion: confusion{o.Class, o.Predictions[0].Class}, probability: o.Predictions[0].Probability}
	if r.confusion[m.confusion]++; m.truth != m.guess {
		m.badness = 1 + max(float64(m.probability), 0)
	}
	return m
}

// judgeBoxes ranks an image by its missed and false boxes. In the confusion matrix a false box that lies
// on a missed object of another class is one confusion, and not two.
func (r *Report) judgeBoxes(o engine.Outcome) (m mistake) {
	detections := slices.DeleteFunc(slices.Clone(o.Detections), func(d detect.Detection) bool { return d.Probability <= r.threshold })
	found := make([]bool, len(o.Objects))
	for i, claim := range detect.Claims(detections, o.Objects, r.iou) {
		switch d := detections[i]; claim {
		case detect.ClaimsDifficult:
		case detect.ClaimsNothing:
			m.wrong = append(m.wrong, d)
		default:
			m.right, found[claim] = append(m.right, d), true
			r.confusion[confusion{d.Class, d.Class}]++
		}
	}
	for i, object := range o.Objects {
		if !found[i] && !object.Difficult {
			m.missed = append(m.missed, object)
		}
	}
	unexplained := slices.Clone(m.missed)
	for _, d := range m.wrong {
		truth := nothing
		if i := slices.IndexFunc(unexplained, func(o detect.Object) bool { return o.Class != d.Class && d.IoU(o.Box) > r.iou }); i >= 0 {
			truth = unexplained[i].Class
			unexplained = slices.Delete(unexplained, i, i+1)
		}
		r.confusion[confusion{truth, d.Class}]++
	}
	for _, object := range unexplained {
		r.confusion[confusion{object.Class, nothing}]++
	}
	m.badness = float64(len(m.wrong) + len(m.missed))
	return m
}
