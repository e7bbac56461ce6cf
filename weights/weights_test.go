package weights

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func encode(t testing.TB, f *File) []byte {
	var b bytes.Buffer
	if n, err := f.WriteTo(&b); err != nil || n != f.Size() {
		t.Fatalf("wrote %d bytes of %d: %v", n, f.Size(), err)
	}
	return b.Bytes()
}

func TestFilesAndStreamsComeBackAsWritten(t *testing.T) {
	for header, size := range map[Header]int{{0, 1, 0, 3e9}: 16, {0, 2, 5, 1 << 40}: 20, {1001, 0, 0, 77}: 16} {
		for _, count := range []int{0, 3, 1024, 5000} {
			want := &File{Header: header, Values: slices.Repeat([]float32{-1.5}, count)}
			raw, path := encode(t, want), filepath.Join(t.TempDir(), "a.weights")
			if err := os.WriteFile(path, raw, 0o666); err != nil || len(raw) != size+4*count {
				t.Fatalf("%d bytes: %v", len(raw), err)
			}
			for _, read := range []func() (*File, error){
				func() (*File, error) { return Load(path) },
				func() (*File, error) { return Read("stream", io.MultiReader(bytes.NewReader(raw))) },
			} {
				if got, err := read(); err != nil || got.Header != header || !slices.Equal(got.Values, want.Values) {
					t.Errorf("%+v with %d values: %v", header, count, err)
				}
			}
		}
	}
}

func TestOtherFilesAreNamedForWhatTheyAre(t *testing.T) {
	for content, want := range map[string]string{
		"\n<!DOCTYPE html><html><body>Not found":                 "an HTML page",
		"version https://git-lfs.github.com/spec/v1\noid sha256": "Git LFS",
		"PK\x03\x04 and so on, and so forth":                     "zip",
		"":                                                       "0 bytes are too few",
		string(make([]byte, 23)):                                 "23 bytes end in the middle",
	} {
		if _, err := Read("a.weights", strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(encode(f, &File{Header: Header{Minor: 2}, Values: []float32{1}}))
	f.Add([]byte("<html>"))
	f.Fuzz(func(t *testing.T, raw []byte) {
		if file, err := Read("a.weights", bytes.NewReader(raw)); err == nil && !bytes.Equal(encode(t, file), raw) {
			t.Error("the file does not come back as it was")
		}
	})
}
