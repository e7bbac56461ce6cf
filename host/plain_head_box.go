package host

import (
	"math"

	"github.com/darknet/darknet/compute"
)

// box holds x then y in each array.
type box struct{ centre, size [2]float64 }

func (b box) low(axis int) float64  { return b.centre[axis] - b.size[axis]/2 }
func (b box) high(axis int) float64 { return b.centre[axis] + b.size[axis]/2 }
func (b box) area() float64         { return b.size[0] * b.size[1] }

// boxPair holds what the overlaps of a prediction and a truth are made of.
type boxPair struct {
	inner, outer [2]float64 // sizes of the intersection, negative across a gap, and of the enclosure
	distance     float64    // between the centres, squared
	diagonal     float64    // of the enclosure, squared
}

func pairOf(a, b box) (p boxPair) {
	for axis := range 2 {
		p.inner[axis] = min(a.high(axis), b.high(axis)) - max(a.low(axis), b.low(axis))
		p.outer[axis] = max(a.high(axis), b.high(axis)) - min(a.low(axis), b.low(axis))
		p.distance += square(a.centre[axis] - b.centre[axis])
		p.diagonal += square(p.outer[axis])
	}
	return p
}

func (p boxPair) meets() bool { return p.inner[0] > 0 && p.inner[1] > 0 }

func square(x float64) float64 { return x * x }

// aspectAngle is the angle between the diagonals of a truth and a prediction.
func aspectAngle(a, truth box) float64 {
	return math.Atan(truth.size[0]/truth.size[1]) - math.Atan(a.size[0]/a.size[1])
}

// aspectPenalty returns CIoU's penalty for other proportions, and its weight.
func aspectPenalty(angle, iou float64) (penalty, weight float64) {
	penalty = square(2 * angle / math.Pi)
	return penalty, penalty / (1 - iou + penalty + 1e-6)
}

func overlap(kind compute.Overlap, a, truth box) float64 {
	p, shared := pairOf(a, truth), 0.0
	if p.meets() {
		shared = p.inner[0] * p.inner[1]
	}
	union, enclosure := a.area()+truth.area()-shared, p.outer[0]*p.outer[1]
	iou := shared / union
	switch kind {
	case compute.GIoU:
		return iou - (enclosure-union)/enclosure
	case compute.DIoU:
		return iou - math.Pow(p.distance/p.diagonal, 0.6)
	case compute.CIoU:
		penalty, weight := aspectPenalty(aspectAngle(a, truth), iou)
		return iou - p.distance/p.diagonal - weight*penalty
	}
	return iou
}

// overlapDelta says how AlexeyAB's Darknet moves a box's x, y, w and h to raise an overlap. It is near
// the gradient but not it: sizes get twice their share, and a gap counts as a negative intersection.
func overlapDelta(kind compute.Overlap, a, truth box) (delta [4]float64) {
	for axis, size := range a.size {
		if size == 0 {
			a.size[axis] = 1
		}
	}
	p := pairOf(a, truth)
	shared, enclosure := p.inner[0]*p.inner[1], p.outer[0]*p.outer[1]
	union := a.area() + truth.area() - shared
	for axis := range 2 {
		centre, size := &delta[axis], &delta[2+axis]
		// Each edge adds what moving it outwards would gain.
		for edge, beyond := range [2]float64{truth.low(axis) - a.low(axis), a.high(axis) - truth.high(axis)} {
			var gain, sharedGain, enclosureGain, spread float64
			if beyond < 0 {
				sharedGain = p.inner[1-axis]
			} else if beyond > 0 {
				enclosureGain = p.outer[1-axis]
				spread = p.outer[axis] * p.distance / square(p.diagonal)
			}
			unionGain, outwards := a.size[1-axis]-sharedGain, float64(2*edge-1)
			if union > 0 && (p.meets() || kind == compute.IoU) {
				gain = (union*sharedGain - shared*unionGain) / square(union)
			}
			if kind == compute.GIoU {
				gain += (enclosure*unionGain - union*enclosureGain) / square(enclosure)
			}
			*centre += outwards * gain
			*size += gain
			if kind >= compute.DIoU {
				*centre += (truth.centre[axis]-a.centre[axis])/p.diagonal - 2*outwards*spread
				*size += spread
			}
		}
	}
	if kind == compute.CIoU {
		angle := aspectAngle(a, truth)
		_, weight := aspectPenalty(angle, shared/union)
		turn := weight * 8 / square(math.Pi) * angle
		delta[2] += turn * a.size[1]
		delta[3] -= turn * a.size[0]
	}
	return delta
}
