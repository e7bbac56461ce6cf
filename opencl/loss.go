package opencl

import "github.com/darknet/darknet/compute"

func init() {
	register((*compiler).softmax)
	register((*compiler).cost)
	register((*compiler).record)
}

func (c *compiler) softmax(op *compute.Softmax) {
	runs, length := op.In.Pixels()*op.Groups, op.In.C/op.Groups
	l := c.launch("loss.cl", "softmax").tensor("in", op.In).tensor("out", op.Out).define("truth_TYPE", compute.Float32).
		args(runs).divisor(op.Groups).args(length, 1/op.Temperature)
	c.teams(l, runs, length)
}

func (c *compiler) cost(op *compute.Cost) {
	in := op.Prediction
	l := c.launch("loss.cl", "cost").tensor("in", in).tensor("out", op.Delta).tensor("truth", op.Truth).pointer(op.Losses).
		args(in.N, in.H*in.W).divisor(in.C).args(int(op.Measure), op.Scale, op.Accumulate)
	c.teams(l, in.N, in.H*in.W*in.C)
}

func (c *compiler) record(op *compute.Record) {
	c.launch("loss.cl", "record").tensor("in", op.Losses).tensor("out", op.History).define("truth_TYPE", compute.Float32).
		pointer(op.Fault).args(op.Losses.Len(), op.History.Len(), op.Scale).
		stepBits(func(step compute.Step) uint32 { return uint32(step.Number) }).accumulates(false).
		groups(c.groupSize, 1)
}
