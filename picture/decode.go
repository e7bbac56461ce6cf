package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"

	"github.com/bep/imagemeta"
	"golang.org/x/image/bmp"
	"golang.org/x/image/webp"

	"github.com/darknet/darknet/internal/memory"
	"github.com/darknet/darknet/internal/tiff"
)

const (
	pngMagic = "\x89PNG\r\n\x1a\n"
	// greatestCompression is deflate's.
	greatestCompression = 1032
	// densestJPEG is the pixels in a byte, at a bit for each block.
	densestJPEG = 8 * 64
)

type imageFormat struct {
	name, magic string
	config      func(io.Reader) (image.Config, error)
	decode      func(io.Reader) (image.Image, error)
	exif        imagemeta.ImageFormat // or 0
	// densest is the most pixels that a byte of the file can hold, or 0. It keeps a damaged header
	// from claiming much memory.
	densest int
}

var imageFormats = []imageFormat{
	{"JPEG", "\xff\xd8", jpeg.DecodeConfig, jpeg.Decode, imagemeta.JPEG, densestJPEG},
	{"PNG", pngMagic, png.DecodeConfig, png.Decode, imagemeta.PNG, 8 * greatestCompression},
	{"GIF", "GIF8", gif.DecodeConfig, gif.Decode, 0, 0},
	{"BMP", "BM", bmp.DecodeConfig, bmp.Decode, 0, 8},
	{"WebP", "RIFF", webp.DecodeConfig, webp.Decode, imagemeta.WebP, 0},
}

// Decoder reads image files. The zero value reads them within this process.
type Decoder struct {
	// FFmpeg lets the system's ffmpeg be started for the rare kinds that nothing else here reads.
	FFmpeg bool
	// Enough, if set, returns the least size that serves for a picture of the given size. Where that is
	// faster, the picture then comes at a half, a quarter or an eighth. It is not called otherwise.
	Enough func(width, height int) (int, int)
}

// Decode returns the picture that a viewer shows for a JPEG, PNG, GIF, BMP, TIFF, WebP or Netpbm
// file, in 1 to 4 channels. The content decides the format. The picture shares nothing with raw.
func Decode(raw []byte, channels int) (Picture, error) { return Decoder{}.Decode(nil, raw, channels) }

// Decode is the function Decode. It may use room, which may be nil, for the pixels.
func (d Decoder) Decode(room, raw []byte, channels int) (Picture, error) {
	if err := CheckSize(1, 1, channels); err != nil {
		return Picture{}, err
	}
	if file, ok := OpenJPEG(raw); ok {
		if d.Enough != nil {
			file = file.Reduced(d.Enough(file.Width, file.Height))
		}
		if picture, err := file.direct(room, channels); err == nil {
			return picture, nil
		}
	}
	return d.decodeInGo(room, raw, channels)
}

func (d Decoder) decodeInGo(room, raw []byte, channels int) (Picture, error) {
	if picture, ok := decodePlainPNG(room, raw); ok {
		return picture.WithChannels(channels), nil
	}
	if raw = withoutTextMark(raw); isNetpbm(raw) {
		return decodeNetpbm(raw, channels)
	}
	if tiff.Is(raw) {
		return d.decodeTIFF(room, raw, channels)
	}
	for _, format := range imageFormats {
		if bytes.HasPrefix(raw, []byte(format.magic)) {
			return format.picture(room, raw, channels, d.FFmpeg)
		}
	}
	return Picture{}, notAnImage(raw)
}

func (f imageFormat) picture(room, raw []byte, channels int, ffmpeg bool) (Picture, error) {
	if f.name == "JPEG" {
		if err := checkScans(raw); err != nil {
			return Picture{}, err
		}
		raw = completeJPEG(raw)
	}
	decoded, err := f.image(raw)
	if ffmpeg && isRareKind(raw, err) {
		decoded, err = throughFFmpeg(f.name, raw, err)
	}
	if err != nil {
		return Picture{}, err
	}
	picture, err := fromImage(room, decoded, channels)
	if err != nil {
		return picture, err
	}
	return picture.upright(orientation(raw, f.exif)), nil
}

