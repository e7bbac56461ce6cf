package compute

// Window places a filter or a pool on its input. Cell (r, s) of output pixel (y, x) covers input
// pixel (y*StrideY - PadY + r*Dilation, x*StrideX - PadX + s*Dilation). The output's shape says how
// far the windows go. Strides and Dilation are at least 1.
type Window struct {
	Height, Width    int
	StrideY, StrideX int
	PadY, PadX       int // above and to the left
	Dilation         int
}

// Cells is the number of pixels that the window covers.
func (w Window) Cells() int { return w.Height * w.Width }

// Filter is what the three convolution ops share. Pixels outside the input are 0.
type Filter struct {
	Window
	Groups int // at least 1
}

// Conv is a convolution, and with a 1x1 window a matrix product:
//
//	Out = After(Activation(Scale*conv(In, Weights) + Bias) + Residual)
//
// Weights is dense Float32, shaped {filters, Height, Width, In.C/Groups}. A device may keep its own
// copy of it, packed or rounded, which it renews before a run whenever Device.Write or a run has
// changed the buffer. So within one program no op writes weights before another reads them.
type Conv struct {
	Filter
	In, Weights, Out  Tensor
	Scale, Bias       Tensor // optional, one value a filter
	Residual          Tensor // optional, shaped like Out
	Activation, After Activation
	// Levels are optional, and only for a device whose arithmetic is Int8. With them In may be Uint8 and
	// hold such levels, and Residual may be Uint8 and hold ResidualLevels.
	Levels, ResidualLevels *Levels
}

// Levels make a Conv multiply in 8 bits. A value x of the input's channel c becomes the level
//
//	min(max(round(x*Gains[c] + Zeros[c]), 0), 255)
//
// and stands for (level - Zeros[c]) / Gains[c]. Gains are positive, and Zeros whole numbers from 0 to 255.
// A filter's weights, each over its channel's gain, are rounded to multiples of one unit: a 127th of the
// largest size of such a weight, or of the sum of those of an even channel and the next. So two products
// always fit in 16 bits. Ties go to even. With groups, each has a multiple of 4 input channels.
type Levels struct{ Gains, Zeros []float32 }

// Operands implements Op.
func (op *Conv) Operands(v Visitor) {
	v.reads(&op.In, &op.Weights, &op.Scale, &op.Bias, &op.Residual)
	v.writes(&op.Out)
}

// ConvBackward carries a delta back through conv(In, Weights). It is also a deconvolution's
// forward pass.
type ConvBackward struct {
	Filter
	OutDelta, Weights, InDelta Tensor
	Accumulate                 bool // add to InDelta
}

// Operands implements Op.
func (op *ConvBackward) Operands(v Visitor) {
	v.reads(&op.OutDelta, &op.Weights)
	v.writesOrAdds(op.Accumulate, &op.InDelta)
}

// ConvWeightDelta computes the delta of the weights of conv(In, Weights), shaped like them.
type ConvWeightDelta struct {
	Filter
	In, OutDelta, WeightDelta Tensor
	Accumulate                bool // add to WeightDelta even without Step.Accumulate, for shared weights
}

// Operands implements Op.
func (op *ConvWeightDelta) Operands(v Visitor) {
	v.reads(&op.In, &op.OutDelta)
	v.updates(&op.WeightDelta)
}
