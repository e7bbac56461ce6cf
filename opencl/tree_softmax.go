package opencl

import "github.com/darknet/darknet/compute"

func init() {
	register((*compiler).treeSoftmax)
	register((*compiler).treeCost)
}

func (c *compiler) treeSoftmax(op *compute.TreeSoftmax) {
	starts := compute.Siblings(op.Parents)
	count := op.In.Pixels() * (len(starts) - 1)
	c.launch("tree_softmax.cl", "tree_softmax").tensor("in", op.In).tensor("out", op.Out).define("truth_TYPE", compute.Float32).
		pointer(c.constant(compute.Int32, compute.Bytes(starts))).args(count).divisor(len(starts) - 1).args(1 / op.Temperature).
		over(count)
}

func (c *compiler) treeCost(op *compute.TreeCost) {
	var parentAndRun []int32
	starts := compute.Siblings(op.Parents)
	for run, end := range starts[1:] {
		for _, parent := range op.Parents[starts[run]:end] {
			parentAndRun = append(parentAndRun, parent, int32(run))
		}
	}
	c.launch("tree_softmax.cl", "tree_cost").tensor("in", op.Prediction).tensor("out", op.Delta).tensor("truth", op.Truth).
		pointer(op.Losses).pointer(c.constant(compute.Int32, compute.Bytes(parentAndRun))).args(len(op.Parents)).
		groups(c.groupSize, op.Prediction.N)
}
