package picture

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/image/bmp"
	"golang.org/x/image/tiff"
)

// gradient is the picture in every file of testdata.
func gradient() Picture {
	p := New(24, 16, 3)
	for i := range 24 * 16 {
		x, y := i%24, i/24
		copy(p.Pixels[3*i:], []byte{byte(20 + 9*x), byte(230 - 12*y), byte(40 + 3*x + 4*y)})
	}
	return p
}

func largestGap(a, b Picture) (gap int) {
	if a.Width != b.Width || a.Height != b.Height || a.Channels != b.Channels {
		return 999
	}
	for i := range a.Pixels {
		gap = max(gap, int(a.Pixels[i])-int(b.Pixels[i]), int(b.Pixels[i])-int(a.Pixels[i]))
	}
	return gap
}

func encoded(source image.Image, encode func(io.Writer, image.Image) error) []byte {
	var file bytes.Buffer
	check(encode(&file, source))
	return file.Bytes()
}

func encodeJPEG(w io.Writer, m image.Image) error {
	return jpeg.Encode(w, m, &jpeg.Options{Quality: 95})
}

func converted(to draw.Image) image.Image {
	draw.Draw(to, to.Bounds(), gradient().Image(), image.Point{}, draw.Src)
	return to
}

func withoutSegments(raw []byte, unwanted byte) []byte {
	for marker, segment := range jpegSegments(raw) {
		if marker == unwanted {
			raw = bytes.Replace(raw, segment, nil, 1)
		}
	}
	return raw
}

func gradientFiles() map[string][]byte {
	want := gradient()
	whole, baseline := want.Image().Rect, encoded(want.Image(), encodeJPEG)
	files := map[string][]byte{
		"rgb.png":       encoded(want.Image(), png.Encode),
		"16-bit.png":    encoded(converted(image.NewRGBA64(whole)), png.Encode),
		"rgb.bmp":       encoded(want.Image(), bmp.Encode),
		"rgb.tiff":      encoded(want.Image(), func(w io.Writer, m image.Image) error { return tiff.Encode(w, m, nil) }),
		"rgb.ppm":       append([]byte("P6\n# made here\n24 16\n255\n"), want.Pixels...),
		"plain.ppm":     []byte("P3 24 16 255 " + fmt.Sprintf("%d", want.Pixels)[1:]),
		"returns.ppm":   append([]byte("P6\r# made here\r24 16\r255\r"), want.Pixels...),
		"baseline.jpg":  baseline,
		"webcam.jpg":    withoutSegments(baseline, markerHuffman),
		"no end.jpg":    baseline[:len(baseline)-2],
		"bare cmyk.jpg": withoutSegments(must(os.ReadFile("testdata/cmyk.jpg")), markerAdobe),
		"long tail.jpg": append(slices.Clone(baseline), make([]byte, 100)...),
	}
	for _, path := range must(filepath.Glob("testdata/*.*")) {
		files[filepath.Base(path)] = must(os.ReadFile(path))
	}
	return files
}

func TestEveryFormatShowsTheSamePicture(t *testing.T) {
	for name, raw := range gradientFiles() {
		allowed := 0
		if filepath.Ext(name) == ".jpg" || name == "lossy.webp" || name == "jpeg.tif" {
			allowed = 12
		} else if name == "cmyk.tif" {
			allowed = 1 // its inks are rounded
		}
		for _, decode := range []func(room, raw []byte, channels int) (Picture, error){Decoder{}.Decode, Decoder{}.decodeInGo} {
			got, err := decode(nil, raw, 3)
			if gap := largestGap(got, gradient()); err != nil || gap > allowed {
				t.Errorf("%s: off by %d, %v", name, gap, err)
			}
		}
	}
}

