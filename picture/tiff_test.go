package picture

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"testing"
)

// tiffOf makes a little-endian file of one row. Each of tags is a tag and its values.
func tiffOf(width uint16, data []byte, tags ...[]uint16) []byte {
	order := binary.LittleEndian
	tags = append(tags, []uint16{256, width}, []uint16{257, 1}, []uint16{273, 8}, []uint16{279, uint16(len(data))})
	file := append([]byte("II*\x00...."), data...)
	directory := order.AppendUint16(nil, uint16(len(tags)))
	for _, tag := range tags {
		values := must(binary.Append(nil, order, tag[1:]))
		if len(values) > 4 {
			values, file = order.AppendUint32(nil, uint32(len(file))), append(file, values...)
		}
		directory = order.AppendUint32(order.AppendUint16(order.AppendUint16(directory, tag[0]), 3), uint32(len(tag)-1))
		directory = append(directory, append(values, 0, 0)[:4]...)
	}
	order.PutUint32(file[4:], uint32(len(file)))
	return append(file, directory...)
}

func TestTIFFSamplesOfEveryKindShowTheirLevels(t *testing.T) {
	type tags = [][]uint16
	bits := func(n uint16) []uint16 { return []uint16{258, n} }
	black, float, signed, two := []uint16{262, 1}, []uint16{339, 3}, []uint16{339, 2}, []uint16{277, 2}
	stored := func(values any) []byte { return must(binary.Append(nil, binary.LittleEndian, values)) }
	palette := make([]uint16, 1+3*16)
	palette[0], palette[1+2], palette[1+16+15], palette[1+32+1] = 320, 0xffff, 0x8080, 0x4040
	for name, c := range map[string]struct {
		data []byte
		tags tags
		want []byte // three pixels
	}{
		"4-bit palette":  {[]byte{0x2f, 0x10}, tags{bits(4), {262, 3}, palette}, []byte{255, 0, 0, 0, 128, 0, 0, 0, 64}},
		"2-bit grey":     {[]byte{0b00_01_11_00}, tags{bits(2), black}, []byte{0, 85, 255}},
		"12-bit grey":    {[]byte{0xff, 0xf8, 0x00, 0x01, 0x00}, tags{bits(12), black}, []byte{255, 128, 1}},
		"white is zero":  {[]byte{0b101 << 5}, tags{{262, 0}}, []byte{0, 255, 0}},
		"grey and alpha": {[]byte{9, 255, 9, 0, 0, 51}, tags{bits(8), black, two, {338, 2}}, []byte{9, 255, 204}},
		"a second band":  {[]byte{9, 255, 9, 0, 0, 51}, tags{bits(8), black, two, {338, 0}}, []byte{9, 9, 0}},
		"floats to 1":    {stored([]float32{0.2, 1, float32(math.NaN())}), tags{bits(32), black, float}, []byte{51, 255, 0}},
		"floats to 255":  {stored([]float64{3, 100, 200}), tags{bits(64), black, float}, []byte{3, 100, 200}},
		"heights":        {stored([]int16{-500, 0, 2000}), tags{bits(16), black, signed}, []byte{0, 51, 255}},
		"differences":    {stored([]uint16{0x8000, 0x9000, 0x0100}), tags{bits(16), black, {317, 2}}, []byte{128, 16, 17}},
		"runs":           {[]byte{0xff, 7, 0x80, 0, 9}, tags{bits(8), black, {259, 32773}}, []byte{7, 7, 9}},
		"mirrored":       {[]byte{1, 2, 3}, tags{bits(8), black, {274, 2}}, []byte{3, 2, 1}},
		// Group 4's horizontal mode, for a run of one 0 and a run of two 1s.
		"fax, 0 is black": {[]byte{0b001_00011, 0b1_11_00000, 0b00000010, 0, 0b00100000}, tags{black, {259, 4}}, []byte{0, 255, 255}},
		"fax, 0 is white": {[]byte{0b001_00011, 0b1_11_00000, 0b00000010, 0, 0b00100000}, tags{{262, 0}, {259, 4}}, []byte{255, 0, 0}},
	} {
		if got, err := Decode(tiffOf(3, c.data, c.tags...), len(c.want)/3); err != nil || !bytes.Equal(got.Pixels, c.want) {
			t.Errorf("%s: got %v, %v", name, got.Pixels, err)
		}
	}
}

func TestAJPEGInATIFFMayNotOutgrowItsPlace(t *testing.T) {
	_, err := Decode(tiffOf(3, encoded(noise(3, 500, 3).Image(), encodeJPEG), []uint16{258, 8}, []uint16{262, 1}, []uint16{259, 7}), 1)
	wantError(t, err, "larger than its place")
}

// The tags are mutated as values, or few changes would leave a whole directory.
func FuzzTIFF(f *testing.F) {
	f.Add([]byte{0xff, 7, 0x80, 0, 9}, uint16(32773), uint8(3), uint8(8), uint8(1), uint8(1), uint8(1), uint8(1), uint8(0))
	f.Add([]byte("0123456789abcdef"), uint16(1), uint8(1), uint8(32), uint8(2), uint8(4), uint8(3), uint8(3), uint8(1))
	f.Add([]byte{0x23, 0xe0, 2, 0, 0x20}, uint16(4), uint8(3), uint8(1), uint8(0), uint8(1), uint8(1), uint8(1), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, compression uint16, width, bits, colours, samples, format, predictor, extra uint8) {
		tags := [][]uint16{{259, compression}, append([]uint16{320}, make([]uint16, 3*256)...)}
		for i, value := range []uint8{bits, colours, samples, format, predictor, extra} {
			tags = append(tags, []uint16{[]uint16{258, 262, 277, 339, 317, 338}[i], uint16(value)})
		}
		if p, err := Decode(tiffOf(uint16(width), data, tags...), 3); err == nil && len(p.Pixels) != 3*int(width) {
			t.Errorf("%d bytes for a row of %d", len(p.Pixels), width)
		}
	})
}

func TestNoDamageToATIFFIsAPanic(t *testing.T) {
	for name, whole := range gradientFiles() {
		for i := 0; bytes.Contains([]byte(name), []byte(".tif")) && i < len(whole); i += 1 + len(whole)/400 {
			for _, value := range []byte{0, 3, 0xff} {
				raw := slices.Clone(whole)
				raw[len(raw)-1-i] = value
				if p, err := Decode(raw, 3); err == nil && len(p.Pixels) != 3*p.Width*p.Height {
					t.Errorf("%s, byte %d from the end: %d bytes for %dx%d", name, i, len(p.Pixels), p.Width, p.Height)
				}
			}
		}
	}
}
