package compute

// MaxPool takes the largest value of each window. Cells outside the input never win, and the first
// in row order wins a tie. A window that lies wholly outside gives -math.MaxFloat32 and cell 0.
type MaxPool struct {
	Window
	In, Out Tensor
	// Winners, optional and shaped like Out, receives r*Width + s of each winning cell.
	// It is Uint8 for windows of up to 256 cells, else Int32.
	Winners Tensor
}

// Operands implements Op.
func (op *MaxPool) Operands(v Visitor) {
	v.reads(&op.In)
	v.writes(&op.Out, &op.Winners)
}

// MaxPoolBackward hands each output's delta to the cell that won.
type MaxPoolBackward struct {
	Window
	OutDelta, Winners, InDelta Tensor
	Accumulate                 bool
}

// Operands implements Op.
func (op *MaxPoolBackward) Operands(v Visitor) {
	v.reads(&op.OutDelta, &op.Winners)
	v.writesOrAdds(op.Accumulate, &op.InDelta)
}

// AveragePool takes the mean of those cells of each window that lie inside the input.
// A window as large as the input is the global average.
type AveragePool struct {
	Window
	In, Out Tensor
}

// Operands implements Op.
func (op *AveragePool) Operands(v Visitor) {
	v.reads(&op.In)
	v.writes(&op.Out)
}

// AveragePoolBackward shares each output's delta among the cells that were averaged.
type AveragePoolBackward struct {
	Window
	OutDelta, InDelta Tensor
	Accumulate        bool
}

// Operands implements Op.
func (op *AveragePoolBackward) Operands(v Visitor) {
	v.reads(&op.OutDelta)
	v.writesOrAdds(op.Accumulate, &op.InDelta)
}