func TestRareKindsGoThroughFFmpeg(t *testing.T) {
	paths, asked := must(filepath.Glob("testdata/rare/*")), Decoder{FFmpeg: true}
	if _, err := exec.LookPath("ffmpeg"); err == nil {
		for _, path := range paths {
			raw := must(os.ReadFile(path))
			if _, err := (Decoder{}).decodeInGo(nil, raw, 3); err == nil {
				t.Errorf("%s is read without leave to start ffmpeg", path)
			}
			if got, err := asked.decodeInGo(nil, raw, 3); err != nil || largestGap(got, gradient()) > 16 {
				t.Errorf("%s: off by %d, %v", path, largestGap(got, gradient()), err)
			}
			if _, err := asked.Decode(nil, raw[:len(raw)/2], 3); err == nil {
				t.Errorf("half of %s is taken for whole", path)
			}
		}
	}
	t.Setenv("PATH", t.TempDir())
	_, err := asked.Read(nil, "testdata/rare/runs.bmp", 3)
	wantError(t, err, "runs.bmp: ", "install ffmpeg")
}

func TestPixelsComeInTheChannelsAsked(t *testing.T) {
	two := image.Rect(0, 0, 2, 1)
	translucent := encoded(&image.NRGBA{Pix: []byte{255, 0, 0, 255, 0, 100, 0, 0}, Stride: 8, Rect: two}, png.Encode)
	paletted := &image.Paletted{Pix: []byte{0, 1}, Stride: 2, Rect: two, Palette: color.Palette{color.RGBA{255, 0, 0, 255}, color.RGBA{}}}
	for name, c := range map[string]struct {
		raw, want []byte
	}{
		"alpha over white": {translucent, []byte{255, 0, 0, 255, 255, 255}},
		"alpha kept":       {translucent, []byte{255, 0, 0, 255, 0, 100, 0, 0}},
		"to grey":          {translucent, []byte{77, 255}},
		"palette":          {encoded(paletted, png.Encode), []byte{255, 0, 0, 255, 255, 255}},
		"GIF":              {encoded(paletted, func(w io.Writer, m image.Image) error { return gif.Encode(w, m, nil) }), []byte{255, 0, 0, 255, 255, 255}},
		"from grey":        {encoded(&image.Gray{Pix: []byte{7, 9}, Stride: 2, Rect: two}, png.Encode), []byte{7, 7, 7, 9, 9, 9}},
		"16-bit grey":      {encoded(&image.Gray16{Pix: []byte{7, 7, 9, 9}, Stride: 4, Rect: two}, png.Encode), []byte{7, 9}},
		"16-bit PGM":       {[]byte("P5 2 1 1000\n\x03\xe8\x00\xc8"), []byte{255, 51}},
		"PBM":              {[]byte("P4 2 1\n\x80"), []byte{0, 255}},
		"plain PBM":        {[]byte("P1 2 1\n10"), []byte{0, 255}},
	} {
		if got, err := Decode(c.raw, len(c.want)/2); err != nil || !bytes.Equal(got.Pixels, c.want) {
			t.Errorf("%s: got %v, %v", name, got.Pixels, err)
		}
	}
}

func TestEveryOrientationComesOutUpright(t *testing.T) {
	stored := Picture{3, 2, 1, []byte("abcdef")}
	for orientation, want := range []string{"abcdef", "abcdef", "cbafed", "fedcba", "defabc", "adbecf", "daebfc", "fcebda", "cfbead"} {
		if got := stored.upright(orientation); string(got.Pixels) != want || (got.Width == 2) != (orientation >= 5) {
			t.Errorf("orientation %d: got %s, %d wide", orientation, got.Pixels, got.Width)
		}
	}
}

func TestPartsOfImagesConvertLikeTheWhole(t *testing.T) {
	for _, ratio := range []image.YCbCrSubsampleRatio{image.YCbCrSubsampleRatio444, image.YCbCrSubsampleRatio422, image.YCbCrSubsampleRatio420, image.YCbCrSubsampleRatio440, image.YCbCrSubsampleRatio411} {
		whole := image.NewYCbCr(image.Rect(-4, -4, 13, 9), ratio)
		copy(whole.Y, noise(17, 13, 1).Pixels)
		copy(whole.Cb, bytes.Repeat([]byte{100}, len(whole.Cb)))
		copy(whole.Cr, bytes.Repeat([]byte{190}, len(whole.Cr)))
		for _, r := range []image.Rectangle{whole.Rect, image.Rect(2, 1, 9, 8), image.Rect(3, -3, 4, 2), image.Rect(0, 0, 1, 1)} {
			part := whole.SubImage(r)
			if gap := largestGap(must(FromImage(part, 3)), must(FromImage(struct{ image.Image }{part}, 3))); gap > 1 {
				t.Errorf("%v %v: off by %d", ratio, r, gap)
			}
		}
	}
}

