package results

import (
	"cmp"
	"slices"

	"github.com/darknet/darknet/detect"
)

// Recall counts how many objects a detector proposes a box for, whatever its class, as Darknet's
// "detector recall" does.
type Recall struct {
	Images    int     `json:"images"`
	Proposals int     `json:"proposals"`
	Objects   int     `json:"objects"`
	Found     int     `json:"found"`    // the objects that a proposal overlaps by more than a half
	Overlaps  float64 `json:"overlaps"` // the sum of each object's best IoU
}

// Add counts one image. Of boxes that overlap by more than 0.4, the most probable is the proposal.
func (r *Recall) Add(detections []detect.Detection, objects []detect.Object) {
	var proposals []detect.Box
	for _, d := range slices.SortedStableFunc(slices.Values(detections), func(a, b detect.Detection) int { return cmp.Compare(b.Probability, a.Probability) }) {
		if !slices.ContainsFunc(proposals, func(kept detect.Box) bool { return kept.IoU(d.Box) > 0.4 }) {
			proposals = append(proposals, d.Box)
		}
	}
	r.Images, r.Proposals, r.Objects = r.Images+1, r.Proposals+len(proposals), r.Objects+len(objects)
	for _, object := range objects {
		best := 0.0
		for _, proposal := range proposals {
			best = max(best, float64(proposal.IoU(object.Box)))
		}
		if r.Overlaps += best; best > 0.5 {
			r.Found++
		}
	}
}
