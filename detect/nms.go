package detect

import (
	"cmp"
	"math"
	"slices"
)

// DefaultOverlap is the overlap above which Darknet suppresses a box.
const DefaultOverlap = 0.45

// NMS is non-maximum suppression: a box goes when it overlaps a more probable one of its class.
type NMS struct {
	// Overlap is the most that two boxes may overlap and both stay. With 0 all boxes stay.
	Overlap float32
	// DistancePower, unless 0, spares boxes whose centres lie apart: their overlap is the IoU less
	// (centre distance² / enclosing diagonal²)^DistancePower. It is 0.6 for nms_kind=greedynms
	// and beta_nms for diounms.
	DistancePower float32
}

// apply returns the detections that stay, the most probable first. It reuses their slice.
func (n NMS) apply(detections []Detection) []Detection {
	if n.Overlap > 0 {
		slices.SortStableFunc(detections, func(a, b Detection) int {
			return cmp.Or(cmp.Compare(a.Class, b.Class), byProbability(a, b))
		})
		kept, classStart := detections[:0], 0
		for _, d := range detections {
			if len(kept) > 0 && kept[classStart].Class != d.Class {
				classStart = len(kept)
			}
			if !n.hides(kept[classStart:], d.Box) {
				kept = append(kept, d)
			}
		}
		detections = kept
	}
	slices.SortStableFunc(detections, byProbability)
	return detections
}

func byProbability(a, b Detection) int { return cmp.Compare(b.Probability, a.Probability) }

func (n NMS) hides(better []Detection, b Box) bool {
	for i := range better {
		a := better[i].Box
		// Most pairs lie apart, which one well-predicted branch shows.
		dx, dy, w, h := 2*(a.X-b.X), 2*(a.Y-b.Y), a.W+b.W, a.H+b.H
		if math.Float32bits(dx*dx-w*w)&math.Float32bits(dy*dy-h*h)>>31 == 0 {
			continue
		}
		if iou := a.IoU(b); iou > n.Overlap && iou-n.distance(a, b) > n.Overlap {
			return true
		}
	}
	return false
}

func (n NMS) distance(a, b Box) float32 {
	if n.DistancePower == 0 {
		return 0
	}
	w := max(a.X+a.W/2, b.X+b.W/2) - min(a.X-a.W/2, b.X-b.W/2)
	h := max(a.Y+a.H/2, b.Y+b.H/2) - min(a.Y-a.H/2, b.Y-b.H/2)
	dx, dy := a.X-b.X, a.Y-b.Y
	return float32(math.Pow(float64((dx*dx+dy*dy)/(w*w+h*h)), float64(n.DistancePower)))
}
