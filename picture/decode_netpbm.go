package picture

import (
	"bytes"
	"errors"

	"github.com/darknet/darknet/internal/text"
)

var errNetpbm = errors.New("damaged or cut-off PPM, PGM or PBM image")

func isNetpbm(raw []byte) bool {
	return len(raw) > 2 && raw[0] == 'P' && raw[1] >= '1' && raw[1] <= '6' && (raw[2] <= ' ' || raw[2] == '#')
}

// withoutTextMark undoes what a Windows editor does to a plain Netpbm file, and leaves others alone.
func withoutTextMark(raw []byte) []byte {
	for _, start := range []string{"\ufeffP", "\xff\xfeP\x00", "\xfe\xff\x00P"} {
		if bytes.HasPrefix(raw, []byte(start)) {
			if decoded, err := text.Decode(raw, "the image"); err == nil && len(decoded) > 1 && decoded[1] <= '3' {
				return []byte(decoded)
			}
		}
	}
	return raw
}

// netpbmText reads the numbers of a header or of a plain raster.
type netpbmText []byte

// number returns -1 where there is none.
func (t *netpbmText) number(maxDigits int) int {
	rest := *t
	for len(rest) > 0 && (rest[0] <= ' ' || rest[0] == '#') {
		if rest[0] == '#' {
			rest = bytes.TrimLeftFunc(rest, func(r rune) bool { return r != '\n' && r != '\r' })
		} else {
			rest = rest[1:]
		}
	}
	value, digits := 0, 0
	for ; digits < min(maxDigits, len(rest)) && rest[digits] >= '0' && rest[digits] <= '9'; digits++ {
		value = 10*value + int(rest[digits]-'0')
	}
	*t = rest[digits:]
	if digits == 0 {
		return -1
	}
	return value
}

// decodeNetpbm reads P1 to P6: bits, grey and RGB, each as text and as bytes.
func decodeNetpbm(raw []byte, channels int) (Picture, error) {
	kind := int(raw[1] - '1')
	plain, bits, stored := kind < 3, kind%3 == 0, 1+kind%3/2*2
	rest := netpbmText(raw[2:])
	width, height, white := rest.number(9), rest.number(9), 1
	if !bits {
		white = rest.number(6)
	}
	if width < 0 || height < 0 || white < 1 || white > 65535 || len(rest) == 0 {
		return Picture{}, errNetpbm
	}
	if err := CheckSize(width, height, channels); err != nil {
		return Picture{}, err
	}
	afterCRLF := bytes.HasPrefix(rest, []byte("\r\n"))
	rest = rest[1:]
	need := width * height * stored
	var sample func(i int) int
	switch {
	case plain && bits:
		sample = func(int) int { return 1 - rest.number(1) }
	case plain:
		sample = func(int) int { return rest.number(6) }
	case bits:
		stride := (width + 7) / 8
		need = stride * height
		sample = func(i int) int { return int(^rest[i/width*stride+i%width/8] >> (7 - i%width%8) & 1) }
	case white > 255:
		need *= 2
		sample = func(i int) int { return int(rest[2*i])<<8 | int(rest[2*i+1]) }
	default:
		sample = func(i int) int { return int(rest[i]) }
	}
	if len(rest) < need {
		return Picture{}, errNetpbm
	}
	if afterCRLF && len(rest) > need { // a header written in Windows' text mode
		rest = rest[1:]
	}
	picture := New(width, height, stored)
	if !plain && white == 255 {
		copy(picture.Pixels, rest)
		return picture.WithChannels(channels), nil
	}
	for i := range picture.Pixels {
		value := sample(i)
		if value < 0 || value > white {
			return Picture{}, errNetpbm
		}
		picture.Pixels[i] = byte((255*value + white/2) / white)
	}
	return picture.WithChannels(channels), nil
}
