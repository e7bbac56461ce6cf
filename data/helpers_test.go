package data

import (
	"bytes"
	"image/png"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/darknet/darknet/cfg"
	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/host"
	"github.com/darknet/darknet/picture"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(err error) { must(0, err) }

func noise(width, height, channels int) picture.Picture {
	p := picture.New(width, height, channels)
	must(rand.NewChaCha8([32]byte{byte(width), byte(height)}).Read(p.Pixels))
	return p
}

func plain(width, height int, value byte) picture.Picture {
	return picture.Picture{Width: width, Height: height, Channels: 3, Pixels: bytes.Repeat([]byte{value}, width*height*3)}
}

func asPNG(p picture.Picture) string {
	var file bytes.Buffer
	check(png.Encode(&file, p.Image()))
	return file.String()
}

// tree writes files into a new folder. A file without content gets a small PNG if its name is an image's.
func tree(t testing.TB, files map[string]string) string {
	root := t.TempDir()
	for name, content := range files {
		if content == "" && hasExtension(name, imageExtensions...) {
			content = asPNG(plain(4, 4, 100))
		}
		path := filepath.Join(root, filepath.FromSlash(name))
		check(os.MkdirAll(filepath.Dir(path), 0o755))
		check(os.WriteFile(path, []byte(content), 0o644))
	}
	return root
}

// settings reads the augmentation of a cfg whose [net] is 32 wide and has these further keys.
func settings(keys string) Augmentation {
	file := must(cfg.Parse("test.cfg", strings.NewReader("[net]\nwidth=32\n"+keys+"\n[softmax]")))
	return must(ReadAugmentation(file, compute.Dialect(file.Net.String("dialect", "pjreddie"))))
}

// paint runs patches through the host's Warp op.
func paint(pixels []byte, patches []compute.Patch, shape compute.Shape) []float32 {
	device := must(host.Open(host.Options{Threads: 1}))
	defer func() { check(device.Close()) }()
	upload := func(raw []byte, element compute.Type) compute.Tensor {
		buffer := must(device.Alloc(len(raw)))
		check(device.Write(buffer, 0, raw))
		return compute.Dense(buffer, 0, element, compute.Shape{N: 1, H: 1, W: 1, C: len(raw) / element.Size()})
	}
	op := &compute.Warp{
		Pixels: upload(pixels, compute.Uint8), Patches: upload(compute.Bytes(patches), compute.Int32), PatchesPerImage: len(patches) / shape.N,
		Out: compute.Dense(must(device.Alloc(4*shape.Len())), 0, compute.Float32, shape),
	}
	check(must(device.Compile([]compute.Op{op})).Run(compute.Step{}))
	return must(compute.Download(device, op.Out))
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(filepath.ToSlash(err.Error()), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}
