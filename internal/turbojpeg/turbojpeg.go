// Package turbojpeg is a thin binding to libjpeg-turbo's TurboJPEG library, which it loads at run time.
// It decodes through the calls that versions 2 and 3 both export.
package turbojpeg

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/ebitengine/purego"
)

// Library is a loaded libturbojpeg. It is safe for concurrent use.
type Library struct {
	Version int // 2 or 3

	create, destroy, header, pixels uintptr
	parameter                       uintptr // from version 3 on
}

// Load opens the library at a path, or with "" the system's.
func Load(path string) (*Library, error) {
	names := systemNames()
	if path != "" {
		names = []string{path}
	}
	var faults []error
	for _, name := range names {
		find, err := openLibrary(name)
		if err != nil {
			faults = append(faults, err)
			continue
		}
		l := &Library{2, find("tjInitDecompress"), find("tjDestroy"), find("tjDecompressHeader3"), find("tjDecompress2"), find("tj3Get")}
		if l.parameter != 0 {
			l.Version = 3
		}
		// Version 1 lacks tjGetErrorCode, and takes a cut-off file for whole.
		if min(l.create, l.destroy, l.header, l.pixels, find("tjGetErrorCode")) != 0 {
			return l, nil
		}
		faults = append(faults, fmt.Errorf("%s is not TurboJPEG 2 or later", name))
	}
	return nil, errors.Join(faults...)
}

// ErrRefused is for a file that the library cannot decode, or at which it warns.
var ErrRefused = errors.New("libjpeg-turbo finds the file damaged or unusual")

// Colour is a file's colour space.
type Colour int32

// The colour spaces, as TJCS numbers them.
const (
	RGB Colour = iota
	YCbCr
	Grey
	CMYK
	YCCK
)

// Header describes a file as it is stored.
type Header struct {
	Width, Height int
	Colour        Colour
}

// Header reads the start of a file. It refuses the kinds that only version 3 knows: Pixels cannot decode
// samples of over 8 bits, and up to 3.1.3 it writes a lossless file at full size, past the end of less room.
func (l *Library) Header(raw []byte) (Header, error) {
	const precision, lossless = 7, 15 // as TJPARAM numbers them
	var out [4]int32
	err := l.call(raw, func(handle uintptr) (status uintptr) {
		status, _, _ = purego.SyscallN(l.header, handle, uintptr(unsafe.Pointer(&raw[0])), uintptr(len(raw)),
			uintptr(unsafe.Pointer(&out[0])), uintptr(unsafe.Pointer(&out[1])), uintptr(unsafe.Pointer(&out[2])), uintptr(unsafe.Pointer(&out[3])))
		if l.Version >= 3 && (l.get(handle, precision) != 8 || l.get(handle, lossless) != 0) {
			return 1
		}
		return status
	})
	return Header{Width: int(out[0]), Height: int(out[1]), Colour: Colour(out[3])}, err
}

func (l *Library) get(handle, parameter uintptr) int32 {
	value, _, _ := purego.SyscallN(l.parameter, handle, parameter)
	return int32(value)
}

// flags are TJFLAG_STOPONWARNING and TJFLAG_LIMITSCANS, which bounds the time that a progressive file takes.
const flags = 8192 | 32768

// pixelFormats has the TJPF for a number of channels: grey, RGB, and RGB with alpha.
var pixelFormats = map[int]uintptr{1: 6, 3: 0, 4: 7}

// Pixels decodes a file that Header takes to 1, 3 or 4 channels. The size is the file's, or that over 2, 4 or 8 and rounded up.
func (l *Library) Pixels(out, raw []byte, width, height, channels int) error {
	format, known := pixelFormats[channels]
	if !known || width < 1 || height < 1 || len(out) < width*height*channels {
		return fmt.Errorf("%d bytes do not take %dx%d pixels of %d channels", len(out), width, height, channels)
	}
	return l.call(raw, func(handle uintptr) (status uintptr) {
		status, _, _ = purego.SyscallN(l.pixels, handle, uintptr(unsafe.Pointer(&raw[0])), uintptr(len(raw)),
			uintptr(unsafe.Pointer(&out[0])), uintptr(width), 0, uintptr(height), format, flags)
		return status
	})
}

// call takes a new handle each time. A used one would lend its tables to a file that has none.
func (l *Library) call(raw []byte, work func(handle uintptr) (status uintptr)) error {
	if len(raw) == 0 {
		return ErrRefused
	}
	handle, _, _ := purego.SyscallN(l.create)
	if handle == 0 {
		return ErrRefused
	}
	defer purego.SyscallN(l.destroy, handle)
	if int32(work(handle)) != 0 {
		return ErrRefused
	}
	return nil
}