func TestBadFilesAreRefusedWithTheirCause(t *testing.T) {
	files := gradientFiles()
	for cause, raw := range map[string][]byte{
		"is empty":     nil,
		"web page":     []byte("<!DOCTYPE html><html>"),
		"Git LFS":      []byte("version https://git-lfs.github.com/spec/v1"),
		"HEIC":         []byte("\x00\x00\x00\x18ftypheic"),
		"unusual JPEG": files["baseline.jpg"][:len(files["baseline.jpg"])-30],
		"unusual PNG":  files["rgb.png"][:60],
		"cut-off PPM":  files["rgb.ppm"][:100],
	} {
		path := filepath.Join(t.TempDir(), "bad.img")
		check(os.WriteFile(path, raw, 0o644))
		_, err := Read(path, 3)
		wantError(t, err, "bad.img: ", cause)
	}
}

func TestHugeImagesAreRefusedBeforeTheyTakeMemory(t *testing.T) {
	files := gradientFiles()
	patched := func(name, after string, skip int, size string) []byte {
		raw := slices.Clone(files[name])
		copy(raw[bytes.Index(raw, []byte(after))+skip:], size)
		return raw
	}
	const limit, short = "pixels; the limit is 134217728", "too short for its size"
	for name, c := range map[string]struct {
		raw   []byte
		cause string
	}{
		"PNG":        {pngOf(1<<16, 1<<16, 2, nil), limit},
		"JPEG":       {patched("baseline.jpg", "\xff\xc0", 5, "\xff\xff\xff\xff"), limit},
		"BMP":        {patched("rgb.bmp", "BM", 18, "\x00\x00\x01\x00\x00\x00\x01\x00"), limit},
		"GIF":        {[]byte("GIF89a\xff\xff\xff\xff\x00\x00\x00;"), limit},
		"PPM":        {[]byte("P6 999999999 999999999 255\n"), limit},
		"WebP":       {[]byte("RIFF\x12\x00\x00\x00WEBPVP8L\x06\x00\x00\x00\x2f\xff\xff\xff\x0f\x00"), limit},
		"empty PNG":  {pngOf(11000, 11000, 6, nil), short},
		"empty JPEG": {patched("baseline.jpg", "\xff\xc0", 5, "\x2a\x00\x2a\x00"), short},
		"empty BMP":  {patched("rgb.bmp", "BM", 18, "\x00\x2a\x00\x00\x00\x2a\x00\x00"), short},
		"empty WebP": {patched("lossy.webp", "\x9d\x01\x2a", 3, "\x00\x2a\x00\x2a"), short},
		"empty TIFF": {tiffOf(60000, []byte{0}, []uint16{258, 8}, []uint16{259, 8}, []uint16{277, 1000}), short},
		"empty PPM":  {[]byte("P6 11000 11000 255\n"), "cut-off"},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Decode(c.raw, 3)
		runtime.ReadMemStats(&after)
		if wantError(t, err, c.cause); after.TotalAlloc-before.TotalAlloc > 4<<20 {
			t.Errorf("%s took %d bytes", name, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

func TestPlainPNGsTakeTheFastPathAndEqualTheStandardDecoder(t *testing.T) {
	for _, p := range []Picture{noise(1, 1, 3), noise(33, 70, 3), noise(64, 64, 3).Shrink(31, 9).Sample(200, 170), gradient()} {
		for _, source := range []image.Image{p.Image(), &image.Gray{Pix: p.WithChannels(1).Pixels, Stride: p.Width, Rect: p.Image().Rect}} {
			got, ok := decodePlainPNG(nil, encoded(source, png.Encode))
			if !ok || largestGap(got, must(FromImage(source, got.Channels))) != 0 {
				t.Errorf("%T of %dx%d differs, fast path %v", source, p.Width, p.Height, ok)
			}
		}
	}
}
