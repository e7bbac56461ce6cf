package compute

import "math"

// Crop cuts Out from In and sets each value v to Scale*v + Bias. It takes the middle, rounded up and
// to the left, unless Random is set. Then each image has these draws u(i) from Stream(step).Image:
//
//	0, 1  where the cut lies, from edge to edge, as x and y
//	2     a mirror image if Flip is set and u > 0.5
//	3     a turn about In's centre by (2u-1)*Angle radians
//	4, 5  a saturation of 1 + u*(Saturation-1), inverted if the second is above 0.5; three channels only
//	6, 7  an exposure, likewise
//	8+c   (u-0.5)*Shift is added to channel c's Bias
//
// The adjusted pixels are interpolated bilinearly, with 0 outside In.
type Crop struct {
	In, Out                            Tensor
	Scale, Bias                        float32
	Random, Flip                       bool
	Angle, Saturation, Exposure, Shift float32
	Layer                              int
}

// Operands implements Op.
func (op *Crop) Operands(v Visitor) {
	v.reads(&op.In)
	v.writes(&op.Out)
}

// Stream returns the stream of a step's draws.
func (op *Crop) Stream(step Step) Stream {
	return NewStream(step.Seed, step.Number, LayerPurpose+uint32(op.Layer))
}

// DropBlock zeroes at most one square in each channel of each image, and scales the image by
// elements/(elements not dropped). It is its own backward pass.
//
// With the image's stream s, and the side and threshold of At, channel c has a square if
// s.Bits(3c)>>8 < threshold. Its corner is s.Bits(3c+1) % (W-side+1), s.Bits(3c+2) % (H-side+1).
type DropBlock struct {
	In, Out     Tensor
	Probability float32
	Side        float32
	RampSteps   int // Probability and Side grow from 0 over so many steps
	Layer       int
	Accumulate  bool
}

// Operands implements Op.
func (op *DropBlock) Operands(v Visitor) {
	v.reads(&op.In)
	v.writesOrAdds(op.Accumulate, &op.Out)
}

// At returns a step's stream, the side of its squares and the 24-bit draw below which there is one:
// the chance that at least one pixel starts a square, if each does with Probability/side².
func (op *DropBlock) At(step Step) (stream Stream, side int, threshold uint32) {
	ramp := min(float64(step.Number)/float64(max(op.RampSteps, 1)), 1)
	side = min(max(int(float64(op.Side)*ramp), 1), op.In.W, op.In.H)
	none := math.Pow(1-ramp*float64(op.Probability)/float64(side*side), float64(op.In.W*op.In.H))
	return NewStream(step.Seed, step.Number, DropoutPurpose+uint32(op.Layer)), side, uint32((1 - none) * (1 << 24))
}
