package compute

// Stream is a counter-based random generator: a draw depends on the stream and its index alone,
// never on the draws before it. Kernels compute the same bits.
type Stream uint32

// Purposes keep the streams of one step apart. A layer's number is added to those that have room.
const (
	SamplingPurpose uint32 = iota
	AugmentationPurpose
	SchedulePurpose
	InitialPurpose uint32 = 1 << 24
	DropoutPurpose uint32 = 2 << 24
	LayerPurpose   uint32 = 3 << 24
)

// NewStream returns the stream for one purpose in one step.
func NewStream(seed uint64, step int, purpose uint32) Stream {
	s := Stream(mix(uint32(seed)))
	for _, word := range [...]uint32{uint32(seed >> 32), uint32(step), purpose} {
		s = Stream(s.Bits(word))
	}
	return s
}

// Image returns the stream of one image, by its place in the whole batch.
func (s Stream) Image(place int) Stream { return Stream(s.Bits(uint32(place))) }

// Bits returns the stream's draw at an index.
func (s Stream) Bits(index uint32) uint32 { return mix(uint32(s) + (index+1)*0x9e3779b9) }

// Uniform returns the draw at an index as a number from 0 up to, but without, 1.
func (s Stream) Uniform(index uint32) float32 { return float32(s.Bits(index)>>8) / (1 << 24) }

// mix has the constants of Chris Wellons's lowbias32 hash.
func mix(x uint32) uint32 {
	x = (x ^ x>>16) * 0x7feb352d
	x = (x ^ x>>15) * 0x846ca68b
	return x ^ x>>16
}
