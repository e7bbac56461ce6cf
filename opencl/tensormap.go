package opencl

import (
	"encoding/binary"

	"github.com/darknet/darknet/compute"
)

// A tensor map tells Hopper's copy engine how a tensor lies and how much of it one copy moves.
// NVIDIA's own encoder needs a CUDA context beside OpenCL's, which costs a third of a second and half
// a gigabyte, so maps are written here. The layout is the hardware's; the tier's first check proves it.
//
//	word 0, 1   address
//	word 2      kind, axes, element type, swizzle
//	word 3-6    bytes from one index to the next, over 16, for each axis but the first
//	word 8-12   sizes, less 1
//	word 13     steps along the axes, less 1, 3 bits each; in the top byte the channels of a copy, less 1
//	word 14, 15 the extent of a copy along the other axes
//	word 16, 18 the bytes of a copy, and of the swizzle's period
const tensorMapWords = 32

// newMap starts a map whose copies are rows of 16, 32 or 64 channels, swizzled over their length.
func (c *compiler) newMap(t compute.Tensor, rows, channels int, sizes ...int) []uint32 {
	const uint16Elements, fetch128 = 1 << 7, 2 << 17
	words := make([]uint32, tensorMapWords)
	address := c.addressOf(t.Buffer.(*buffer)) + uint64(2*t.Offset)
	words[0], words[1] = uint32(address), uint32(address>>32)
	words[2] = uint32(len(sizes))<<4 | uint16Elements | uint32(log2(channels/8))<<13 | fetch128
	words[8] = uint32(t.C - 1)
	stride := 2 * t.Stride
	for i, size := range sizes {
		words[3+i], words[9+i] = uint32(stride/16), uint32(size-1)
		stride *= size
	}
	words[13], words[16], words[18] = uint32(channels-1)<<24, uint32(2*channels*rows), uint32(16*channels)
	return words
}

// boxMap describes a tensor as channels, taps and rows. A copy takes one tap of so many rows.
func (c *compiler) boxMap(t compute.Tensor, taps, rows, channels int) []uint32 {
	words := c.newMap(t, rows, channels, taps, t.Pixels()/taps)
	words[14] = uint32(rows-1) << 8
	return words
}

// tapMap describes images for the engine's im2col mode. A copy walks so many rows of a product's grid.
func (c *compiler) tapMap(t compute.Tensor, y, x axis, rows, channels int) []uint32 {
	const im2col = 1
	words := c.newMap(t, rows, channels, t.W, t.H, t.N)
	words[2] |= im2col
	words[13] |= uint32(x.stride-1)<<3 | uint32(y.stride-1)<<6
	left, right := x.corners(t.W)
	top, bottom := y.corners(t.H)
	words[14] = binary.LittleEndian.Uint32([]byte{byte(left), byte(top), byte(right), byte(bottom)})
	words[15] = uint32(rows - 1)
	return words
}

// corners returns the grid's first and last position, from the source's first and last.
func (a axis) corners(size int) (low, high int) {
	return a.origin, a.origin + (a.grid-1)*a.stride - (size - 1)
}

func (c *compiler) addressOf(b *buffer) uint64 {
	if b.address != 0 || c.err != nil {
		return b.address
	}
	probe := c.newCompiler(nil)
	result := probe.allocate(8)
	probe.launch("address.cl", "address_of").args(bufferArgument{b}, bufferArgument{result}).groups(1, 1)
	program, err := probe.finish()
	if err != nil {
		c.fail(err)
		return 0
	}
	defer program.Release()
	var address [8]byte
	c.fail(program.Run(compute.Step{}))
	c.fail(c.Read(result, 0, address[:]))
	b.address = binary.LittleEndian.Uint64(address[:])
	return b.address
}
