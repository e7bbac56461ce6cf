package host

import (
	"unsafe"

	"github.com/darknet/darknet/compute"
)

// elements returns a tensor's memory from its first element to its last, gaps included.
// It is nil for an absent tensor.
func elements[T float32 | int32 | uint8](t compute.Tensor) []T {
	if !t.Present() || t.Len() == 0 {
		return nil
	}
	size := t.Type.Size()
	raw := t.Buffer.(*buffer).data[t.Offset*size:][:t.Span()*size]
	return unsafe.Slice((*T)(unsafe.Pointer(&raw[0])), len(raw)/int(unsafe.Sizeof(*new(T))))
}

// view is a Float32 tensor with its memory at hand.
type view struct {
	compute.Shape
	stride int
	data   []float32 // nil for an absent tensor
}

func viewOf(t compute.Tensor) view {
	return view{Shape: t.Shape, stride: t.Stride, data: elements[float32](t)}
}

func (v *view) present() bool { return v.data != nil }

// pixel returns the channels of a pixel, counted through all images.
func (v *view) pixel(p int) []float32 { return v.data[p*v.stride:][:v.C] }

// between returns the memory of some pixels, as far as the tensor has them.
func (v *view) between(first, end int) []float32 {
	return v.data[min(first*v.stride, len(v.data)):min(end*v.stride, len(v.data))]
}

// at returns the channels of a pixel.
func (v *view) at(n, y, x int) []float32 { return v.pixel((n*v.H+y)*v.W + x) }

// element returns element (y*W + x)*C + c of an image.
func (v *view) element(n, i int) *float32 { return &v.data[(n*v.H*v.W+i/v.C)*v.stride+i%v.C] }

// place is the reverse of counting pixels through all images.
func (v *view) place(p int) (n, y, x int) { return p / (v.H * v.W), p / v.W % v.H, p % v.W }

func (v *view) inside(y, x int) bool { return uint(y) < uint(v.H) && uint(x) < uint(v.W) }

// put overwrites an element, or adds to it.
func put(to *float32, value float32, accumulate bool) {
	if accumulate {
		value += *to
	}
	*to = value
}

// valueOr reads an optional vector.
func valueOr(vector []float32, i int, absent float32) float32 {
	if vector == nil {
		return absent
	}
	return vector[i]
}
