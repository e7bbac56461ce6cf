package compute

// Copy sets Out to Scale*In + Keep*Out. The shapes are equal; the types may differ, and In may be
// Uint8. With Keep 0, Out is not read.
type Copy struct {
	In, Out     Tensor
	Scale, Keep float32
}

// Operands implements Op.
func (op *Copy) Operands(v Visitor) {
	v.reads(&op.In)
	v.writesOrAdds(op.Keep != 0, &op.Out)
}

// Fill sets every element of Out to Value.
type Fill struct {
	Out   Tensor
	Value float32
}

// Operands implements Op.
func (op *Fill) Operands(v Visitor) { v.writes(&op.Out) }

// Gather rearranges each image by a table: element i of Out's image is Scale times element Table[i]
// of In's, or 0 where the table is negative. Elements count as (y*W + x)*C + c. It serves every
// change of order, such as Darknet's flattening and reorg, and with the inverse table their deltas.
type Gather struct {
	In, Out    Tensor
	Table      []int32
	Scale      float32
	Accumulate bool
}

// Operands implements Op.
func (op *Gather) Operands(v Visitor) {
	v.reads(&op.In)
	v.writesOrAdds(op.Accumulate, &op.Out)
}

// Upsample repeats each pixel of In Factor times along both axes, times Scale.
type Upsample struct {
	In, Out    Tensor
	Factor     int
	Scale      float32
	Accumulate bool
}

// Operands implements Op.
func (op *Upsample) Operands(v Visitor) {
	v.reads(&op.In)
	v.writesOrAdds(op.Accumulate, &op.Out)
}

// Downsample sums each block of Factor x Factor pixels, times Scale.
// It and Upsample are each other's backward pass.
type Downsample struct {
	In, Out    Tensor
	Factor     int
	Scale      float32
	Accumulate bool
}

// Operands implements Op.
func (op *Downsample) Operands(v Visitor) {
	v.reads(&op.In)
	v.writesOrAdds(op.Accumulate, &op.Out)
}
