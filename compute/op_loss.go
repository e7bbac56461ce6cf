package compute

// Softmax splits each pixel's channels into Groups equal runs, and takes the softmax of
// In/Temperature over each run.
type Softmax struct {
	In, Out     Tensor
	Groups      int
	Temperature float32
}

// Operands implements Op.
func (op *Softmax) Operands(v Visitor) {
	v.reads(&op.In)
	v.writes(&op.Out)
}

// Measure is a way to score a prediction p against a truth t, with d = t - p.
type Measure uint8

// The measures, each with an element's loss and delta.
const (
	CrossEntropy Measure = iota // -t*ln(max(p, 1e-37)); d, which is the delta before the softmax
	Squared                     // d*d; d
	Absolute                    // |d|; 1 if d > 0, else -1
	Smooth                      // as Squared while |d| < 1, else 2|d| - 1; the sign of d
	Masked                      // as Squared, but 0; 0 where t is NoTruth
	Binary                      // CrossEntropy of p and t plus that of 1-p and 1-t; d, which is the delta before the logistic
)

// NoTruth is Darknet's mark for an output that has no target.
const NoTruth = -1234

// Cost scores Prediction against Truth, which has the same shape.
type Cost struct {
	Measure           Measure
	Prediction, Truth Tensor
	Delta             Tensor // receives Scale times each element's delta
	Losses            Tensor // a vector that receives each image's sum, not scaled
	Scale             float32
	Accumulate        bool // add to Delta
}

// Operands implements Op.
func (op *Cost) Operands(v Visitor) {
	v.reads(&op.Prediction, &op.Truth)
	v.writesOrAdds(op.Accumulate, &op.Delta)
	v.writes(&op.Losses)
}

// Record keeps a step's loss on the device, so that losses can be read back in blocks.
// It stores Scale*sum(Losses) at Step.Number modulo History's length, or adds it there under
// Step.Accumulate. If the sum is not finite and Fault is 0, Fault becomes Step.Number.
type Record struct {
	Losses, History Tensor // vectors
	Fault           Tensor // one Int32
	Scale           float32
}

// Operands implements Op.
func (op *Record) Operands(v Visitor) {
	v.reads(&op.Losses)
	v.updates(&op.History, &op.Fault)
}
