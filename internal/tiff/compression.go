package tiff

import (
	"bytes"
	"compress/zlib"
	"errors"
	"io"
	"math/bits"
	"slices"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/image/ccitt"
	"golang.org/x/image/tiff/lzw"
)

// The compressions.
const (
	uncompressed = 1
	faxRuns      = 2
	fax3         = 3
	fax4         = 4
	tiffLZW      = 5
	jpeg         = 7
	deflate      = 8
	packBits     = 32773
	oldDeflate   = 32946
	lzma         = 34925
	zstandard    = 50000
)

// greatestRatio keeps a damaged directory from claiming much memory.
var greatestRatio = map[int]float64{
	uncompressed: 1, fax3: 1 << 10, fax4: 1 << 16, tiffLZW: 1 << 12, jpeg: 1 << 11, deflate: 1032, oldDeflate: 1032, packBits: 64, zstandard: 1 << 15,
}

// zstdDecoder takes whole blocks. A stream would allocate its window, of megabytes, for each tile.
var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

// openBlock returns a block's rows, of which so many are wanted.
func (f *File) openBlock(i, rows int, decodeJPEG JPEGDecoder) (io.ReadCloser, error) {
	data := f.raw[min(f.offsets.at(i), len(f.raw)):]
	if f.compression == uncompressed { // some writers get its size wrong
		data = data[:min(rows*f.rowBytes(), len(data))]
	} else if i < f.sizes.len() {
		data = data[:min(f.sizes.at(i), len(data))]
	}
	if f.first(tagFillOrder, 1) == 2 && f.compression != jpeg {
		data = slices.Clone(data)
		for j, b := range data {
			data[j] = bits.Reverse8(b)
		}
	}
	r := bytes.NewReader(data)
	switch f.compression {
	case fax3, fax4:
		// What the code calls white is stored as 0, whatever that looks like.
		kind := map[int]ccitt.SubFormat{fax3: ccitt.Group3, fax4: ccitt.Group4}[f.compression]
		return io.NopCloser(ccitt.NewReader(r, ccitt.MSB, kind, f.block.X, rows, &ccitt.Options{Invert: true})), nil
	case tiffLZW:
		return lzw.NewReader(r, lzw.MSB, 8), nil
	case deflate, oldDeflate:
		return zlib.NewReader(r)
	case zstandard:
		decoder, err := zstdDecoder()
		if err != nil {
			return nil, err
		}
		size := min(float64(f.block.Y)*float64(f.rowBytes()), greatestRatio[zstandard]*float64(len(data)), 1<<30)
		unpacked, err := decoder.DecodeAll(data, make([]byte, 0, int(size)))
		return io.NopCloser(bytes.NewReader(unpacked)), err
	case packBits:
		return io.NopCloser(&runReader{rest: data}), nil
	case jpeg:
		if tables := f.fields[tagJPEGTables].data; len(tables) >= 4 && len(data) >= 2 {
			data = slices.Concat(tables[:len(tables)-2], data[2:]) // without the end of one and the start of the other
		}
		const padding = 64 // rows
		pixels, width, err := decodeJPEG(data, f.samples/f.planes, int64(f.block.X)*int64(f.block.Y+padding))
		if err == nil && width != f.block.X {
			err = errors.New("a part has the wrong width")
		}
		return io.NopCloser(bytes.NewReader(pixels)), err
	}
	return io.NopCloser(r), nil
}

// runReader undoes PackBits.
type runReader struct {
	rest, pending []byte
	repeated      [128]byte
}

func (r *runReader) Read(p []byte) (int, error) {
	for len(r.pending) == 0 {
		if len(r.rest) < 2 {
			return 0, io.EOF
		}
		count, rest := int(int8(r.rest[0])), r.rest[1:]
		switch {
		case count >= 0:
			r.pending = rest[:min(count+1, len(rest))]
			rest = rest[len(r.pending):]
		case count > -128:
			r.pending = r.repeated[:1-count]
			for i := range r.pending {
				r.pending[i] = rest[0]
			}
			rest = rest[1:]
		}
		r.rest = rest
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}
