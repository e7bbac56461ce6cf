package checkpoint

import (
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/darknet/darknet/curve"
	"github.com/darknet/darknet/weights"
)

func written(t testing.TB) (*File, []byte) {
	path := filepath.Join(t.TempDir(), "net.checkpoint")
	f := &File{
		Run:     Run{Dialect: "alexeyab", FirstStep: 7, Average: 1.0 / 3, LogBytes: 99, Scores: []curve.Score{{Step: 100, Value: 0.1}}},
		State:   []byte("state"),
		Weights: &weights.File{Name: "net", Header: weights.Header{Minor: 2, Seen: 64}, Values: []float32{1, 2, 3}},
	}
	if err := f.Write(path); err != nil {
		t.Fatal(err)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return f, content
}

func TestACheckpointReadsBackWholeOrNotAtAll(t *testing.T) {
	want, content := written(t)
	if got, err := parse("net", content); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
	for i := range content {
		if _, err := parse("net", content[:i]); err == nil {
			t.Errorf("took the first %d bytes for a checkpoint", i)
		}
		content[i] ^= 4
		if _, err := parse("net", content); err == nil {
			t.Errorf("missed a change in byte %d", i)
		}
		content[i] ^= 4
	}
}

func TestAnotherVersionIsNamed(t *testing.T) {
	_, err := parse("net", []byte("darknet checkpoint 12\nand more"))
	if want := "the checkpoint has version 12, but this program reads version 1"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %q", err, want)
	}
}

func FuzzParse(f *testing.F) {
	_, content := written(f)
	f.Add(content[:len(content)-4])
	f.Fuzz(func(t *testing.T, body []byte) {
		sealed := binary.LittleEndian.AppendUint32(body[:len(body):len(body)], crc32.Checksum(body, castagnoli))
		if got, err := parse("net", sealed); err == nil && got.Weights == nil {
			t.Error("a checkpoint without weights")
		}
	})
}
