package quantized

import (
	"archive/zip"
	"bytes"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
)

func archiveOf(t testing.TB, method uint16, manifest, model string) []byte {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for _, part := range [][2]string{{manifestName, manifest}, {"m.onnx", model}} {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: part[0], Method: method})
		if err == nil {
			_, err = io.WriteString(entry, part[1])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	return content.Bytes()
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	want := &File{
		Model: "m.onnx", Labels: []string{"é"}, Parts: map[string][]byte{"m.onnx": {1}, "in/m.data": {2}},
		Convolutions: []Convolution{{Shape: [4]int{1, 1, 1, 3}, Least: []float32{-1, 0, 0}, Most: []float32{4, 0, 51}}, {}},
	}
	var content bytes.Buffer
	if err := want.Write(&content); err != nil {
		t.Fatal(err)
	}
	got, err := Parse(content.Bytes())
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v, %v", got, err)
	}
	l := got.Convolutions[0].Levels()
	if l.Gains[0] != 51 || l.Zeros[0] != 51 || l.Gains[1] > 1e30 || l.Gains[2] != 5 || l.Zeros[2] != 0 || got.Convolutions[1].Levels() != nil {
		t.Errorf("the levels are %+v", l)
	}
}

func TestRefusals(t *testing.T) {
	for want, content := range map[string][]byte{
		"version 2, and this program reads version 1": archiveOf(t, zip.Store, `{"version":2,"model":7}`, "x"),
		"lacks a version, a model or a range":         archiveOf(t, zip.Store, `{"version":1,"model":"m.onnx","convolutions":[{"most":[1]}]}`, "x"),
		"more than 262144 convolutions":               archiveOf(t, zip.Store, `{"version":1,"convolutions":[`+strings.Repeat("{},", 1<<18)+"{}]}", "x"),
		"larger than the whole":                       archiveOf(t, zip.Deflate, `{"version":1,"model":"m.onnx"}`, strings.Repeat("x", 1<<20)),
	} {
		if _, err := Parse(content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(`{"version":1,"model":"m.onnx","convolutions":[{"shape":[1,1,1,2],"least":[-3e38,1],"most":[3e38,-1]}]}`)
	f.Fuzz(func(t *testing.T, manifest string) {
		file, err := Parse(archiveOf(t, zip.Store, manifest, "x"))
		for i := 0; err == nil && i < len(file.Convolutions); i++ {
			for c := range file.Convolutions[i].Most {
				if l := file.Convolutions[i].Levels(); !(l.Gains[c] > 0 && l.Gains[c] < 1e30 && l.Zeros[c] >= 0 && l.Zeros[c] <= 255) {
					t.Errorf("the gain is %v and the zero %v", l.Gains[c], l.Zeros[c])
				}
			}
		}
	})
}

func FuzzArchive(f *testing.F) {
	f.Add(archiveOf(f, zip.Store, `{"version":1,"model":"m.onnx"}`, "x"))
	f.Add(archiveOf(f, zip.Deflate, `{"version":1,"model":"m.onnx"}`, "xxxxxxxx"))
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := Read(fstest.MapFS{"m": {Data: content}}, "m")
		if err == nil && (file.Parts[file.Model] == nil || len(file.Parts[file.Model]) > len(content)) {
			t.Errorf("a model of %d bytes, from %d", len(file.Parts[file.Model]), len(content))
		}
	})
}
