package host

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host/internal/simd"
	"github.com/darknet/darknet/internal/memory"
)

const (
	cacheLine  = 64
	lineFloats = cacheLine / 4
)

type buffer struct {
	data    []byte
	watches []*watch
}

// watch notices writes to a part of a buffer, so that a packed copy of it can be renewed.
type watch struct {
	extent
	changed bool
}

// extent is a range of a buffer's bytes.
type extent struct {
	buffer     *buffer
	start, end int
}

func extentOf(t compute.Tensor) extent {
	return extent{t.Buffer.(*buffer), t.Offset * t.Type.Size(), (t.Offset + t.Span()) * t.Type.Size()}
}

func (e extent) overlaps(other extent) bool {
	return e.buffer == other.buffer && other.start < e.end && e.start < other.end
}

func (e extent) written() {
	for _, w := range e.buffer.watches {
		if e.overlaps(w.extent) {
			w.changed = true
		}
	}
}

func (b *buffer) Bytes() int { return len(b.data) }

func (b *buffer) Release() { b.data = nil }

func (d *device) Alloc(bytes int) (compute.Buffer, error) {
	// Go's allocator ends the process where it fails, so hopeless sizes are refused here.
	limit := min(cmp.Or(memory.Limit(), 1<<38), math.MaxInt/2)
	if bytes < 0 || int64(bytes) > limit {
		return nil, fmt.Errorf("a buffer of %d bytes does not fit the host's %d", bytes, limit)
	}
	return &buffer{data: compute.Bytes(floats(bytes/4 + 1))[:bytes]}, nil
}

// floats returns zeros that start on a cache line, with the slack after them that vector routines read.
func floats(count int) []float32 {
	align, room := cacheLine, count+simd.Slack
	huge := hugePage > 0 && 4*count >= hugePage
	if huge {
		align, room = hugePage, roundUp(room, hugePage/4)
	}
	all := make([]float32, room+align/4)
	all = all[int(-uintptr(unsafe.Pointer(&all[0]))%uintptr(align))/4:][:room]
	if huge {
		preferHugePages(compute.Bytes(all))
	}
	return all[:count]
}

func (d *device) Write(to compute.Buffer, offset int, data []byte) error {
	b, err := holding(to, offset, len(data))
	if err != nil {
		return err
	}
	copy(b.data[offset:], data)
	extent{b, offset, offset + len(data)}.written()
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
