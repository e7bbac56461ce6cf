package opencl

import (
	"math"

	"github.com/darknet/darknet/compute"
)

func init() { register((*compiler).update) }

func (c *compiler) update(op *compute.Update) {
	var chunks []uint32
	chunkSize := 4 * c.groupSize
	for _, s := range op.Segments {
		for done := 0; done < s.Count; done += chunkSize {
			chunks = append(chunks, uint32(s.Offset+done), uint32(min(s.Count-done, chunkSize)),
				math.Float32bits(s.RateScale), math.Float32bits(s.Decay))
		}
	}
	if len(chunks) == 0 {
		return
	}
	width := 1
	if (op.Values.Offset|op.Deltas.Offset|op.Velocity.Offset|op.Second.Offset)%4 == 0 {
		width = 4
	}
	unbias := func(beta float32) func(compute.Step) float32 {
		if op.Optimizer != compute.Adam {
			return func(compute.Step) float32 { return 0 }
		}
		return func(step compute.Step) float32 {
			return float32(1 / (1 - math.Pow(float64(beta), float64(step.Number))))
		}
	}
	fault := op.Fault
	fault.Type = compute.Int32
	c.launch("update.cl", "update").define("WIDTH", width).
		tensor("values", op.Values).tensor("deltas", op.Deltas).tensor("velocity", op.Velocity).tensor("second", op.Second).
		tensor("shadow", c.shadowToKeep(op)).tensor("fault", fault).
		args(bufferArgument{c.constant(compute.Int32, compute.Bytes(chunks)).Buffer}).
		setting("OPTIMIZER", int(op.Optimizer)).args(float32(op.Batch), op.Momentum, op.Beta2, op.Epsilon).
		stepFloat(func(step compute.Step) float32 { return step.Rate }).
		stepFloat(unbias(op.Momentum)).stepFloat(unbias(op.Beta2)).
		groups(c.groupSize, len(chunks)/4)
}

// shadowToKeep returns the 16-bit copy of the values that the update can keep fresh, if there is one.
// It cannot when another op of the program changes them too.
func (c *compiler) shadowToKeep(update *compute.Update) compute.Tensor {
	values := update.Values
	whole, form := wholeIn(values.Buffer, c.info.Training.Type)
	s := values.Buffer.(*buffer).findShadow("", whole, form)
	for _, op := range c.ops {
		op.Operands(func(t *compute.Tensor, access compute.Access) {
			if op != update && t.Buffer == values.Buffer && access&compute.Writes != 0 {
				s = nil
			}
		})
	}
	if s == nil {
		return compute.Tensor{}
	}
	c.program.needs, c.program.keeps = appendNew(c.program.needs, s), appendNew(c.program.keeps, s)
	values.Buffer, values.Type = &s.buffer, s.form.Type
	return values
}
