package opencl

import (
	"math/bits"

	"github.com/darknet/darknet/compute"
)

// columns is the grid of a kernel laid out as columns.cl says.
type columns struct {
	width, laneBits int
	// rows is the number of work-groups along the pixels, and so of the rows of sums that they leave.
	rows, across int
}

// columns shares out pixels so that each work-item gets at least ahead of them, in no more
// work-groups than can run at once, resident to a compute unit.
func (c *compiler) columns(pixels, channels, width, ahead, resident int) columns {
	vectors := channels / width
	laneBits := bits.TrailingZeros(uint(vectors))
	if laneBits < 2 {
		laneBits = bits.Len(uint(vectors - 1))
	}
	laneBits = min(laneBits, 4, bits.Len(uint(c.groupSize))-1)
	across := ceilDiv(vectors, 1<<laneBits)
	turns := ceilDiv(pixels, ahead*c.groupSize>>laneBits)
	rounds := ceilDiv(turns, max(resident*c.hardware.ComputeUnits/across, 1))
	return columns{width: width, laneBits: laneBits, rows: ceilDiv(turns, rounds), across: across}
}

// totals starts the launch of a kernel of column_totals.cl, with the arguments that they share.
func (c *compiler) totals(kernel string, sums compute.Tensor, rows, channels, pixels int) *launch {
	laneBits := min(2, bits.Len(uint(c.groupSize))-1)
	l := c.launch("column_totals.cl", kernel).pointer(sums).args(rows, channels, laneBits, float32(pixels))
	l.groups(c.groupSize, 1, ceilDiv(channels, 1<<laneBits))
	return l
}
