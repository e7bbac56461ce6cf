package picture

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"image/png"
	"slices"
	"testing"
)

func FuzzDecode(f *testing.F) {
	for _, raw := range gradientFiles() {
		f.Add(raw, uint8(2))
	}
	f.Fuzz(func(t *testing.T, raw []byte, channels uint8) {
		pixels, unmeasured := Measure(raw)
		p, err := Decode(raw, 1+int(channels%4))
		if err != nil {
			return
		}
		if len(p.Pixels) != p.Width*p.Height*(1+int(channels%4)) {
			t.Errorf("%d bytes for %dx%d", len(p.Pixels), p.Width, p.Height)
		}
		// The server budgets its memory by the measure.
		if pixels < int64(p.Width*p.Height) {
			t.Errorf("%dx%d measures %d: %v", p.Width, p.Height, pixels, unmeasured)
		}
	})
}

func FuzzNetpbm(f *testing.F) {
	for _, seed := range []string{"1 2 1\n10", "2 1 1 9 # c\n4", "3 1 1 255 1 2 3", "4 9 1\n\x80\x80", "5 1 1 1000\n\x03\xe8", "6 1 1 255\nabc"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		if p, err := Decode([]byte("P"+content), 3); err == nil && (len(p.Pixels) != 3*p.Width*p.Height || p.Width*p.Height > 8*len(content)) {
			t.Errorf("%q gave %d bytes for %dx%d", content, len(p.Pixels), p.Width, p.Height)
		}
	})
}

// pngOf makes a file of 8 bits a sample whose checksums are right.
func pngOf(width, height uint32, colour byte, compressed []byte) []byte {
	file := []byte(pngMagic)
	header := append(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32([]byte("IHDR"), width), height), 8, colour, 0, 0, 0)
	for _, chunk := range [][]byte{header, append([]byte("IDAT"), compressed...)} {
		file = append(binary.BigEndian.AppendUint32(file, uint32(len(chunk)-4)), chunk...)
		file = binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(chunk))
	}
	return append(file, "\x00\x00\x00\x00IEND\xae\x42\x60\x82"...)
}

func FuzzJPEGCompletion(f *testing.F) {
	f.Add([]byte("\xff\xc0\x00\x08\x08\x00\x01\x00\x01\x04\xff\xff\xc4\x00\x02\xff\xda\x00\x02"))
	f.Fuzz(func(t *testing.T, rest []byte) {
		if whole := completeJPEG(append([]byte("\xff\xd8"), rest...)); !bytes.Contains(whole, rest) || !bytes.HasSuffix(whole, []byte("\xff\xd9")) {
			t.Errorf("%q became %q", rest, whole)
		}
	})
}

func FuzzExif(f *testing.F) {
	const turned = "MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00"
	for _, seed := range []string{turned[4:], "\xff\xe1\x00\x1eExif\x00\x00" + turned, "1234WEBPEXIF\x16\x00\x00\x00" + turned} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, rest []byte) {
		for _, format := range imageFormats {
			p := Picture{3, 2, 1, []byte("abcdef")}.upright(orientation(append([]byte(format.magic), rest...), format.exif))
			if slices.Sort(p.Pixels); string(p.Pixels) != "abcdef" {
				t.Errorf("%s: %q lost pixels", format.name, rest)
			}
		}
	})
}

// The rows are mutated before they are compressed, or few would get past the checksums.
func FuzzPlainPNG(f *testing.F) {
	f.Add(uint8(1), true, []byte("\x04abcdef\x03ghijkl\x02mnopqr\x01stuvwx"))
	f.Fuzz(func(t *testing.T, lastColumn uint8, rgb bool, rows []byte) {
		width, channels := 1+int(lastColumn), 1
		if rgb {
			channels = 3
		}
		height := len(rows) / (1 + width*channels)
		var compressed bytes.Buffer
		deflater := must(zlib.NewWriterLevel(&compressed, zlib.HuffmanOnly))
		must(deflater.Write(rows[:height*(1+width*channels)]))
		check(deflater.Close())
		file := pngOf(uint32(width), uint32(height), byte(channels-1), compressed.Bytes())
		got, ok := decodePlainPNG(nil, file)
		if want, err := png.Decode(bytes.NewReader(file)); ok != (err == nil) || ok && largestGap(got, must(FromImage(want, channels))) != 0 {
			t.Errorf("the fast path gives %v, and image/png %v", ok, err)
		}
	})
}

func FuzzReducedJPEG(f *testing.F) {
	files := gradientFiles()
	for _, name := range []string{"baseline.jpg", "progressive.jpg", "turned.jpg"} {
		f.Add(files[name], uint8(3))
	}
	f.Fuzz(func(t *testing.T, raw []byte, least uint8) {
		if file, ok := OpenJPEG(raw); ok {
			file = file.Reduced(int(least), int(least))
			room, intact := guarded(3 * file.Width * file.Height)
			if p, err := file.Decode(room, 3); !intact() || err == nil && len(p.Pixels) != len(room) {
				t.Errorf("%dx%d did not fit its room: %v", file.Width, file.Height, err)
			}
		}
	})
}
