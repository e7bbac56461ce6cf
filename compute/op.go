package compute

// Op describes one piece of work. Every op is a pointer to a struct of this package, whose comment
// is its specification. Unless that says otherwise, an op's outputs do not overlap its inputs.
type Op interface {
	// Operands calls visit for each tensor that is present, so that a planner can place them.
	Operands(visit Visitor)
}

// Visitor receives an op's tensors. It may change them.
type Visitor func(t *Tensor, access Access)

// Access says what an op does with a tensor.
type Access uint8

// The kinds of access. Writes alone means that every element is overwritten.
const (
	Reads Access = 1 << iota
	Writes
)

func (v Visitor) each(access Access, tensors ...*Tensor) {
	for _, t := range tensors {
		if t.Present() {
			v(t, access)
		}
	}
}

func (v Visitor) reads(tensors ...*Tensor)   { v.each(Reads, tensors...) }
func (v Visitor) writes(tensors ...*Tensor)  { v.each(Writes, tensors...) }
func (v Visitor) updates(tensors ...*Tensor) { v.each(Reads|Writes, tensors...) }

func (v Visitor) writesOrAdds(accumulate bool, t *Tensor) {
	if accumulate {
		v.updates(t)
	} else {
		v.writes(t)
	}
}
