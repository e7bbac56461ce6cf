package compute

// Siblings returns where each run of equal parents starts, and after those the number of classes.
func Siblings(parents []int32) []int32 {
	var starts []int32
	for i, parent := range parents {
		if i == 0 || parent != parents[i-1] {
			starts = append(starts, int32(i))
		}
	}
	return append(starts, int32(len(parents)))
}

// TreeSoftmax takes the softmax of In/Temperature over each run of siblings among a pixel's channels.
type TreeSoftmax struct {
	In, Out     Tensor
	Parents     []int32 // of each channel: an earlier one, or -1
	Temperature float32
}

// Operands implements Op.
func (op *TreeSoftmax) Operands(v Visitor) {
	v.reads(&op.In)
	v.writes(&op.Out)
}

// TreeCost scores a TreeSoftmax of one pixel an image. The true class is the first largest of Truth.
// It and each of its ancestors is scored by CrossEntropy among its siblings; the delta of every
// other class is 0. An image whose Truth has nothing above 0 has no loss and no delta.
type TreeCost struct {
	Prediction, Truth Tensor
	Delta             Tensor
	Losses            Tensor // a vector that receives each image's sum
	Parents           []int32
}

// Operands implements Op.
func (op *TreeCost) Operands(v Visitor) {
	v.reads(&op.Prediction, &op.Truth)
	v.writes(&op.Delta, &op.Losses)
}
