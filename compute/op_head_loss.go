package compute

// Overlap is a way to compare two boxes.
type Overlap int32

// The overlaps. Coordinates is no overlap: it stands for the squared error of x, y, w and h.
const (
	Coordinates Overlap = iota
	IoU
	GIoU
	DIoU
	CIoU
)

// Counts of images seen, below which a head trains differently.
const (
	RegionWarmUp = 12800 // a Region head pulls every slot towards its anchor
	GridWarmUp   = 64000 // a Grid head with RandomSlot gives each truth to a random slot
)

// HeadLoss scores a head against the true boxes; host/plain_head_*.go give the rules.
// Truths whose class is unknown are passed over.
type HeadLoss struct {
	Head
	Truth  Tensor // Float32, one pixel an image, holding its boxes as Batch.Truth does
	Delta  Tensor // shaped like In; receives Scale times the delta
	Losses Tensor // a vector: the first element receives the cost of all images, the others 0
	Scale  float32

	// ClassMap, if present, gives the head's class for each class of the truth.
	ClassMap []int32
	// The weights of the deltas: of boxes, of objectness with and without a truth, and of classes.
	BoxScale, ObjectScale, NoObjectScale, ClassScale float32
	// A slot whose box overlaps a truth by more than IgnoreAbove is not taught that it is empty.
	IgnoreAbove float32
	Focal       bool

	YOLORules
	RegionRules
}

// YOLORules are the settings that only YOLO and Gaussian heads have.
type YOLORules struct {
	BoxLoss Overlap
	// A slot whose box overlaps a truth by more than TruthAbove learns it.
	TruthAbove float32
	// Below 1, every anchor whose AnchorOverlap with a truth exceeds AnchorAbove learns it.
	AnchorAbove      float32
	AnchorOverlap    Overlap
	MaxDelta         float32 // bounds each truth's box deltas
	LabelSmoothing   float32
	UncertaintyScale float32
	ClassWeights     []float32 // optional
	SmoothObjectness bool
	// OverlapCost counts boxes in the cost by their mean overlap, not by their deltas.
	OverlapCost bool
	// AddBoxDeltas has truths that share a slot add their Coordinates deltas. Otherwise the last wins.
	AddBoxDeltas bool
	// IgnoreNeedsClass keeps IgnoreAbove to the slots in which a class scores above 0.25.
	IgnoreNeedsClass bool
}

// RegionRules are the settings that only Region and Grid heads have.
type RegionRules struct {
	Rescore      bool // objectness aims at the box's overlap, not at 1
	MatchAnchors bool // Region: a truth picks its slot by anchor, not by predicted size
	ClassFix     int  // Region: AlexeyAB's classfix
	ForcedSlot   bool // Grid: small truths go to slot 1 and the others to slot 0
	// RandomSlot draws the slot as Bits(cell) of the image's LayerPurpose stream, modulo the slots.
	RandomSlot bool
	// EvenBoxes has a Region head weigh all truths' boxes alike, and not by 2 less their area.
	EvenBoxes bool
	// CostAtInput has a Region head take its cost from the deltas after the logistic function's slope.
	CostAtInput bool
}

// Operands implements Op.
func (op *HeadLoss) Operands(v Visitor) {
	v.reads(&op.In, &op.Truth)
	v.writes(&op.Delta, &op.Losses)
}
