package opencl

import (
	"fmt"

	"github.com/darknet/darknet/compute"
)

func init() {
	register((*compiler).fill)
	register((*compiler).gather)
	register(func(c *compiler, op *compute.Upsample) { c.resample("repeat_pixels", op) })
	register(func(c *compiler, op *compute.Downsample) { c.resample("sum_blocks", (*compute.Upsample)(op)) })
}

func (c *compiler) fill(op *compute.Fill) {
	width := vectorWidth(op.Out)
	c.launch("rearrange.cl", "fill").define("WIDTH", width).define("in_TYPE", op.Out.Type).tensor("out", op.Out).
		args(op.Out.Len() / width).divisor(op.Out.C / width).args(op.Value).
		over(op.Out.Len() / width)
}

// rearrange starts a kernel of rearrange.cl.
func (c *compiler) rearrange(kernel string, width int, in, out compute.Tensor) *launch {
	l := c.launch("rearrange.cl", kernel).define("WIDTH", width).tensor("in", in).tensor("out", out).
		args(out.Len() / width).divisor(out.C / width)
	l.over(out.Len() / width)
	return l
}

// gatherDistances returns a gather's table as distances from the start of an image, gaps included.
func gatherDistances(op *compute.Gather) ([]int32, error) {
	in, out := op.In, op.Out
	if len(op.Table) != out.H*out.W*out.C {
		return nil, fmt.Errorf("a table of %d elements does not fill images of %v", len(op.Table), out.Shape)
	}
	distances := make([]int32, len(op.Table))
	for i, element := range op.Table {
		if int(element) >= in.H*in.W*in.C {
			return nil, fmt.Errorf("images of %v have no element %d", in.Shape, element)
		}
		if distances[i] = -1; element >= 0 {
			distances[i] = element/int32(in.C)*int32(in.Stride) + element%int32(in.C)
		}
	}
	return distances, nil
}

func (c *compiler) gather(op *compute.Gather) { c.gatherLaunch(op).args(op.Accumulate) }

// gatherLaunch leaves it to its caller to add whether to accumulate.
func (c *compiler) gatherLaunch(op *compute.Gather) *launch {
	in, out := op.In, op.Out
	distances, err := gatherDistances(op)
	c.fail(err)
	width := vectorWidth(out)
	inRuns := (in.Offset|in.Stride)%width == 0 && areRuns(distances, width)
	return c.rearrange("gather", width, in, out).pointer(c.constant(compute.Int32, compute.Bytes(distances))).
		args(in.H*in.W).divisor(out.H*out.W).args(inRuns, op.Scale)
}

// areRuns reports whether each width of a table's entries are neighbours that start on a multiple of it, or are all absent.
func areRuns(distances []int32, width int) bool {
	for i, distance := range distances {
		if first := distances[i-i%width]; first < 0 && distance >= 0 || first >= 0 && int(distance) != int(first)/width*width+i%width {
			return false
		}
	}
	return true
}

func (c *compiler) resample(kernel string, op *compute.Upsample) {
	c.rearrange(kernel, vectorWidth(op.In, op.Out), op.In, op.Out).
		args(op.In.H, op.In.W).divisor(op.Out.H, op.Out.W, op.Factor).args(op.Scale, op.Accumulate)
}
