package tiff

import (
	"errors"
	"fmt"
	"image"
	"io"
)

var errUnsupported = errors.New("unsupported")

// ErrRareCompression is wrapped by the error for a file that ffmpeg reads rightly: LZMA, and the older
// and the two-dimensional kinds of Group 3 fax.
var ErrRareCompression = errors.New("a rare compression")

// The photometric interpretations.
const (
	whiteIsZero = 0
	blackIsZero = 1
	rgb         = 2
	paletted    = 3
	cmyk        = 5
	yCbCr       = 6
)

// The sample formats, beside unsigned integers.
const (
	signedSamples = 2
	floatSamples  = 3
)

// File is a TIFF file whose directory has been read.
type File struct {
	Width, Height int
	Orientation   int // as in EXIF

	directory
	raw                      []byte
	photometric, compression int
	bits, format, predictor  int
	// A pixel has samples, of which the first colours and then alpha are kept.
	samples, colours, kept int
	// The image is stored in blocks, which are strips or tiles, of each plane in turn.
	planes         int
	block          image.Point
	offsets, sizes field
}

// Open reads a file's directory. It keeps raw.
func Open(raw []byte) (*File, error) {
	d, err := readDirectory(raw)
	if err != nil {
		return nil, err
	}
	f := &File{
		directory: d, raw: raw, Width: d.first(tagWidth, 0), Height: d.first(tagHeight, 0), Orientation: d.first(tagOrientation, 1),
		compression: max(d.first(tagCompression, uncompressed), uncompressed), bits: d.first(tagBits, 1), format: d.first(tagSampleFormat, 1),
		predictor: d.first(tagPredictor, 1), samples: d.first(tagSamples, 1), planes: 1,
	}
	f.photometric = d.first(tagPhotometric, whiteIsZero)
	f.colours = map[int]int{whiteIsZero: 1, blackIsZero: 1, paletted: 1, rgb: 3, yCbCr: 3, cmyk: 4}[f.photometric]
	// OpenCV writes alpha without saying so.
	if f.kept = f.colours; f.samples > f.colours && f.colours < 4 && (d.first(tagExtraSamples, 0) != 0 || f.samples == 4 && f.colours == 3 && d.fields[tagExtraSamples].len() == 0) {
		f.kept++
	}
	if d.first(tagPlanar, 1) == 2 {
		f.planes = f.samples
	}
	f.block, f.offsets, f.sizes = image.Pt(f.Width, min(d.first(tagStripRows, f.Height), f.Height)), d.fields[tagStripOffsets], d.fields[tagStripBytes]
	if d.fields[tagTileOffsets].len() > 0 {
		f.block, f.offsets, f.sizes = image.Pt(d.first(tagTileWidth, 0), d.first(tagTileHeight, 0)), d.fields[tagTileOffsets], d.fields[tagTileBytes]
	} else if f.block.Y == 0 {
		f.block.Y = f.Height
	}
	return f, nil
}

