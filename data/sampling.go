package data

import (
	"math/bits"

	"github.com/darknet/darknet/compute"
)

// draws takes a stream's numbers one after another.
type draws struct {
	stream compute.Stream
	used   uint32
}

func (d *draws) bits() uint32 {
	d.used++
	return d.stream.Bits(d.used)
}

func (d *draws) uniform() float32 { return float32(d.bits()>>8) / (1 << 24) }

// between takes its ends in either order.
func (d *draws) between(a, b float32) float32 { return a + (b-a)*d.uniform() }

func (d *draws) below(n int) int { return int(uint64(d.bits()) * uint64(n) >> 32) }

// whole returns a number from low to high, both included.
func (d *draws) whole(low, high int) int { return low + d.below(max(high-low, 0)+1) }

func (d *draws) coin() bool { return d.bits()>>31 != 0 }

// factor is Darknet's draw of a scale: from 1 to limit, and inverted half the time.
// A limit of 0 or 1 gives 1.
func (d *draws) factor(limit float32) float32 {
	if limit == 0 || limit == 1 {
		return 1
	}
	// One draw gives the size from its high bits and the direction from its lowest.
	word := d.bits()
	value := 1 + (limit-1)*float32(word>>8)/(1<<24)
	return [2]float32{value, 1 / value}[word&1]
}

// permute maps 0..n-1 onto itself in an order that the key decides, with no table. It is a Feistel
// network over the next power of two, applied until the result is below n.
func permute(i, n int, key compute.Stream) int {
	width := bits.Len32(uint32(n - 1))
	lowBits := width / 2
	lowMask, highMask := uint32(1)<<lowBits-1, uint32(1)<<(width-lowBits)-1
	for x := uint32(i); ; {
		high, low := x>>lowBits, x&lowMask
		for round := range uint32(3) {
			high ^= key.Bits(low<<3|round) & highMask
			low ^= key.Bits(high<<3|round|4) & lowMask
		}
		if x = high<<lowBits | low; x < uint32(n) {
			return int(x)
		}
	}
}

// epochs walks through the examples of a run, each epoch in a new order.
type epochs struct {
	seed           uint64
	examples       int
	number, within int
	order          compute.Stream
}

// orderPurpose keeps an epoch's order apart from the draws of the step with the same number.
const orderPurpose = compute.InitialPurpose - 1

func epochsAt(request compute.BatchRequest, examples int) epochs {
	seen := int64(max(request.Step-1, 0))*int64(request.WholeBatch) + int64(request.FirstImage)
	e := epochs{seed: request.Seed, examples: examples, number: int(seen / int64(examples)), within: int(seen % int64(examples))}
	e.order = compute.NewStream(e.seed, e.number, orderPurpose)
	return e
}

func (e *epochs) example() int { return permute(e.within, e.examples, e.order) }

func (e *epochs) advance() {
	if e.within++; e.within == e.examples {
		e.number, e.within = e.number+1, 0
		e.order = compute.NewStream(e.seed, e.number, orderPurpose)
	}
}
