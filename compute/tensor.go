package compute

import "fmt"

// Shape is the size of a tensor: images, rows, columns, channels. Channels vary fastest.
type Shape struct{ N, H, W, C int }

// Pixels is the number of positions in all images.
func (s Shape) Pixels() int { return s.N * s.H * s.W }

// Len is the number of elements.
func (s Shape) Len() int { return s.Pixels() * s.C }

func (s Shape) String() string { return fmt.Sprintf("%dx%dx%dx%d", s.N, s.H, s.W, s.C) }

// Tensor is a view of a buffer. Element (n, y, x, c) lies at Offset + ((n*H+y)*W+x)*Stride + c.
//
// The elements between C and Stride belong to someone else: an op never writes them, and its
// result never depends on them. The zero Tensor stands for an optional operand that is absent.
type Tensor struct {
	Shape
	Buffer Buffer
	Type   Type
	Offset int // in elements
	Stride int // elements from one pixel to the next, at least C
}

// Dense returns a tensor without gaps that starts at an element offset.
func Dense(buffer Buffer, offset int, element Type, shape Shape) Tensor {
	return Tensor{Shape: shape, Buffer: buffer, Type: element, Offset: offset, Stride: shape.C}
}

// Vector returns count float32 values that start at an element offset.
func Vector(buffer Buffer, offset, count int) Tensor {
	return Dense(buffer, offset, Float32, Shape{N: 1, H: 1, W: 1, C: count})
}

// Present reports whether an optional operand was given.
func (t Tensor) Present() bool { return t.Buffer != nil }

// IsDense reports whether the tensor has no gaps between its pixels.
func (t Tensor) IsDense() bool { return t.Stride == t.C }

// Span is the number of elements from the tensor's first to its last, gaps included.
func (t Tensor) Span() int {
	if t.Len() == 0 {
		return 0
	}
	return (t.Pixels()-1)*t.Stride + t.C
}

// Channels returns a view of count channels, from first on.
func (t Tensor) Channels(first, count int) Tensor {
	t.Offset += first
	t.C = count
	return t
}

// Reshaped returns a dense tensor's elements under another shape of the same length.
func (t Tensor) Reshaped(shape Shape) Tensor {
	t.Shape, t.Stride = shape, shape.C
	return t
}