func (f *File) check() error {
	bits := f.fields[tagBits]
	for i := range bits.len() {
		if bits.at(i) != f.bits {
			return fmt.Errorf("%w: samples of unlike sizes", errUnsupported)
		}
	}
	whole := f.bits == 8 || f.bits == 16 || f.bits == 32 || f.bits == 64
	switch {
	case f.colours == 0 || f.photometric == yCbCr && f.compression != jpeg:
		return fmt.Errorf("%w: colours of the photometric kind %d", errUnsupported, f.photometric)
	case f.bits < 1 || f.bits > 16 && !whole || f.format == floatSamples && (!whole || f.bits == 8) || f.format > 4 || f.predictor > 1 && !whole:
		return fmt.Errorf("%w: samples of %d bits in format %d", errUnsupported, f.bits, f.format)
	case f.compression == faxRuns || f.compression == lzma || f.compression == fax3 && f.first(tagFaxOptions, 0) != 0:
		return fmt.Errorf("%w, number %d", ErrRareCompression, f.compression)
	case greatestRatio[f.compression] == 0 || f.compression == jpeg && (f.bits != 8 || f.samples/f.planes != 1 && f.samples != 3):
		return fmt.Errorf("%w: compression %d", errUnsupported, f.compression)
	case f.samples < f.colours || f.samples > 1<<10 || f.block.X < 1 || f.block.Y < 1 ||
		f.block.X > max(2*f.Width, 1<<12) || f.block.Y > max(2*f.Height, 1<<12) || f.block.X > 1<<26/f.samples:
		return errors.New("its tags contradict each other")
	case f.photometric == paletted && (f.isWide() || f.fields[tagPalette].len() < 3<<f.bits):
		return errors.New("its palette is too short")
	}
	across, down := f.blocks()
	stored := float64(across) * float64(f.block.X) * float64(f.Height) * float64(f.samples*f.bits) / 8
	if across*down > f.offsets.len()/f.planes || stored > greatestRatio[f.compression]*float64(len(f.raw)) {
		return errors.New("the file is too short for its size")
	}
	return nil
}

// rowBytes is the size of a block's row.
func (f *File) rowBytes() int { return (f.block.X*(f.samples/f.planes)*f.bits + 7) / 8 }

func (f *File) blocks() (across, down int) {
	return (f.Width + f.block.X - 1) / f.block.X, (f.Height + f.block.Y - 1) / f.block.Y
}

// JPEGDecoder returns the pixels of a JPEG file in 1 or 3 channels, unless it has too many.
type JPEGDecoder func(raw []byte, channels int, mostPixels int64) (pixels []byte, width int, err error)

// Decode returns the image as it is stored, in 8 bits. The caller has checked its size.
func (f *File) Decode(decodeJPEG JPEGDecoder) (image.Image, error) {
	if err := f.check(); err != nil {
		return nil, err
	}
	c := newCanvas(f)
	across, down := f.blocks()
	perPixel := f.samples / f.planes
	row, values := make([]byte, f.rowBytes()), make([]uint64, f.block.X*perPixel)
	for i := range across * down * min(f.planes, f.kept) {
		plane, left, top := i/(across*down), i%across*f.block.X, i/across%down*f.block.Y
		rows := min(f.block.Y, f.Height-top)
		r, err := f.openBlock(i, rows, decodeJPEG)
		if err != nil {
			return nil, err
		}
		for y := top; y < top+rows && err == nil; y++ {
			if _, err = io.ReadFull(r, row); err == nil {
				f.unpack(values, row, perPixel)
				c.paint(y*f.Width+left, plane, values[:min(f.block.X, f.Width-left)*perPixel], perPixel)
			}
		}
		if _ = r.Close(); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, errCutOff
		} else if err != nil {
			return nil, err
		}
	}
	return c.image(), nil
}

// unpack reads a row's samples and undoes their prediction, which may change the row.
func (f *File) unpack(values []uint64, row []byte, perPixel int) {
	size := f.bits / 8
	switch {
	case f.predictor == 3: // differences of bytes, with all samples' first bytes before their second
		for i := perPixel; i < len(row); i++ {
			row[i] += row[i-perPixel]
		}
		for i := range values {
			values[i] = 0
			for b := range size {
				values[i] = values[i]<<8 | uint64(row[b*len(values)+i])
			}
		}
	case f.bits == 8:
		for i := range values {
			values[i] = uint64(row[i])
		}
	case f.bits%8 == 0:
		for i := range values {
			values[i] = unsigned(row[i*size:][:size], f.order)
		}
	default:
		held, count := uint64(0), 0
		for i := range values {
			for ; count < f.bits; count, row = count+8, row[1:] {
				held = held<<8 | uint64(row[0])
			}
			count -= f.bits
			values[i] = held >> count & (1<<f.bits - 1)
		}
	}
	for i := perPixel; i < len(values) && f.predictor == 2; i++ {
		values[i] = (values[i] + values[i-perPixel]) & (1<<f.bits - 1)
	}
}
