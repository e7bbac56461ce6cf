package picture

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"

	"github.com/bep/imagemeta"

	"github.com/darknet/darknet/internal/turbojpeg"
)

// turbo returns nil where there is no libjpeg-turbo.
var turbo = sync.OnceValue(func() *turbojpeg.Library {
	path := os.Getenv("DARKNET_JPEG_LIBRARY")
	if path == "none" {
		return nil
	}
	library, err := turbojpeg.Load(path)
	if err != nil && path != "" {
		slog.Warn("DARKNET_JPEG_LIBRARY cannot be used, so JPEGs are decoded in Go: " + err.Error())
	}
	return library
})

// JPEGDecoder names what decodes JPEG files: "libjpeg-turbo 2", "libjpeg-turbo 3" or "Go".
func JPEGDecoder() string {
	if turbo() == nil {
		return "Go"
	}
	return fmt.Sprint("libjpeg-turbo ", turbo().Version)
}

// JPEG is a file that libjpeg-turbo can decode straight into the caller's memory.
type JPEG struct {
	Width, Height int // upright, and as it will be decoded

	raw         []byte
	stored      turbojpeg.Header // at the scale chosen
	orientation int
	halvings    int
}

// OpenJPEG reads a file's header, and keeps raw. It returns false for what is left to Decode:
// other formats, CMYK, lossless files, damaged headers, and every file where the library is absent.
func OpenJPEG(raw []byte) (JPEG, bool) {
	if !bytes.HasPrefix(raw, []byte("\xff\xd8")) || turbo() == nil || checkScans(raw) != nil {
		return JPEG{}, false
	}
	h, err := turbo().Header(raw)
	if err != nil || h.Colour >= turbojpeg.CMYK || CheckSize(h.Width, h.Height, 1) != nil || h.Width*h.Height/densestJPEG > len(raw) {
		return JPEG{}, false
	}
	j := JPEG{Width: h.Width, Height: h.Height, raw: raw, stored: h, orientation: orientation(raw, imagemeta.JPEG)}
	if j.orientation >= 5 && j.orientation <= 8 {
		j.Width, j.Height = j.Height, j.Width
	}
	return j, true
}

// Reduced returns the file at a half, a quarter or an eighth of its size, rounded up: the smallest
// that is at least width by height. The library's other scales lack vector code, and are slower.
func (j JPEG) Reduced(width, height int) JPEG {
	half := func(size int) int { return (size + 1) / 2 }
	for ; j.halvings < 3 && j.Width/2 >= max(width, 1) && j.Height/2 >= max(height, 1); j.halvings++ {
		j.Width, j.Height, j.stored.Width, j.stored.Height = half(j.Width), half(j.Height), half(j.stored.Width), half(j.stored.Height)
	}
	return j
}

// Decode writes the picture to the start of out, which must hold Width*Height*channels bytes.
// A file at which the library warns is left to Go's decoder.
func (j JPEG) Decode(out []byte, channels int) (Picture, error) {
	if err := CheckSize(j.Width, j.Height, channels); err != nil {
		return Picture{}, err
	}
	size := j.Width * j.Height * channels
	if len(out) < size {
		return Picture{}, fmt.Errorf("the picture takes %d bytes, and there is room for %d", size, len(out))
	}
	p, err := j.direct(out, channels)
	if err != nil {
		if p, err = (Decoder{}).decodeInGo(nil, j.raw, channels); err != nil {
			return Picture{}, err
		}
		if p = p.Shrink(j.Width, j.Height); len(p.Pixels) != size {
			return Picture{}, errors.New("damaged or unusual JPEG image: it states two sizes")
		}
	}
	if &p.Pixels[0] != &out[0] {
		copy(out, p.Pixels)
	}
	return Picture{j.Width, j.Height, channels, out[:size]}, nil
}

// direct uses the library alone, and room if it can.
func (j JPEG) direct(room []byte, channels int) (Picture, error) {
	decoded := channels
	if channels == 2 {
		decoded = 1
	}
	p := newIn(room, j.stored.Width, j.stored.Height, decoded)
	if err := turbo().Pixels(p.Pixels, j.raw, p.Width, p.Height, decoded); err != nil {
		return Picture{}, err
	}
	return p.upright(j.orientation).WithChannels(channels), nil
}
