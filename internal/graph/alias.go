package graph

import "github.com/darknet/darknet/compute"

// Home returns all of the widest virtual tensor that t is some channels of, and t's first channel in
// it. The answer is final once the last layer has been added.
func Home(t compute.Tensor) (whole compute.Tensor, channel int) {
	s, channel := outermost(t)
	return s.whole(), channel
}

// Origin returns the virtual tensor that Reshape made t of, or else the absent tensor.
func Origin(t compute.Tensor) compute.Tensor {
	if base := storageOf(t).base; base != nil {
		return base.whole()
	}
	return compute.Tensor{}
}
