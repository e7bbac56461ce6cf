package host

import (
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/darknet/darknet/compute"
)

const (
	cacheLine = 64
	// maxBuffer refuses sizes that only a broken cfg asks for, before Go's allocator ends the process.
	maxBuffer = min(1<<38, math.MaxInt/2)
)

type buffer struct {
	data []byte
	// version counts the writes, so that packed copies of weights know when they are stale.
	version uint64
}

func (b *buffer) Bytes() int { return len(b.data) }

func (b *buffer) Release() { b.data = nil }

func (d *device) Alloc(bytes int) (compute.Buffer, error) {
	if bytes < 0 || bytes > maxBuffer {
		return nil, fmt.Errorf("a buffer of %d bytes: the host takes 0 to %d", bytes, maxBuffer)
	}
	return &buffer{data: aligned[byte](bytes), version: 1}, nil
}

// aligned returns zeros that start on a cache line.
func aligned[T any](count int) []T {
	size := int(unsafe.Sizeof(*new(T)))
	all := make([]T, count+cacheLine/size)
	skip := int(-uintptr(unsafe.Pointer(&all[0]))%cacheLine) / size
	return all[skip : skip+count]
}

func (d *device) Write(to compute.Buffer, offset int, data []byte) error {
	b, err := holding(to, offset, len(data))
	if err != nil {
		return err
	}
	copy(b.data[offset:], data)
	b.version++
	return nil
}

func (d *device) Read(from compute.Buffer, offset int, data []byte) error {
	b, err := holding(from, offset, len(data))
	if err != nil {
		return err
	}
	copy(data, b.data[offset:])
	return nil
}

// holding checks that a buffer is the host's and holds a range of bytes.
func holding(given compute.Buffer, offset, bytes int) (*buffer, error) {
	b, ok := given.(*buffer)
	if !ok {
		return nil, errors.New("the buffer does not belong to the host device")
	}
	if offset < 0 || bytes < 0 || bytes > len(b.data)-offset {
		return nil, fmt.Errorf("%d bytes at offset %d lie outside a buffer of %d", bytes, offset, len(b.data))
	}
	return b, nil
}
