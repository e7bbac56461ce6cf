package picture

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"image"
	"image/jpeg"
	"iter"
	"slices"
	"sync"
)

// JPEG's markers.
const (
	markerBaseline    = 0xc0
	markerProgressive = 0xc2
	markerHuffman     = 0xc4
	markerEnd         = 0xd9
	markerScan        = 0xda
	markerRestarts    = 0xdd
	markerAdobe       = 0xee
)

// jpegSegments yields each segment before the first scan: its marker, and its bytes from the marker on.
func jpegSegments(raw []byte) iter.Seq2[byte, []byte] {
	return func(yield func(byte, []byte) bool) {
		for rest := raw[2:]; len(rest) >= 4; {
			if rest[0] != 0xff || rest[1] == 0xff || rest[1] == 0 {
				rest = rest[1:] // padding
				continue
			}
			end := 2 + int(binary.BigEndian.Uint16(rest[2:]))
			if rest[1] == markerScan || end < 4 || end > len(rest) || !yield(rest[1], rest[:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

// maxScans is ten times what encoders write. A scan may take a few bytes, and costs a pass over the whole picture.
const maxScans = 100

func checkScans(raw []byte) error {
	for scans := 0; scans <= maxScans; {
		_, raw, _ = bytes.Cut(raw, []byte{0xff})
		if len(raw) < 3 || raw[0] == markerEnd {
			return nil
		}
		if raw[0] == markerScan {
			scans++
		}
		// Padding, restarts and the start have no length.
		if marker := raw[0]; marker >= markerBaseline && marker != 0xff && (marker < 0xd0 || marker > markerEnd) {
			raw = raw[min(1+int(binary.BigEndian.Uint16(raw[1:])), len(raw)):]
		}
	}
	return fmt.Errorf("the JPEG image has more than the limit of %d scans", maxScans)
}

// completeJPEG adds what viewers assume and Go's decoder demands: the standard Huffman tables that
// webcams leave out, the colour model of a bare CMYK file, and the end marker.
func completeJPEG(raw []byte) []byte {
	var hasTables, hasModel, fourChannels bool
	for marker, segment := range jpegSegments(raw) {
		hasTables = hasTables || marker == markerHuffman
		hasModel = hasModel || marker == markerAdobe
		if marker >= markerBaseline && marker <= markerProgressive && len(segment) > 9 {
			fourChannels = segment[9] == 4
		}
	}
	var before, after []byte
	if !hasTables {
		before = append(before, standardHuffmanTables()...)
	}
	if fourChannels && !hasModel {
		before = append(before, "\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"...)
	}
	if end := []byte{0xff, markerEnd}; !bytes.HasSuffix(raw, end) {
		after = end
	}
	if before == nil && after == nil {
		return raw
	}
	return slices.Concat(raw[:2], before, raw[2:], after)
}

// standardHuffmanTables takes the tables of the JPEG standard's annex K from Go's encoder, which
// always writes those.
var standardHuffmanTables = sync.OnceValue(func() (tables []byte) {
	var file bytes.Buffer
	_ = jpeg.Encode(&file, image.NewRGBA(image.Rect(0, 0, 1, 1)), nil) // cannot fail in memory
	for marker, segment := range jpegSegments(file.Bytes()) {
		if marker == markerHuffman {
			tables = append(tables, segment...)
		}
	}
	return tables
})
