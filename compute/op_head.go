package compute

// HeadKind says how a detection head's input is laid out and read.
type HeadKind int32

// The kinds of head. Each cell of a head's grid predicts one box for each of its anchors, and each
// such prediction is a slot. In all kinds but Grid a pixel is a cell, and its channels hold the slots
// one after another.
const (
	// YOLO slots are x, y, w, h, objectness and the classes. All but w and h pass through the logistic
	// function, unless the head is Squared.
	YOLO HeadKind = iota
	// Gaussian slots are YOLO's with a logistic uncertainty after each of x, y, w and h.
	Gaussian
	// Region slots are YOLO's, but the classes may pass through a softmax instead.
	Region
	// Grid is YOLOv1's head. An image is one pixel that holds every cell's classes, then every slot's
	// objectness, then every slot's x, y, w, h. Only Softmax squashes anything.
	Grid
	// Decoded slots are a box's centre and size, in units of the anchor, then its objectness and the
	// classes. Nothing is squashed, and only Detect takes such a head.
	Decoded
	// DecodedClasses slots are Decoded ones without the objectness, which is 1.
	DecodedClasses
)

// Anchor is the size of a box, as fractions of the network's input.
type Anchor struct{ W, H float32 }

// Head says how to read boxes from a tensor. With squashed values, the box of a slot in column i and
// row j has the size exp(w)*anchor.W by exp(h)*anchor.H, and its reference point is
//
//	((i + ScaleXY*x - (ScaleXY-1)/2) / columns, (j + ScaleXY*y - (ScaleXY-1)/2) / rows)
//
// host/plain_head.go has all the formulas.
type Head struct {
	Kind HeadKind
	// Dialect stands for a set of the rules below and in HeadLoss: see Settled. No kernel reads it.
	//
	// Deprecated: set the rules, or call HeadLoss.Follow.
	Dialect Dialect
	In      Tensor
	Classes int
	// Anchors are those of all heads that share the truths, and Mask picks one for each slot of a
	// cell. A Grid head's are all 1 x 1.
	Anchors []Anchor
	Mask    []int
	Side    int // a Grid head's cells along each axis
	ScaleXY float32
	// Squared makes the size 4*w*w*anchor.W in a YOLO head, and w*w in place of w in a Grid head.
	Squared bool
	// Corner says what the reference point is: -1 the top left, 0 the centre, 1 the bottom right.
	Corner int
	// Softmax is taken over the classes.
	Softmax bool
	// Unsquashed has a Region head leave the classes as they are, unless it takes a softmax, and x and y
	// too in its HeadOutput.
	Unsquashed bool
	// Parents, if present, arranges a Region head's classes in a tree. A parent precedes its children,
	// roots have -1, and the softmax is taken over each run of classes with one parent.
	Parents []int32
	// PathProbability judges a class of a tree by the product of the shares on the way to it, which is
	// then its candidate's probability. Otherwise the product of all those products is judged, a root
	// always passes, and the probability is the objectness.
	PathProbability bool
}

// Cells returns the size of the head's grid.
func (h *Head) Cells() (rows, columns int) {
	if h.Kind == Grid {
		return h.Side, h.Side
	}
	return h.In.H, h.In.W
}

// Slots is the number of boxes that the head predicts for one image.
func (h *Head) Slots() int {
	rows, columns := h.Cells()
	return rows * columns * len(h.Mask)
}

// Family locates a class in a tree.
type Family struct {
	Parent     int32
	First, End int32 // the run of the class and its siblings
	FirstChild int32 // -1 for a leaf
}

// Families returns each class's place in a tree, which is given as Head.Parents is.
func Families(parents []int32) []Family {
	families := make([]Family, len(parents))
	for first, end := 0, 0; first < len(families); first = end {
		parent := parents[first]
		for end < len(families) && parents[end] == parent {
			end++
		}
		for class := first; class < end; class++ {
			families[class] = Family{Parent: parent, First: int32(first), End: int32(end), FirstChild: -1}
		}
		if parent >= 0 {
			families[parent].FirstChild = int32(first)
		}
	}
	return families
}

// HeadOutput writes what Darknet holds as a head's output: the squashed values, with ScaleXY applied,
// shaped like In.
type HeadOutput struct {
	Head
	Out Tensor
}

// Operands implements Op.
func (op *HeadOutput) Operands(v Visitor) {
	v.reads(&op.In)
	v.writes(&op.Out)
}

// Candidate is one class of one slot whose probability is above a threshold.
type Candidate struct {
	Class                   int
	Probability, Objectness float32
	X, Y, W, H              float32 // centre and size, as fractions of the network's input
}

// CandidateValues is the length of a candidate in Detect.Out: its image, then Candidate's fields.
const CandidateValues = 8

// Detect lists the candidates of all heads by image, head, row, column, anchor and class.
//
// A probability is objectness times the class's score, and in a Gaussian head times 1 less the mean
// uncertainty. Except in a Grid head, the objectness must pass the threshold too. A slot of a tree has
// at most one candidate, the deepest class on the most probable path that passes the second threshold.
type Detect struct {
	Heads     []Head
	Threshold Tensor // two values: for a candidate, and for a path down a tree
	// Out is a vector. Its first value receives the number of candidates, even if not all fit.
	// From value CandidateValues on it receives as many as fit; the rest stays as it is.
	Out Tensor
}

// Operands implements Op.
func (op *Detect) Operands(v Visitor) {
	for i := range op.Heads {
		v.reads(&op.Heads[i].In)
	}
	v.reads(&op.Threshold)
	v.updates(&op.Out)
}

// Capacity is the number of candidates that Out has room for.
func (op *Detect) Capacity() int { return op.Out.Len()/CandidateValues - 1 }
