package safetensors

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/darknet/darknet/compute"
)

func TestArraysAreReadOnlyAsTheyAre(t *testing.T) {
	const header = `{"__metadata__": {"format": "pt", "shape": "any text"},
		"a": {"dtype": "F32", "shape": [1, 2], "data_offsets": [4, 12]},
		"half": {"dtype": "F16", "shape": [2], "data_offsets": [0, 4]},
		"past": {"dtype": "F32", "shape": [2], "data_offsets": [8, 16]}}`
	content := slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), compute.Bytes([]float32{1, 2, 3}))
	f, err := Open(bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	if got, err := f.Append([]float32{9}, "a", 1, 2); err != nil || !slices.Equal(got, []float32{9, 2, 3}) {
		t.Errorf("got %v (%v)", got, err)
	}
	for name, want := range map[string]string{"a": "[1 2]", "half": "F16", "past": "cut short", "b": "no array"} {
		if _, err := f.Append(nil, name, 2); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v, want an error with %q", name, err, want)
		}
	}
	for _, other := range []string{"", "<html>not found</html>", string(content[:20])} {
		if _, err := Open(strings.NewReader(other)); err == nil {
			t.Errorf("%q was opened", other)
		}
	}
}

func FuzzHeader(f *testing.F) {
	f.Add(`{"a": {"dtype": "F32", "shape": [1, 2], "data_offsets": [4, 12]}}`)
	f.Fuzz(func(t *testing.T, header string) {
		file, err := Open(bytes.NewReader(slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), []byte(header), make([]byte, 16))))
		if err != nil {
			return
		}
		if got, err := file.Append(nil, "a", 1, 2); err == nil && !slices.Equal(got, []float32{0, 0}) {
			t.Errorf("%v was read from outside the data", got)
		}
	})
}
