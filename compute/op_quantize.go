package compute

// Quantize stores values as their Levels, for a Conv to read. Out is Uint8 and shaped like In.
// A device that does it within the op that writes In need not round to In's type first.
type Quantize struct {
	In, Out Tensor
	Levels  Levels
	// Last says that nothing reads In afterwards, so that such a device need not write it at all.
	Last bool
}

// Operands implements Op.
func (op *Quantize) Operands(v Visitor) {
	v.reads(&op.In)
	v.writes(&op.Out)
}
