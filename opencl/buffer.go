package opencl

import (
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/opencl/driver"
)

type buffer struct {
	memory *driver.Buffer
	// shadows are 16-bit copies of a buffer of weights, element for element, by type.
	shadows [compute.Float16 + 1]*shadow
}

// shadow is what tensor cores read in place of the float32 master weights.
type shadow struct {
	buffer
	renew *program
	stale bool
}

func (b *buffer) Bytes() int { return b.memory.Bytes() }

func (b *buffer) Release() {
	b.memory.Release()
	for i, s := range b.shadows {
		if s != nil {
			s.renew.Release()
			s.Release()
			b.shadows[i] = nil
		}
	}
}

func (b *buffer) changed() {
	for _, s := range b.shadows {
		if s != nil {
			s.stale = true
		}
	}
}

// shadow returns the buffer's copy in a 16-bit type, and makes it on first use.
func (d *device) shadow(master *buffer, element compute.Type) (*shadow, error) {
	if s := master.shadows[element]; s != nil {
		return s, nil
	}
	count := master.Bytes() / 4
	memory, err := d.context.NewBuffer(count * element.Size())
	if err != nil {
		return nil, err
	}
	s := &shadow{buffer: buffer{memory: memory}, stale: true}
	from := compute.Vector(master, 0, count)
	s.renew, err = d.compile([]compute.Op{
		&compute.Copy{In: from, Out: compute.Dense(&s.buffer, 0, element, from.Shape), Scale: 1},
	})
	if err != nil {
		memory.Release()
		return nil, err
	}
	master.shadows[element] = s
	return s, nil
}
