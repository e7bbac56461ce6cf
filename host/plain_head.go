package host

import (
	"math"

	"github.com/darknet/darknet/compute"
)

func init() {
	implement(plainHeadOutput)
	implement(plainDetect)
}

// head reads slots and boxes from a head's input.
type head struct {
	compute.Head
	in            view
	rows, columns int
	families      []compute.Family
	objectness    []int   // the channel of each of a cell's slots, in the heads of anchors
	certain       float32 // the objectness of a slot that has none
}

func headOf(h compute.Head) *head {
	rows, columns := h.Cells()
	made := &head{Head: h.Settled(), in: viewOf(h.In), rows: rows, columns: columns, families: compute.Families(h.Parents), certain: 1}
	if box := 4 * made.boxStep(); made.Kind != compute.Grid && !made.decoded() {
		for i := range made.Mask {
			made.objectness = append(made.objectness, i*(box+1+made.Classes)+box)
		}
	}
	return made
}

// slot is one slot's part of a tensor shaped like the head's input.
type slot struct {
	box     []float32 // x, y, w, h, each followed in a Gaussian head by its uncertainty
	object  *float32
	classes []float32
}

// slot returns slot s of image n.
func (h *head) slot(v *view, n, s int) slot {
	cell, cells := s/len(h.Mask), h.rows*h.columns
	if h.Kind == compute.Grid {
		image := v.pixel(n)
		objects := image[cells*h.Classes:]
		return slot{objects[h.Slots()+4*s:][:4], &objects[s], image[cell*h.Classes:][:h.Classes]}
	}
	if h.Kind == compute.DecodedClasses {
		values := v.pixel(n*cells + cell)[s%len(h.Mask)*(4+h.Classes):]
		return slot{values[:4], &h.certain, values[4:][:h.Classes]}
	}
	box := 4 * h.boxStep()
	values := v.pixel(n*cells + cell)[s%len(h.Mask)*(box+1+h.Classes):]
	return slot{values[:box], &values[box], values[box+1:][:h.Classes]}
}

func (h *head) boxStep() int {
	if h.Kind == compute.Gaussian {
		return 2
	}
	return 1
}

func (h *head) anchor(s int) [2]float64 {
	anchor := h.Anchors[h.Mask[s%len(h.Mask)]]
	return [2]float64{float64(anchor.W), float64(anchor.H)}
}

// cell returns a slot's column and row, and the number of columns and rows.
func (h *head) cell(s int) (place, count [2]float64) {
	cell := s / len(h.Mask)
	return [2]float64{float64(cell % h.columns), float64(cell / h.columns)}, [2]float64{float64(h.columns), float64(h.rows)}
}

func (h *head) decoded() bool { return h.Kind == compute.Decoded || h.Kind == compute.DecodedClasses }

func sigmoid(x float32) float64 { return 1 / (1 + math.Exp(-float64(x))) }

func (h *head) squash(x float32) float64 {
	if h.Squared || h.Kind == compute.Grid || h.decoded() {
		return float64(x)
	}
	return sigmoid(x)
}

// coordinates returns x and y within the cell, and w and h as the network gives them.
func (h *head) coordinates(in slot) (c [4]float64) {
	step, scale := h.boxStep(), float64(h.ScaleXY)
	for axis := range 2 {
		c[axis] = scale*h.squash(in.box[axis*step]) - (scale-1)/2
		c[2+axis] = float64(in.box[(2+axis)*step])
	}
	return c
}

func (h *head) box(in slot, s int) (b box) {
	c, anchor := h.coordinates(in), h.anchor(s)
	if h.decoded() {
		return box{centre: [2]float64{c[0] * anchor[0], c[1] * anchor[1]}, size: [2]float64{c[2] * anchor[0], c[3] * anchor[1]}}
	}
	place, count := h.cell(s)
	for axis := range 2 {
		switch size := c[2+axis]; {
		case h.Kind == compute.Grid && h.Squared:
			b.size[axis] = size * size
		case h.Kind == compute.Grid:
			b.size[axis] = size
		case h.Squared:
			b.size[axis] = 4 * size * size * anchor[axis]
		default:
			b.size[axis] = math.Exp(size) * anchor[axis]
		}
		b.centre[axis] = (place[axis] + c[axis]) / count[axis]
		if h.Corner != 0 {
			b.centre[axis] -= float64(h.Corner) * b.size[axis] / 2
		}
	}
	return b
}

// scores writes each class's score, which in a tree is its share among its siblings.
func (h *head) scores(in slot, out []float32) {
	switch {
	case len(h.families) > 0:
		for first := 0; first < h.Classes; first = int(h.families[first].End) {
			end := h.families[first].End
			shares(in.classes[first:end], out[first:end])
		}
	case h.Softmax:
		shares(in.classes, out)
	case h.Unsquashed:
		copy(out, in.classes)
	default:
		for class, value := range in.classes {
			out[class] = float32(h.squash(value))
		}
	}
}

