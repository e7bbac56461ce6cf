package opencl

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/graph"
)

// The times here are in nanoseconds. They were fitted to `darknet bench --layers` on an H200, for six networks
// at batch 1 and 32, and are within 15 to 25% of it. Only the choices that they lead to matter.
const (
	gateTime = 500
	// chainStart is what a chain's launch costs before its first step.
	chainStart = 5000
	// Bytes a nanosecond: into one compute unit, and for all of them from memory.
	cacheRate, memoryRate = 50, 2400
)

// estimate returns about how long a step takes in a cut, without its gate.
func (g chainGrid) estimate(s *chainStep, c cut) float64 {
	rows, columns, team := float64(c.rowsEach), float64(c.columnsEach), 1<<c.teamBits
	// The input pixels that a region reaches: its own, and the lines above and below.
	reached := min(rows*float64(s.taps()), rows*float64(s.y.stride*s.x.stride)+float64((s.y.taps-1)*s.source.W))
	direct, costly := s.storesDirectly(c), s.costly()
	// A step is bound by the longest wait of a work-item, by the instructions of them all, or by its bytes.
	var fixed, waiting, busy, bytes float64
	switch s.kind {
	case productStep:
		tasks, steps := ceilDiv(c.rowsEach, 32)*c.columnsEach, s.depthSteps()
		last, wait := 100+25*costly, 1410+360*costly
		if !direct {
			last, wait = 115+25*costly+55*float64(team), 1970+float64(ceilDiv(min(c.rowsEach, 32), 8*team))*(120+120*costly)
		}
		waiting = float64(ceilDiv(tasks*team, g.items/32)) * (float64(225*ceilDiv(steps, team)) + wait)
		busy = float64(tasks) * (float64(steps)*31*min(rows/32, 1) + last)
		windows := min(float64(s.groups), columns)
		bytes = 2048*columns*float64(steps) + 2*reached*float64(s.sourceChannels())*windows + 2*rows*min(32*columns, float64(s.out.C))
	case imageMeanStep:
		area := s.source.H * s.source.W
		fixed, waiting = 1000, rows*float64(ceilDiv(c.columnsEach, team)*(220*ceilDiv(area*team, 8*g.items)+1290))
		bytes = rows * float64(area) * 24 * max(columns, 2)
	default:
		batches, work, atOnce := 0, 2.3+0.1*costly, 1
		if s.kind <= windowMeanStep {
			batches = ceilDiv(s.taps(), 9)
			work += 1.95 * float64(batches)
		} else if direct {
			work, atOnce = 0, 4
		}
		fixed, waiting = 1300, float64(ceilDiv(c.rowsEach*c.columnsEach, atOnce*g.items)*(560*batches+70))
		busy, bytes = rows*columns*work, 16*columns*(reached+rows)
	}
	moving := bytes / cacheRate
	longest := max(waiting, busy, moving)
	return fixed + longest + 0.3*(waiting+busy+moving-longest)
}

// timeAlone returns about how long a step's op takes in a launch of its own.
func (c *compiler) timeAlone(s *chainStep, op compute.Op) float64 {
	const queuing = 6000 // the CPU's time for a launch
	memory, results := float64(graph.Traffic(op))/memoryRate, float64(s.out.Len())/float64(c.hardware.ComputeUnits)
	taps := float64(s.taps())
	switch pool, _ := op.(*compute.MaxPool); {
	case s.kind == productStep && s.narrow():
		return queuing + 0.5*memory + 0.054*results
	case s.kind == productStep && (s.source.C|s.out.C)%64 != 0:
		return max(4330+1.55*c.estimate(s.product, c.tilings(s.product)[0])+0.2*memory, queuing)
	case s.kind == productStep:
		return max(4850+0.96*c.estimate(s.product, c.tilings(s.product)[0])+0.1*memory+0.032*results*s.costly(), queuing)
	case s.kind == depthwiseStep && c.inSpans(s.asDepthwise()):
		return queuing + 0.65*memory + 0.009*results*taps
	case s.kind == imageMeanStep:
		return queuing + 3*memory
	case pool != nil && inPyramid(pool):
		return queuing + 4*memory
	case s.kind <= windowMeanStep:
		return queuing + 0.08*results*taps
	}
	return max(4000+0.25*memory+0.025*results, queuing)
}
