package compute

// Multiply sets Out to In*Factor, element by element. In, which is 1 if absent, is shaped like Out.
// Factor is repeated along the images, the pixels and the channels wherever it has only one.
type Multiply struct {
	In, Factor, Out Tensor
	Accumulate      bool
}

// Operands implements Op.
func (op *Multiply) Operands(v Visitor) {
	v.reads(&op.In, &op.Factor)
	v.writesOrAdds(op.Accumulate, &op.Out)
}

// FactorDelta computes the delta of a Multiply's Factor: the sum of In*OutDelta over all the places
// that an element was repeated to.
type FactorDelta struct {
	In, OutDelta, Delta Tensor
	Accumulate          bool
	Parameter           bool // also add under Step.Accumulate
}

// Operands implements Op.
func (op *FactorDelta) Operands(v Visitor) {
	v.reads(&op.In, &op.OutDelta)
	v.writesOrAdds(op.Accumulate || op.Parameter, &op.Delta)
}
