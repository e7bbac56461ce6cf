package compute

// Epsilon is added to a variance under its square root.
const Epsilon = 1e-5

// Moments takes each channel's mean and variance over all n pixels of In. The variance divides by
// n-1, or by 1 for a single pixel. The rolling values, if present, become
// (1-RollingRate)*rolling + RollingRate*new.
//
// Right after the Conv that writes In, a device may take the sums in that convolution's last stage.
type Moments struct {
	In                           Tensor
	Mean, Variance               Tensor
	RollingMean, RollingVariance Tensor
	RollingRate                  float32
}

// Operands implements Op.
func (op *Moments) Operands(v Visitor) {
	v.reads(&op.In)
	v.writes(&op.Mean, &op.Variance)
	v.updates(&op.RollingMean, &op.RollingVariance)
}

// Fold turns a batch norm into the Scale and Bias of a Conv:
//
//	OutScale = Scale / sqrt(Variance + Epsilon)
//	OutBias  = Bias - Mean*OutScale
type Fold struct {
	Mean, Variance, Scale, Bias Tensor
	OutScale, OutBias           Tensor
}

// Operands implements Op.
func (op *Fold) Operands(v Visitor) {
	v.reads(&op.Mean, &op.Variance, &op.Scale, &op.Bias)
	v.writes(&op.OutScale, &op.OutBias)
}

// Normalize does in one pass all that may follow a convolution. Every stage is optional:
//
//	normal = (In - Mean) / sqrt(Variance + Epsilon)
//	value  = After(Activation(Scale*normal + Bias) + Residual)
//	Out    = dropout(pool(value))
//
// So it is also a plain bias, activation, shortcut or dropout.
type Normalize struct {
	In, Out           Tensor
	Mean, Variance    Tensor // both or neither
	Scale, Bias       Tensor
	Residual          Tensor // shaped like In; never together with Pool
	Activation, After Activation
	// Pool takes the largest of each 2x2 block; the first in row order wins a tie.
	// In's height and width are even, and Out's are half of them.
	Pool    bool
	Dropout Dropout
}

// Operands implements Op.
func (op *Normalize) Operands(v Visitor) {
	v.reads(&op.In, &op.Mean, &op.Variance, &op.Scale, &op.Bias, &op.Residual)
	v.writes(&op.Out)
}

// NormalizeBackward carries a delta back through a Normalize, whose values, pool winners and
// dropout mask it computes anew. With g the delta at Activation's input and n the pixels of In:
//
//	BiasDelta  = sum(g)
//	ScaleDelta = sum(g*normal)
//	InDelta    = Scale/sqrt(Variance+Epsilon) * (g - sum(g)/n - normal*sum(g*normal)/n)
//
// Without Mean and Variance, InDelta = Scale*g. All four outputs are optional.
type NormalizeBackward struct {
	Forward                Normalize // its Out is not used, and its Residual only if After is not Linear
	OutDelta               Tensor
	InDelta, ResidualDelta Tensor
	ScaleDelta, BiasDelta  Tensor // added to under Step.Accumulate or AccumulateParameters

	AccumulateIn, AccumulateResidual, AccumulateParameters bool
}

// Operands implements Op.
func (op *NormalizeBackward) Operands(v Visitor) {
	f := &op.Forward
	v.reads(&f.In, &f.Mean, &f.Variance, &f.Scale, &f.Bias, &op.OutDelta)
	if f.After != Linear {
		v.reads(&f.Residual)
	}
	v.writesOrAdds(op.AccumulateIn, &op.InDelta)
	v.writesOrAdds(op.AccumulateResidual, &op.ResidualDelta)
	v.updates(&op.ScaleDelta, &op.BiasDelta)
}

// Dropout zeroes elements at random and scales the others by 1/(1-Probability).
// The zero value does nothing.
type Dropout struct {
	Probability float32
	Layer       int // keeps the masks of two layers apart
}

// Threshold is the 16-bit draw below which an element is dropped.
func (d Dropout) Threshold() uint32 { return uint32(d.Probability * 65536) }

// Stream returns the stream of a step's masks.
func (d Dropout) Stream(step Step) Stream {
	return NewStream(step.Seed, step.Number, DropoutPurpose+uint32(d.Layer))
}

// Keeps reports whether an element survives. The image's stream is
// d.Stream(step).Image(step.FirstImage + n), and element is (y*W + x)*C + c in the output.
func (d Dropout) Keeps(image Stream, element int) bool {
	return image.Bits(uint32(element>>1))>>(16*(element&1))&0xffff >= d.Threshold()
}
