package compute

// Contrastive teaches a detector's embeddings to tell objects apart; docs/cfg.md gives the rules.
// A pixel of In has one embedding for each anchor of Mask.
//
// The first half of an image's Truth holds its boxes. The second has, in the place of each box's x, a
// whole number that is the same wherever that object is seen, and zeros.
type Contrastive struct {
	In, Truth Tensor // Float32
	Delta     Tensor // Float32, shaped like In
	Losses    Tensor // a vector: the first element receives the sum of the delta's squares, the others 0

	Anchors []Anchor // of the head, as fractions of the input
	Mask    []int
	// Steps is the length of the batch's sequences. Only images at the same step are compared.
	Steps int
	// Negatives is the most other objects that an embedding is pushed away from.
	Negatives                    int
	Temperature, Scale, MaxDelta float32
}

// Operands implements Op.
func (op *Contrastive) Operands(v Visitor) {
	v.reads(&op.In, &op.Truth)
	v.writes(&op.Delta, &op.Losses)
}
