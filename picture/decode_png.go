package picture

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"iter"
	"slices"
	"sync"

	"github.com/klauspost/compress/zlib"
)

// pngChunks yields each chunk's type and content, up to the first that is cut off or damaged.
func pngChunks(raw []byte) iter.Seq2[[4]byte, []byte] {
	return func(yield func([4]byte, []byte) bool) {
		for rest := raw[len(pngMagic):]; len(rest) >= 12; {
			length := binary.BigEndian.Uint32(rest)
			if uint64(length) > uint64(len(rest)-12) {
				return
			}
			end := 8 + int(length)
			if crc32.ChecksumIEEE(rest[4:end]) != binary.BigEndian.Uint32(rest[end:]) || !yield([4]byte(rest[4:8]), rest[8:end]) {
				return
			}
			rest = rest[end+4:]
		}
	}
}

// pngScratch is kept from image to image. Setting it up anew, as image/png does, takes longer than
// decoding a small image.
type pngScratch struct {
	compressed, filtered []byte
	zeros                []byte // the row above the first
	reader               bytes.Reader
	inflater             io.ReadCloser
}

var pngScratches = sync.Pool{New: func() any { return new(pngScratch) }}

// decodePlainPNG reads the commonest PNG, 8-bit grey or RGB without interlacing, into room if that
// is large enough. It leaves every other file, and the wording of errors, to image/png.
// With that alone, loading CIFAR-10's 32x32 files takes 2.3 times the CPU: 9 s more for all 60,000.
func decodePlainPNG(room, raw []byte) (Picture, bool) {
	if !bytes.HasPrefix(raw, []byte(pngMagic)) {
		return Picture{}, false
	}
	s := pngScratches.Get().(*pngScratch)
	defer pngScratches.Put(s)
	s.compressed = s.compressed[:0]
	var p Picture
	for kind, content := range pngChunks(raw) {
		switch string(kind[:]) {
		case "IHDR":
			if len(content) != 13 || content[8] != 8 || content[9]&^2 != 0 || content[10]|content[11]|content[12] != 0 {
				return Picture{}, false
			}
			p = Picture{Width: int(int32(binary.BigEndian.Uint32(content))), Height: int(int32(binary.BigEndian.Uint32(content[4:]))), Channels: 1 + int(content[9])}
		case "IDAT":
			s.compressed = append(s.compressed, content...)
		case "tRNS", "eXIf":
			return Picture{}, false
		}
	}
	stride := p.Width * p.Channels
	if CheckSize(p.Width, p.Height, p.Channels) != nil || stride*p.Height/greatestCompression > len(s.compressed) ||
		checkMemory(p.Width, p.Height, p.Channels) != nil || !s.inflate((stride+1)*p.Height) {
		return Picture{}, false
	}
	p.Pixels = slices.Grow(room[:0], stride*p.Height)[:stride*p.Height]
	s.zeros = slices.Grow(s.zeros[:0], stride)[:stride]
	above := s.zeros
	for y := range p.Height {
		line := s.filtered[y*(stride+1):][:stride+1]
		if !unfilter(p.Row(y), line[1:], above, line[0], p.Channels) {
			return Picture{}, false
		}
		above = p.Row(y)
	}
	return p, true
}

// inflate leaves size bytes in s.filtered.
func (s *pngScratch) inflate(size int) bool {
	s.reader.Reset(s.compressed)
	var err error
	if s.inflater == nil {
		s.inflater, err = zlib.NewReader(&s.reader)
	} else {
		err = s.inflater.(zlib.Resetter).Reset(&s.reader, nil)
	}
	if err != nil {
		s.inflater = nil
		return false
	}
	s.filtered = slices.Grow(s.filtered[:0], size)[:size]
	_, err = io.ReadFull(s.inflater, s.filtered)
	return err == nil
}

// unfilter undoes one row's prediction. step is the number of bytes in a pixel.
func unfilter(out, in, above []byte, filter byte, step int) bool {
	in, above = in[:len(out)], above[:len(out)]
	switch filter {
	case 0:
		copy(out, in)
	case 1:
		copy(out[:step], in)
		for i := step; i < len(out); i++ {
			out[i] = in[i] + out[i-step]
		}
	case 2:
		for i := range out {
			out[i] = in[i] + above[i]
		}
	case 3:
		for i := range step {
			out[i] = in[i] + above[i]/2
		}
		for i := step; i < len(out); i++ {
			out[i] = in[i] + byte((int(out[i-step])+int(above[i]))/2)
		}
	case 4:
		for i := range step {
			out[i] = in[i] + above[i]
		}
		for i := step; i < len(out); i++ {
			out[i] = in[i] + paeth(int(out[i-step]), int(above[i]), int(above[i-step]))
		}
	default:
		return false
	}
	return true
}

// paeth returns the neighbour nearest to left + up - corner. It has no branches, since a
// processor cannot predict them on a photograph.
func paeth(left, up, corner int) byte {
	abs := func(x int) int { return x ^ x>>31 - x>>31 }
	// The distance leads each key, then the order that breaks ties, then the value.
	return byte(min(abs(up-corner)<<10|left, abs(left-corner)<<10|1<<8|up, abs(left+up-2*corner)<<10|2<<8|corner))
}
