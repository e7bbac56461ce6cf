package opencl

import (
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
)

// chaining says which ops go into chains.
type chaining int

const (
	whereFaster chaining = iota
	wherePossible
	nowhere
)

// findChains returns the runs of ops that go into chains, by their first op, and sets c.chainKernel.
func (c *compiler) findChains() map[int][]*chainStep {
	convolutions := 0
	for _, op := range c.ops {
		switch op.(type) {
		case *compute.Conv:
			convolutions++
		case *compute.Moments, *compute.NormalizeBackward, *compute.ConvWeightDelta:
			return nil
		}
	}
	if !c.has(mma) || c.options.chaining == nowhere || convolutions < 2 || c.err != nil {
		return nil
	}
	element, steps := c.info.Inference.Type, make([]*chainStep, len(c.ops))
	for i, op := range c.ops {
		if s := stepOf(op); s != nil && c.fitsChain(s, element) && !c.meetsLevels(i) {
			s.op, steps[i] = i, s
		}
	}
	// All that could be steps count, so that a network has one program whatever its batch.
	c.chainKernel = c.chainKernelFor(steps, element)
	if works, checked := c.chainsChecked[c.chainKernel]; checked && !works {
		return nil
	}
	if c.options.chaining == whereFaster {
		c.dropSlowSteps(steps)
	}
	chains := map[int][]*chainStep{}
	for first, end := 0, 0; first < len(steps); first = max(end, first+1) {
		var buffers []compute.Buffer
		for end = first; end < len(steps) && steps[end] != nil; end++ {
			if buffers = steps[end].addBuffers(buffers); len(buffers) > chainBuffers-2 {
				break
			}
		}
		if end > first {
			chains[first] = steps[first:end]
		}
	}
	return chains
}

// meetsLevels reports whether an op is a convolution that reads levels, or that had better write them itself.
func (c *compiler) meetsLevels(at int) bool {
	conv, is := c.ops[at].(*compute.Conv)
	return is && (c.multipliesLevels(conv) || c.quantizingAt(at+1, conv.Out) != nil && conv.In.C <= narrowChannels)
}

func (s *chainStep) addBuffers(buffers []compute.Buffer) []compute.Buffer {
	for _, u := range append(s.uses(), use{Tensor: s.scale}, use{Tensor: s.bias}) {
		if u.Present() {
			buffers = appendNew(buffers, u.Buffer)
		}
	}
	return buffers
}

// dropSlowSteps sets to nil the steps whose ops are better launched alone, the cost of starting a new chain included.
func (c *compiler) dropSlowSteps(steps []*chainStep) {
	// The least time up to each op, if that is launched alone, and if it is in a chain.
	alone, chained := make([]float64, len(steps)+1), make([]float64, len(steps)+1)
	chained[0] = chainStart
	grid := c.chainGrid()
	for i, s := range steps {
		alone[i+1] = min(alone[i], chained[i])
		if chained[i+1] = math.Inf(1); s != nil {
			_, time := grid.bestCut(s, grid.groups)
			alone[i+1] += c.timeAlone(s, c.ops[i])
			chained[i+1] = min(alone[i]+chainStart, chained[i]) + gateTime + time
		}
	}
	inChain := chained[len(steps)] < alone[len(steps)]
	for i := range slices.Backward(steps) {
		if inChain {
			inChain = chained[i] <= alone[i]+chainStart
		} else {
			steps[i], inChain = nil, chained[i] < alone[i]
		}
	}
}
