package detect

import (
	"cmp"
	"math"
	"slices"

	"github.com/darknet/darknet/internal/nearby"
)

// EvaluationThreshold is the probability down to which detections are gathered for an Evaluator.
const EvaluationThreshold = 0.005

// Evaluator computes mean average precision as AlexeyAB's `detector map` does, which is Pascal VOC's
// way: a detection claims the object of its class that it overlaps most, and is right if that overlap
// is enough and no more probable detection has claimed the object.
type Evaluator struct {
	iou     float32
	images  int
	classes []classRecord
}

type classRecord struct {
	objects  int
	verdicts []verdict
}

// verdict is a judged detection; iou is 0 for a wrong one.
type verdict struct{ probability, iou float32 }

// Report is an Evaluator's result. Shares run from 0 to 1.
type Report struct {
	Images int
	// MAP is the mean over all classes. A class without objects counts as 0, as in Darknet.
	MAP     float64
	Classes []ClassReport
	Counts
}

// ClassReport is the result for one class.
type ClassReport struct {
	AP float64
	Counts
}

// Counts describes detections. All but the first two fields count only those above the report's
// threshold.
type Counts struct {
	Objects, Detections   int
	TP, FP, FN            int // right, wrong, and objects missed
	Precision, Recall, F1 float64
	AverageIoU            float64 // a wrong detection counts as 0
}

// NewEvaluator returns an evaluator for which a right detection's IoU exceeds iou.
func NewEvaluator(classes int, iou float32) *Evaluator {
	return &Evaluator{iou: max(iou, 0), classes: make([]classRecord, max(classes, 0))}
}

// Add judges one image's detections, after NMS, against its objects.
// Whatever has a class that the evaluator does not know is passed over.
func (e *Evaluator) Add(detections []Detection, objects []Object) {
	e.images++
	for _, object := range objects {
		if e.knows(object.Class) && !object.Difficult {
			e.classes[object.Class].objects++
		}
	}
	if !slices.IsSortedFunc(detections, byProbability) {
		detections = slices.SortedStableFunc(slices.Values(detections), byProbability)
	}
	for i, claim := range Claims(detections, objects, e.iou) {
		d := detections[i]
		if !e.knows(d.Class) || claim == ClaimsDifficult {
			continue
		}
		judged := verdict{probability: d.Probability}
		if claim >= 0 {
			judged.iou = d.IoU(objects[claim].Box)
		}
		e.classes[d.Class].verdicts = append(e.classes[d.Class].verdicts, judged)
	}
}

// What Claims gives for a detection that finds no object.
const (
	ClaimsNothing   = -1
	ClaimsDifficult = -2 // it counts neither for nor against
)

// Claims returns the object that each detection finds by an Evaluator's rule. The most probable must come first.
func Claims(detections []Detection, objects []Object, iou float32) []int {
	claims, claimed := make([]int, len(detections)), make([]bool, len(objects))
	index := nearby.New(len(objects), func(i int) Box { return objects[i].Box })
	for i, d := range detections {
		switch best, difficult := match(d, objects, index.Around(d.Box), iou); {
		case best < 0 && difficult:
			claims[i] = ClaimsDifficult
		case best < 0 || claimed[best]:
			claims[i] = ClaimsNothing
		default:
			claims[i], claimed[best] = best, true
		}
	}
	return claims
}

func (e *Evaluator) knows(class int) bool { return class >= 0 && class < len(e.classes) }

// match returns the object that a detection claims, or -1, and whether it lies on a difficult one.
func match(d Detection, objects []Object, near []int, least float32) (best int, difficult bool) {
	best, bestIoU := -1, least
	for _, i := range near {
		object := objects[i]
		if object.Class != d.Class {
			continue
		}
		if iou := d.IoU(object.Box); object.Difficult {
			difficult = difficult || iou > least
		} else if iou > bestIoU {
			best, bestIoU = i, iou
		}
	}
	return best, difficult
}

// Report sums up the images so far. Average precision is the mean over a number of evenly spaced
// recall points (11 for VOC 2007, 101 for COCO), or with fewer than 2 the area under the whole curve.
// The threshold, which is 0.25 in Darknet, affects only the Counts.
func (e *Evaluator) Report(points int, threshold float32) Report {
	report := Report{Images: e.images, Classes: make([]ClassReport, len(e.classes))}
	for i, class := range e.classes {
		slices.SortStableFunc(class.verdicts, func(a, b verdict) int { return cmp.Compare(b.probability, a.probability) })
		result := &report.Classes[i]
		result.AP = class.averagePrecision(points)
		result.add(class, threshold)
		result.finish()
		report.add(class, threshold)
		report.MAP += result.AP
	}
	report.MAP = ratio(report.MAP, float64(len(e.classes)))
	report.finish()
	return report
}

// BestThreshold returns the threshold that gives the highest F1 over all classes, in as few digits as will do.
func (e *Evaluator) BestThreshold() (threshold float32, f1 float64) {
	var all []verdict
	objects, right := 0, 0
	for _, class := range e.classes {
		all, objects = append(all, class.verdicts...), objects+class.objects
	}
	slices.SortFunc(all, func(a, b verdict) int { return cmp.Compare(b.probability, a.probability) })
	all = append(all, verdict{})
	for i, v := range all[:len(all)-1] {
		if v.iou > 0 {
			right++
		}
		if score := 2 * float64(right) / float64(objects+i+1); score > f1 && all[i+1].probability < v.probability {
			threshold, f1 = roundBetween(all[i+1].probability, v.probability), score
		}
	}
	return threshold, f1
}

// roundBetween returns a short decimal that is at least low, and less than high.
func roundBetween(low, high float32) float32 {
	for scale := 10.0; scale < 1e8; scale *= 10 {
		if x := float32(math.Round(float64(low+high)/2*scale) / scale); x >= low && x < high && x > 0 {
			return x
		}
	}
	return low
}

func (c classRecord) averagePrecision(points int) float64 {
	// best[k] becomes the highest precision at which more than k objects are found.
	var best []float64
	for rank, v := range c.verdicts {
		if v.iou > 0 {
			best = append(best, float64(len(best)+1)/float64(rank+1))
		}
	}
	sum, highest := 0.0, 0.0
	for k := range slices.Backward(best) {
		highest = max(highest, best[k])
		best[k] = highest
		sum += highest
	}
	if points < 2 {
		return ratio(sum, float64(c.objects))
	}
	sum = 0
	for point := range points {
		needed := max(1, (point*c.objects+points-2)/(points-1))
		if needed <= len(best) {
			sum += best[needed-1]
		}
	}
	return sum / float64(points)
}

func (c *Counts) add(class classRecord, threshold float32) {
	c.Objects += class.objects
	c.Detections += len(class.verdicts)
	for _, v := range class.verdicts {
		switch {
		case v.probability <= threshold:
		case v.iou > 0:
			c.TP++
			c.AverageIoU += float64(v.iou)
		default:
			c.FP++
		}
	}
}

func (c *Counts) finish() {
	c.FN = c.Objects - c.TP
	c.Precision = ratio(float64(c.TP), float64(c.TP+c.FP))
	c.Recall = ratio(float64(c.TP), float64(c.Objects))
	c.F1 = ratio(2*c.Precision*c.Recall, c.Precision+c.Recall)
	c.AverageIoU = ratio(c.AverageIoU, float64(c.TP+c.FP))
}

func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
