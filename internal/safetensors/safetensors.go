// Package safetensors reads the float32 arrays of a .safetensors file: the length of a JSON header in
// 8 bytes, that header, and then the arrays' bytes.
package safetensors

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/darknet/darknet/compute"
)

const maxHeaderBytes = 16 << 20

// File is an opened file.
type File struct {
	content io.ReaderAt
	start   int64                      // of the arrays
	arrays  map[string]json.RawMessage // and __metadata__, which has another form
}

type array struct {
	Type    string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"`
}

// Open reads the header.
func Open(content io.ReaderAt) (*File, error) {
	var length [8]byte
	if _, err := content.ReadAt(length[:], 0); err != nil {
		return nil, fmt.Errorf("not a safetensors file: %w", err)
	}
	size := binary.LittleEndian.Uint64(length[:])
	if size > maxHeaderBytes {
		return nil, errors.New("not a safetensors file: its header is too long")
	}
	f := &File{content: content, start: 8 + int64(size)}
	if err := json.NewDecoder(io.NewSectionReader(content, 8, int64(size))).Decode(&f.arrays); err != nil {
		return nil, fmt.Errorf("not a safetensors file: %w", err)
	}
	return f, nil
}

// Append adds an array, which must have the shape, to values.
func (f *File) Append(values []float32, name string, shape ...int) ([]float32, error) {
	count := 1
	for _, size := range shape {
		count *= size
	}
	description, found := f.arrays[name]
	if !found {
		return nil, fmt.Errorf("there is no array %s", name)
	}
	var a array
	if err := json.Unmarshal(description, &a); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if a.Type != "F32" || !slices.Equal(a.Shape, shape) || min(a.Offsets[0], a.Offsets[1], f.start+a.Offsets[1]) < 0 || a.Offsets[1]-a.Offsets[0] != 4*int64(count) {
		return nil, fmt.Errorf("%s is %s %v at the bytes %v, and not F32 %v", name, a.Type, a.Shape, a.Offsets, shape)
	}
	end := len(values)
	values = slices.Grow(values, count)[:end+count]
	if _, err := io.ReadFull(io.NewSectionReader(f.content, f.start+a.Offsets[0], 4*int64(count)), compute.Bytes(values[end:])); err != nil {
		return nil, fmt.Errorf("%s is cut short: %w", name, err)
	}
	return values, nil
}