// shares is the softmax.
func shares(in, out []float32) {
	largest, sum := in[0], 0.0
	for _, value := range in {
		largest = max(largest, value)
	}
	for i, value := range in {
		out[i] = float32(math.Exp(float64(value - largest)))
		sum += float64(out[i])
	}
	for i := range in {
		out[i] /= float32(sum)
	}
}

func plainHeadOutput(d *device, op *compute.HeadOutput) kernel {
	h, out := headOf(op.Head), viewOf(op.Out)
	return d.each(op.In.N, func(_ *compute.Step, n int) {
		for s := range h.Slots() {
			from, to := h.slot(&h.in, n, s), h.slot(&out, n, s)
			for i, c := range h.coordinates(from) {
				to.box[i*h.boxStep()] = float32(c)
				if h.Kind == compute.Gaussian {
					to.box[2*i+1] = float32(sigmoid(from.box[2*i+1]))
				}
			}
			if h.Unsquashed {
				copy(to.box, from.box)
			}
			*to.object = float32(h.squash(*from.object))
			h.scores(from, to.classes)
		}
	})
}

// detector gathers the candidates of a Detect.
type detector struct {
	threshold, treeThreshold float32
	hopeless                 float32 // a logit below this is not worth squashing
	scores                   []float32
	out                      []float32
	count                    int
}

func plainDetect(_ *device, op *compute.Detect) kernel {
	var heads []*head
	images, classes := 0, 0
	for _, h := range op.Heads {
		heads, images, classes = append(heads, headOf(h)), h.In.N, max(classes, h.Classes)
	}
	threshold, out := elements[float32](op.Threshold), elements[float32](op.Out)
	d := detector{scores: make([]float32, classes), out: out}
	return func(*compute.Step) {
		d.threshold, d.treeThreshold, d.count = threshold[0], threshold[1], 0
		d.hopeless = hopelessBelow(d.threshold)
		for n := range images {
			for _, h := range heads {
				d.search(h, n)
			}
		}
		out[0] = float32(d.count)
	}
}

// hopelessBelow returns a logit whose logistic is safely under a threshold.
func hopelessBelow(threshold float32) float32 {
	share := float64(min(max(threshold, 0), 1)) * 0.999
	return float32(math.Log(share / (1 - share)))
}

func (d *detector) search(h *head, n int) {
	if h.Squared || h.objectness == nil {
		for s := range h.Slots() {
			d.examine(h, n, s)
		}
		return
	}
	cells := h.rows * h.columns
	for cell := range cells {
		values := h.in.pixel(n*cells + cell)
		for i, channel := range h.objectness {
			if hopeless := values[channel] < d.hopeless; !hopeless {
				d.examine(h, n, cell*len(h.Mask)+i)
			}
		}
	}
}

func (d *detector) examine(h *head, n, s int) {
	in := h.slot(&h.in, n, s)
	objectness := float32(h.squash(*in.object))
	if passes := objectness > d.threshold; !passes && h.Kind != compute.Grid {
		return
	}
	scores := in.classes
	if !h.decoded() {
		scores = d.scores[:h.Classes]
		h.scores(in, scores)
	}
	add := func(class int, probability float32) {
		if d.count++; (d.count+1)*compute.CandidateValues <= len(d.out) {
			b := h.box(in, s)
			copy(d.out[d.count*compute.CandidateValues:], []float32{
				float32(n), float32(class), probability, objectness,
				float32(b.centre[0]), float32(b.centre[1]), float32(b.size[0]), float32(b.size[1]),
			})
		}
	}
	if len(h.families) > 0 {
		switch class, probability := h.descend(scores, d.treeThreshold); {
		case !h.PathProbability:
			add(class, objectness)
		case probability > d.treeThreshold:
			add(class, probability)
		}
		return
	}
	weight := objectness
	if h.Kind == compute.Gaussian {
		weight *= float32(1 - (sigmoid(in.box[1])+sigmoid(in.box[3])+sigmoid(in.box[5])+sigmoid(in.box[7]))/4)
	}
	for class, score := range scores {
		if probability := weight * score; probability > d.threshold {
			add(class, probability)
		}
	}
}

// descend follows the best class of each family down a tree while the path stays probable, and returns
// where it ends, which is at least a root, with the product of the shares on the way.
func (h *head) descend(scores []float32, threshold float32) (class int, probability float32) {
	class, probability = -1, 1
	products := float32(1)
	for first := int32(0); first >= 0; first = h.families[class].FirstChild {
		best := first
		for sibling := first; sibling < h.families[first].End; sibling++ {
			if scores[sibling] > scores[best] {
				best = sibling
			}
		}
		path := probability * scores[best]
		if products *= path; h.PathProbability {
			products = path
		}
		passes := products > threshold
		if passes || class < 0 {
			class, probability = int(best), path
		}
		if !passes {
			break
		}
	}
	return class, probability
}
