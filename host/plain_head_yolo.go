package host

import (
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
)

// teachYOLO follows the three rounds of docs/cfg.md for a YOLO or Gaussian head.
func (t *teacher) teachYOLO() {
	for s := range t.Slots() {
		t.teachBackground(t.pupil(s))
	}
	for _, truth := range t.truths {
		shape, first := box{size: truth.size}, t.firstSlot(truth.box)
		best := t.bestAnchor(shape)
		for i, anchor := range t.Mask {
			near := t.op.AnchorAbove < 1 &&
				overlap(t.op.AnchorOverlap, box{size: t.anchor(i)}, shape) > float64(t.op.AnchorAbove)
			if (anchor == best || near) && slices.Index(t.Mask, anchor) == i {
				t.teachMatch(t.pupil(first+i), truth)
			}
		}
	}
	for s, taught := range t.taught {
		if !taught {
			continue
		}
		if delta := t.slot(&t.deltas, t.image, s); t.Kind == compute.Gaussian || t.op.AnchorAbove < 1 && *delta.object != 0 {
			shareAmongClasses(delta)
		}
	}
}

func (t *teacher) bestAnchor(shape box) (best int) {
	highest := 0.0
	for i, anchor := range t.Anchors {
		if iou := overlap(compute.IoU, box{size: [2]float64{float64(anchor.W), float64(anchor.H)}}, shape); iou > highest {
			best, highest = i, iou
		}
	}
	return best
}

func (t *teacher) teachBackground(p pupil) {
	op := t.op
	p.aim(0, op.NoObjectScale)
	truth, iou := t.nearest(p.box)
	if truth == nil {
		return
	}
	if iou > float64(op.IgnoreAbove) && (!op.IgnoreNeedsClass || t.seesAClass(p.in)) {
		switch {
		case !op.SmoothObjectness:
			*p.delta.object = 0
		case t.Kind == compute.Gaussian:
			p.aim(iou*iou, op.ObjectScale)
			t.teachClass(&p, truth.class)
		default:
			p.aim(iou, op.ObjectScale)
		}
	}
	if iou > float64(op.TruthAbove) {
		p.aim(1, op.ObjectScale)
		t.teachClass(&p, truth.class)
		if op.SmoothObjectness {
			p.aim(iou*iou, op.ObjectScale)
			p.delta.classes[truth.class] = t.classWeight(truth.class) * (float32(iou*iou) - t.scores[truth.class])
		}
		t.teachBox(&p, *truth)
	}
}

func (t *teacher) seesAClass(in slot) bool { return t.squash(slices.Max(in.classes)) > 0.25 }

func (t *teacher) classWeight(class int) float32 {
	if len(t.op.ClassWeights) == 0 {
		return 1
	}
	return t.op.ClassWeights[class]
}

func (t *teacher) teachMatch(p pupil, truth trueBox) {
	t.teachBox(&p, truth)
	t.teachClass(&p, truth.class)
	if !t.op.SmoothObjectness || t.Kind == compute.Gaussian || *p.delta.object == 0 {
		p.aim(1, t.op.ObjectScale*t.classWeight(truth.class))
	}
	measure := compute.IoU
	if t.op.BoxLoss == compute.GIoU {
		measure = compute.GIoU
	}
	t.cost.misfit += 1 - overlap(measure, p.box, truth.box)
	t.cost.matches++
}

// teachClass sets all class deltas for a slot's first truth, and only its own for each later one.
func (t *teacher) teachClass(p *pupil, class int) {
	op := t.op
	t.head.scores(p.in, t.scores)
	switch {
	case t.taught[p.s]:
		p.delta.classes[class] = t.classWeight(class) * (1 - op.LabelSmoothing/2 - t.scores[class])
	case op.Focal:
		teachOneOf(class, t.scores, p.delta.classes, focalWeight(t.scores[class]), 0)
	default:
		teachOneOf(class, t.scores, p.delta.classes, 1, op.LabelSmoothing)
		if len(op.ClassWeights) > 0 {
			p.delta.classes[class] *= op.ClassWeights[class] * op.ClassScale
		}
	}
	t.taught[p.s] = true
}

func (t *teacher) teachBox(p *pupil, truth trueBox) {
	op, errors := t.op, t.coordinateErrors(p, truth.box)
	smallness, scale := 2-truth.area(), float64(op.BoxScale*t.classWeight(truth.class))
	var deltas [4]float64
	for i, e := range errors {
		deltas[i] = smallness * e
		if t.Kind == compute.Gaussian {
			mean, uncertainty := gaussianDeltas(e, sigmoid(p.in.box[2*i+1]))
			deltas[i] = smallness * mean
			p.delta.box[2*i+1] += t.bounded(float64(op.UncertaintyScale) * smallness * uncertainty)
		}
	}
	if op.BoxLoss != compute.Coordinates {
		deltas = overlapDelta(op.BoxLoss, p.box, truth.box)
		for axis := range 2 {
			deltas[axis] += float64(t.Corner) * deltas[2+axis] / 2
			if !t.Squared {
				deltas[2+axis] *= math.Exp(float64(p.in.box[(2+axis)*t.boxStep()]))
			}
		}
	}
	for i, delta := range deltas {
		switch to := &p.delta.box[i*t.boxStep()]; {
		case t.Kind == compute.Gaussian || op.BoxLoss != compute.Coordinates:
			*to += t.bounded(scale * delta)
		case op.AddBoxDeltas:
			*to += float32(scale * delta)
		default:
			*to = float32(scale * delta)
		}
	}
}

// gaussianDeltas raise the likelihood of an error under a bell of width sigma.
func gaussianDeltas(e, sigma float64) (mean, uncertainty float64) {
	z, widened := e/sigma, sigma+0.3
	density := math.Exp(-z*z/2) / (math.Sqrt(2*math.Pi) * widened)
	weight := density / (density + 1e-9) / 2
	return weight * z / sigma, weight * (z*z/sigma - 1/widened)
}

func (t *teacher) bounded(delta float64) float32 {
	if finite := math.Abs(delta) <= math.MaxFloat32; !finite {
		return 0
	}
	return min(max(float32(delta), -t.op.MaxDelta), t.op.MaxDelta)
}

// shareAmongClasses divides a slot's box deltas by the number of classes that it is taught to raise.
func shareAmongClasses(delta slot) {
	var raised float32
	for _, d := range delta.classes {
		if d > 0 {
			raised++
		}
	}
	for i := range delta.box {
		delta.box[i] /= max(raised, 1)
	}
}