// image checks a file's size, and then decodes it.
func (f imageFormat) image(raw []byte) (decoded image.Image, err error) {
	damaged := func(cause error) error { return fmt.Errorf("damaged or unusual %s image: %w", f.name, cause) }
	defer func() {
		// A fault in a decoder on one odd file must not end a long training run.
		if fault := recover(); fault != nil {
			err = damaged(fmt.Errorf("%v", fault))
		}
	}()
	config, err := f.config(bytes.NewReader(raw))
	if err != nil {
		return nil, damaged(err)
	}
	if err := CheckSize(config.Width, config.Height, 1); err != nil {
		return nil, err
	}
	if f.name == "WebP" && bytes.HasPrefix(raw[8:], []byte("WEBPVP8 ")) {
		f.densest = 8 * 256 // the lossy kind spends over a bit on each block
	}
	if f.densest > 0 && config.Width*config.Height/f.densest > len(raw) {
		return nil, damaged(errors.New("the file is too short for its size"))
	}
	if err := checkMemory(config.Width, config.Height, pixelBytes(config.ColorModel)); err != nil {
		return nil, err
	}
	if decoded, err = f.decode(bytes.NewReader(raw)); err != nil {
		return nil, damaged(err)
	}
	if whole := image.Rect(0, 0, config.Width, config.Height); decoded.Bounds() != whole {
		canvas := image.NewRGBA(whole) // a GIF's first frame may cover only a part
		draw.Draw(canvas, decoded.Bounds(), decoded, decoded.Bounds().Min, draw.Src)
		decoded = canvas
	}
	if f.name == "WebP" {
		expandVideoRange(decoded)
	}
	return decoded, nil
}

// checkMemory refuses a huge picture that would end the process. It is held as it is stored, and again as it is wanted.
func checkMemory(width, height, storedBytes int) error {
	const huge, wantedBytes = 1 << 24, 3
	if pixels := area(width, height); pixels > huge {
		return memory.Check(fmt.Sprintf("an image of %dx%d pixels", width, height), pixels*int64(storedBytes+wantedBytes))
	}
	return nil
}

// pixelBytes is about what a decoder holds, with the canvas that 16 bits are drawn on.
func pixelBytes(model color.Model) int {
	switch model {
	case color.GrayModel:
		return 1
	case color.YCbCrModel:
		return 2
	case color.RGBA64Model, color.NRGBA64Model:
		return 8 + 4
	}
	return 4
}

// expandVideoRange stretches lossy WebP's values, 16 to 235, to the range that image.YCbCr means.
func expandVideoRange(decoded image.Image) {
	planes, _ := decoded.(*image.YCbCr)
	if withAlpha, ok := decoded.(*image.NYCbCrA); ok {
		planes = &withAlpha.YCbCr
	}
	if planes == nil {
		return
	}
	for i, y := range planes.Y {
		planes.Y[i] = byte(min(max(((int(y)-16)*298+128)>>8, 0), 255))
	}
	for _, plane := range [][]byte{planes.Cb, planes.Cr} {
		for i, c := range plane {
			plane[i] = byte(min(max(((int(c)-128)*291+128)>>8+128, 0), 255))
		}
	}
}

func notAnImage(raw []byte) error {
	head := bytes.ToLower(raw[:min(len(raw), 256)])
	has := func(s string) bool { return bytes.Contains(head, []byte(s)) }
	switch {
	case len(raw) == 0:
		return errors.New("the file is empty")
	case has("<html") || has("<!doctype html"):
		return errors.New("this is a web page, not an image")
	case has("git-lfs"):
		return errors.New("this is a Git LFS pointer, not an image: run git lfs pull")
	case has("ftyphei") || has("ftypavif") || has("ftypmif1"):
		return errors.New("HEIC and AVIF images are not read: convert this one to JPEG or PNG")
	}
	return errors.New("not an image in a known format (JPEG, PNG, GIF, BMP, TIFF, WebP, PPM)")
}
