package compute

// Norm is a way to normalise the channels x of one pixel.
type Norm uint8

// The norms, each with its result.
const (
	PositiveShare    Norm = iota // max(x, 0) / (ShareEpsilon + sum(max(x, 0)))
	ExponentialShare             // exp(x) / (ShareEpsilon + sum(exp(x)))
	ShiftedShare                 // as ExponentialShare, of x - max(x)
	UnitLength                   // x / sqrt(sum(x*x)), or 0 where all are 0
)

// ShareEpsilon keeps the sums of the shares from 0.
const ShareEpsilon = 1e-4

// ChannelNorm normalises each pixel's channels.
type ChannelNorm struct {
	Norm    Norm
	In, Out Tensor
}

// Operands implements Op.
func (op *ChannelNorm) Operands(v Visitor) {
	v.reads(&op.In)
	v.writes(&op.Out)
}

// ChannelNormBackward carries a delta back through a ChannelNorm. ShiftedShare's maximum counts as
// a constant.
type ChannelNormBackward struct {
	Norm                  Norm
	In, OutDelta, InDelta Tensor
	Accumulate            bool
}

// Operands implements Op.
func (op *ChannelNormBackward) Operands(v Visitor) {
	v.reads(&op.In, &op.OutDelta)
	v.writesOrAdds(op.Accumulate, &op.InDelta)
}

// Response holds the settings of local response normalisation, which turns channel c into
//
//	x[c] * (Kappa + Alpha*(sum(x[j]*x[j]) - x[Size/2]*x[Size/2]))^-Beta
//
// with j from c-(Size-1)/2 to c+Size/2. Channels that do not exist are 0. The subtraction is a slip
// in both Darknets, which their trained weights depend on.
type Response struct {
	Size               int
	Alpha, Beta, Kappa float32
}

// ResponseNorm is local response normalisation.
type ResponseNorm struct {
	Response
	In, Out Tensor
}

// Operands implements Op.
func (op *ResponseNorm) Operands(v Visitor) {
	v.reads(&op.In)
	v.writes(&op.Out)
}

// ResponseNormBackward carries a delta back through a ResponseNorm.
type ResponseNormBackward struct {
	Response
	In, OutDelta, InDelta Tensor
	Accumulate            bool
}

// Operands implements Op.
func (op *ResponseNormBackward) Operands(v Visitor) {
	v.reads(&op.In, &op.OutDelta)
	v.writesOrAdds(op.Accumulate, &op.InDelta)
}
