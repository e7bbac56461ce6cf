package check

import (
	"reflect"

	"github.com/darknet/darknet/compute"
)

// placement is a case in the memory of one device.
type placement struct {
	device  compute.Device
	widen   bool // store 16-bit tensors as Float32, for the oracle
	buffers []compute.Buffer
	first   [][]byte // each buffer's contents before the run
	ops     []compute.Op
}

func place(b *Builder, device compute.Device, widen bool) (*placement, error) {
	p := &placement{device: device, widen: widen}
	for _, a := range b.arrays {
		data := a.contents(p.stored(a.whole.Type), b.Format.Arithmetic)
		buffer, err := device.Alloc(len(data))
		if err != nil {
			p.release()
			return nil, err
		}
		p.buffers, p.first = append(p.buffers, buffer), append(p.first, data)
	}
	for _, op := range b.ops {
		twin := reflect.New(reflect.TypeOf(op).Elem())
		twin.Elem().Set(reflect.ValueOf(op).Elem())
		eachTensor(twin.Elem(), "", func(_ string, t *compute.Tensor) { *t = p.bind(*t) })
		p.ops = append(p.ops, twin.Interface().(compute.Op))
	}
	return p, nil
}

func (p *placement) stored(t compute.Type) compute.Type {
	if p.widen && isHalf(t) {
		return compute.Float32
	}
	return t
}

func (p *placement) bind(t compute.Tensor) compute.Tensor {
	t.Buffer, t.Type = p.buffers[arrayOf(t).id], p.stored(t.Type)
	return t
}

// reset gives every buffer its first contents.
func (p *placement) reset() error {
	for i, buffer := range p.buffers {
		if err := p.device.Write(buffer, 0, p.first[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p *placement) read() ([][]byte, error) {
	contents := make([][]byte, len(p.buffers))
	for i, buffer := range p.buffers {
		contents[i] = make([]byte, len(p.first[i]))
		if err := p.device.Read(buffer, 0, contents[i]); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

// round gives a widened tensor the values that it would have in a narrower type.
func (p *placement) round(t compute.Tensor, to compute.Type) error {
	t = p.bind(t)
	values, err := compute.Download(p.device, t)
	if err != nil {
		return err
	}
	for i, value := range values {
		values[i] = rounded(value, to)
	}
	return compute.Upload(p.device, t, values)
}

func (p *placement) release() {
	for _, buffer := range p.buffers {
		buffer.Release()
	}
}

// eachTensor visits the tensors that are present in an op, by their fields' names. It gives the op
// its own copy of any slice that may hold tensors, so that visit can change them.
func eachTensor(v reflect.Value, name string, visit func(name string, t *compute.Tensor)) {
	switch {
	case !v.CanSet():
	case v.Type() == reflect.TypeFor[compute.Tensor]():
		if t := v.Addr().Interface().(*compute.Tensor); t.Present() {
			visit(name, t)
		}
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			eachTensor(v.Field(i), name+"."+v.Type().Field(i).Name, visit)
		}
	case (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && v.Type().Elem().Kind() == reflect.Struct:
		if v.Kind() == reflect.Slice {
			v.Set(reflect.AppendSlice(reflect.Zero(v.Type()), v))
		}
		for i := range v.Len() {
			eachTensor(v.Index(i), name, visit)
		}
	}
}
