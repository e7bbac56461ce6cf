package compute

// Optimizer is a rule for updating parameters. Below, w is a value, u its Velocity, v its Second
// moment, r is Step.Rate times the segment's RateScale, and g = delta - Decay*Batch*w.
type Optimizer uint8

// The optimizers.
const (
	// SGD: u += g; w += r/Batch * u; u *= Momentum.
	SGD Optimizer = iota
	// Nesterov: u += g; w += r/Batch * (g + Momentum*u); u *= Momentum.
	Nesterov
	// Adam: u = Momentum*u + (1-Momentum)*g; v = Beta2*v + (1-Beta2)*g*g; and with t = Step.Number,
	// w += r * u/(1-Momentum^t) / (sqrt(v/(1-Beta2^t)) + Epsilon).
	Adam
)

// Segment is one array of parameters.
type Segment struct {
	Offset, Count    int // in elements of Update.Values; Offset is a multiple of BufferAlign/4
	RateScale, Decay float32
}

// Update changes all parameters at once. The four vectors have one layout; what no segment covers
// stays as it is. Nothing changes while Fault is not 0.
type Update struct {
	Optimizer                Optimizer
	Values, Deltas, Velocity Tensor
	Second                   Tensor // for Adam only
	Fault                    Tensor // optional, see Record
	Segments                 []Segment
	Batch                    int
	Momentum, Beta2, Epsilon float32
}

// Operands implements Op.
func (op *Update) Operands(v Visitor) {
	v.reads(&op.Deltas, &op.Fault)
	v.updates(&op.Values, &op.Velocity, &op.Second)
}
