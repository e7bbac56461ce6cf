package lower

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"strconv"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/memory"
	"github.com/darknet/darknet/onnx/internal/onnxpb"
)

// constant is a tensor's elements in row order. Every floating-point type becomes float32, and every
// other type int64.
type constant struct {
	dims   []int
	whole  bool // ints has the elements
	floats []float32
	ints   []int64
}

func (c *constant) len() int { return len(c.floats) + len(c.ints) }

func (c *constant) valueBytes() int64 {
	if c.whole {
		return 8
	}
	return 4
}

// elementBytes has the types that are read.
var elementBytes = map[onnxpb.Element]int{
	onnxpb.Element_FLOAT: 4, onnxpb.Element_FLOAT16: 2, onnxpb.Element_BFLOAT16: 2, onnxpb.Element_DOUBLE: 8,
	onnxpb.Element_BOOL: 1, onnxpb.Element_UINT8: 1, onnxpb.Element_INT8: 1, onnxpb.Element_INT32: 4, onnxpb.Element_INT64: 8,
}

func isFloat(element onnxpb.Element) bool {
	return element == onnxpb.Element_FLOAT || element == onnxpb.Element_FLOAT16 ||
		element == onnxpb.Element_BFLOAT16 || element == onnxpb.Element_DOUBLE
}

// elementCount returns -1 for dimensions that no tensor may have.
func elementCount[T int | int64](dims []T) int {
	count, bound := 1.0, 1.0
	for _, size := range dims {
		if count, bound = count*float64(size), bound*max(float64(size), 1); size < 0 || bound > maxElements || len(dims) > maxRank {
			return -1
		}
	}
	return int(count)
}

// decode allocates only for elements that the file or its external data really hold.
func decode(t *onnxpb.Tensor, external *externalData) (*constant, error) {
	element, count := t.GetElement(), elementCount(t.GetDims())
	size, raw := elementBytes[element], t.GetRawData()
	switch {
	case size == 0:
		return nil, fmt.Errorf("its type %v is not supported", element)
	case count < 0:
		return nil, fmt.Errorf("its shape is negative, or has more than %d axes or %d values", maxRank, maxElements)
	case len(t.GetExternalData()) > 0:
		var err error
		if raw, err = external.read(t.GetExternalData(), int64(count)*int64(size)); err != nil {
			return nil, err
		}
	}
	c := &constant{dims: converted[int](t.GetDims()), whole: !isFloat(element)}
	switch {
	case len(raw) > 0:
		if err := memory.Check("decoding it", int64(len(raw)/size)*c.valueBytes()); err != nil {
			return nil, err
		}
		c.fromBytes(raw[:len(raw)-len(raw)%size], element)
	case element == onnxpb.Element_FLOAT:
		c.floats = t.GetFloatData()
	case element == onnxpb.Element_DOUBLE:
		c.floats = converted[float32](t.GetDoubleData())
	case element == onnxpb.Element_INT64:
		c.ints = t.GetInt64Data()
	case c.whole:
		c.ints = converted[int64](t.GetInt32Data())
	default:
		for _, bits := range t.GetInt32Data() {
			raw = binary.LittleEndian.AppendUint16(raw, uint16(bits))
		}
		c.fromBytes(raw, element)
	}
	if c.len() != count {
		return nil, fmt.Errorf("it has %d values, but its shape %v needs %d", c.len(), c.dims, count)
	}
	return c, nil
}

func (c *constant) fromBytes(raw []byte, element onnxpb.Element) {
	size := elementBytes[element]
	if c.whole {
		c.ints = make([]int64, len(raw)/size)
	} else {
		c.floats = make([]float32, len(raw)/size)
	}
	if element == onnxpb.Element_FLOAT {
		copy(compute.Bytes(c.floats), raw)
		return
	}
	for i := range c.len() {
		switch at := raw[i*size:]; element {
		case onnxpb.Element_FLOAT16:
			c.floats[i] = compute.Float16.Get(at)
		case onnxpb.Element_BFLOAT16:
			c.floats[i] = compute.BFloat16.Get(at)
		case onnxpb.Element_DOUBLE:
			c.floats[i] = float32(math.Float64frombits(binary.LittleEndian.Uint64(at)))
		case onnxpb.Element_INT64:
			c.ints[i] = int64(binary.LittleEndian.Uint64(at))
		case onnxpb.Element_INT32:
			c.ints[i] = int64(int32(binary.LittleEndian.Uint32(at)))
		case onnxpb.Element_INT8:
			c.ints[i] = int64(int8(at[0]))
		default:
			c.ints[i] = int64(at[0])
		}
	}
}

func converted[To, From int | int32 | int64 | float32 | float64](values []From) []To {
	all := make([]To, len(values))
	for i, value := range values {
		all[i] = To(value)
	}
	return all
}

// externalData reads tensors that lie in files beside the model.
type externalData struct {
	folder fs.FS
	taken  map[string]int64 // bytes, by file
}

func (e *externalData) read(entries []*onnxpb.Entry, length int64) ([]byte, error) {
	keys := map[string]string{}
	for _, entry := range entries {
		keys[entry.GetKey()] = entry.GetValue()
	}
	name := path.Clean(keys["location"])
	if !fs.ValidPath(name) {
		return nil, fmt.Errorf("its data file %.100q lies outside the model's folder", keys["location"])
	}
	size, err := regularSize(e.folder, name)
	if err != nil {
		return nil, fmt.Errorf("its data file %.100q, which must lie in the model's folder: %w", name, err)
	}
	offset, err := strconv.ParseInt(cmp.Or(keys["offset"], "0"), 10, 64)
	if err != nil || offset < 0 || length > size-offset {
		return nil, fmt.Errorf("its data file %.100q is cut short: it has %d bytes", name, size)
	}
	if e.taken == nil {
		e.taken = map[string]int64{}
	}
	// Tensors may share bytes, but not so often that a small file fills the memory.
	if e.taken[name] += length; e.taken[name] > fileMultiple*size {
		return nil, errors.New("it and other tensors repeat the same external data too often")
	}
	if err := memory.Check("reading it", length); err != nil {
		return nil, err
	}
	raw := make([]byte, length)
	return raw, readAt(e.folder, name, offset, raw)
}
