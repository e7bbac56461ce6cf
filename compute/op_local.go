package compute

// Local is a convolution with other filters at every output pixel. Weights is dense Float32, shaped
// {Out.H*Out.W*Out.C, Height, Width, In.C}. Pixels outside the input are 0.
type Local struct {
	Window
	In, Weights, Out Tensor
}

// Operands implements Op.
func (op *Local) Operands(v Visitor) {
	v.reads(&op.In, &op.Weights)
	v.writes(&op.Out)
}

// LocalBackward carries a delta back through a Local.
type LocalBackward struct {
	Window
	OutDelta, Weights, InDelta Tensor
	Accumulate                 bool
}

// Operands implements Op.
func (op *LocalBackward) Operands(v Visitor) {
	v.reads(&op.OutDelta, &op.Weights)
	v.writesOrAdds(op.Accumulate, &op.InDelta)
}

// LocalWeightDelta computes the delta of a Local's weights, and adds it under Step.Accumulate.
type LocalWeightDelta struct {
	Window
	In, OutDelta, WeightDelta Tensor
}

// Operands implements Op.
func (op *LocalWeightDelta) Operands(v Visitor) {
	v.reads(&op.In, &op.OutDelta)
	v.updates(&op.WeightDelta)
}
