package compute

import "fmt"

// Download returns a tensor's elements as dense float32 values. It is for tests, tools and cold
// paths: it allocates and converts on the host.
func Download(device Device, t Tensor) ([]float32, error) {
	size := t.Type.Size()
	raw := make([]byte, t.Span()*size)
	if err := device.Read(t.Buffer, t.Offset*size, raw); err != nil {
		return nil, err
	}
	values := make([]float32, t.Len())
	for i := range values {
		values[i] = t.Type.Get(raw[(i/t.C*t.Stride+i%t.C)*size:])
	}
	return values, nil
}

// Upload is the reverse of Download. It leaves the gaps between pixels as they are.
func Upload(device Device, t Tensor, values []float32) error {
	if len(values) != t.Len() {
		return fmt.Errorf("%d values do not fill a tensor of %v", len(values), t.Shape)
	}
	size := t.Type.Size()
	raw := make([]byte, t.Span()*size)
	if !t.IsDense() {
		if err := device.Read(t.Buffer, t.Offset*size, raw); err != nil {
			return err
		}
	}
	for i, value := range values {
		t.Type.Put(raw[(i/t.C*t.Stride+i%t.C)*size:], value)
	}
	return device.Write(t.Buffer, t.Offset*size, raw)
}
