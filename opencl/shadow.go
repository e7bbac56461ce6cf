package opencl

import (
	"slices"

	"github.com/darknet/darknet/compute"
)

// shadow is a copy of float32 master weights in the form that a kernel wants. It belongs to the
// master's buffer, and a run that needs it renews it first if that buffer has changed.
type shadow struct {
	buffer
	of    compute.Tensor
	form  compute.Tensor // without its buffer
	key   string         // all else that its values depend on
	renew *program       // needs no scratch memory, and is bound with the first program that needs it
	stale bool
}

func (b *buffer) findShadow(key string, of, form compute.Tensor) *shadow {
	i := slices.IndexFunc(b.shadows, func(s *shadow) bool { return s.of == of && s.form == form && s.key == key })
	if i < 0 {
		return nil
	}
	return b.shadows[i]
}

// shadowed returns the tensor of the given form that derive's op makes from a master.
func (c *compiler) shadowed(of, form compute.Tensor, derive func(to compute.Tensor) compute.Op) compute.Tensor {
	return c.shadowedAs("", of, form, derive)
}

// shadowedAs is shadowed where the form alone does not tell one copy from another.
func (c *compiler) shadowedAs(key string, of, form compute.Tensor, derive func(to compute.Tensor) compute.Op) compute.Tensor {
	master := of.Buffer.(*buffer)
	s := master.findShadow(key, of, form)
	if s == nil {
		memory, err := c.context.NewBuffer(form.Pixels() * form.Stride * form.Type.Size())
		if err != nil {
			c.fail(err)
			return of
		}
		s = &shadow{buffer: buffer{memory: memory}, of: of, form: form, key: key, stale: true}
		to := form
		to.Buffer = &s.buffer
		renewer := c.emitAll([]compute.Op{derive(to)})
		if s.renew = renewer.program; renewer.err != nil {
			s.renew.Release()
			memory.Release()
			c.fail(renewer.err)
			return of
		}
		master.shadows = append(master.shadows, s)
	}
	c.program.needs = appendNew(c.program.needs, s)
	form.Buffer = &s.buffer
	return form
}

// wholeIn returns all of a buffer as one float32 vector, and that vector's form in another type.
func wholeIn(b compute.Buffer, element compute.Type) (whole, form compute.Tensor) {
	whole = compute.Vector(b, 0, b.Bytes()/4)
	return whole, compute.Dense(nil, 0, element, whole.Shape)
}

// rounded returns weights in a 16-bit type, with each tap's channels starting on 16 bytes.
// Most weights need no padding for that. They share one shadow of the whole buffer, which the
// update writes as it goes.
func (c *compiler) rounded(weights compute.Tensor, element compute.Type) compute.Tensor {
	convert := func(from compute.Tensor) func(compute.Tensor) compute.Op {
		return func(to compute.Tensor) compute.Op { return &compute.Copy{In: from, Out: to, Scale: 1} }
	}
	if (weights.C|weights.Offset)%8 != 0 {
		form := compute.Tensor{Shape: weights.Shape, Type: element, Stride: roundUp(weights.C, 8)}
		return c.shadowed(weights, form, convert(weights))
	}
	whole, form := wholeIn(weights.Buffer, element)
	weights.Buffer, weights.Type = c.shadowed(whole, form, convert(whole)).Buffer, element
	return weights
}

// byTap returns depthwise weights as one pixel for each tap, so that channels lie side by side.
func (c *compiler) byTap(weights compute.Tensor) compute.Tensor {
	taps, filters := weights.H*weights.W, weights.N
	form := compute.Dense(nil, 0, compute.Float32, compute.Shape{N: 1, H: 1, W: taps, C: filters})
	return c.shadowed(weights, form, func(to compute.Tensor) compute.Op {
		table := make([]int32, taps*filters)
		for i := range table {
			table[i] = int32(i%filters*taps + i/filters)
		}
		return &compute.Gather{In: weights.Reshaped(form.Shape), Out: to, Table: table, Scale: 1}
	})
}
