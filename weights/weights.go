// Package weights reads and writes Darknet's .weights files: a short header and then float32 values.
// Only a cfg says where one layer's values end, so this package does not divide them.
package weights

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unsafe"

	"github.com/darknet/darknet/internal/memory"
)

// maxBytes limits a file's size. The largest published Darknet weights have about 1 GB.
const maxBytes int64 = 16 << 30

// Header is the start of a file.
type Header struct {
	Major, Minor, Revision int32
	Seen                   int64 // images trained on
}

// Size is the header's length in bytes. Old files count images in 32 bits.
func (h Header) Size() int {
	if h.Major*10+h.Minor >= 2 && h.Major < 1000 && h.Minor < 1000 {
		return 20
	}
	return 16
}

// Transposed reports whether connected layers are stored as [input][output].
func (h Header) Transposed() bool { return h.Major > 1000 || h.Minor > 1000 }

// File is the content of a .weights file.
type File struct {
	Name string // as it appears in messages
	Header
	Values []float32
}

// Size is the file's length in bytes.
func (f *File) Size() int64 { return int64(f.Header.Size()) + 4*int64(len(f.Values)) }

// Load reads the file at a path.
func Load(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return Read(path, file)
}

// Read reads a stream to its end. The name is for messages.
func Read(name string, r io.Reader) (*File, error) {
	f, err := read(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	f.Name = name
	return f, nil
}

var errTooLarge = fmt.Errorf("weights of more than %d bytes are not supported", maxBytes)

func read(r io.Reader) (*File, error) {
	size := knownSize(r)
	if size > maxBytes || size != int64(int(size)) {
		return nil, errTooLarge
	}
	buffered := bufio.NewReader(r)
	start, err := buffered.Peek(64)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	header, err := parseHeader(start)
	if err != nil {
		return nil, err
	}
	if _, err := buffered.Discard(header.Size()); err != nil {
		return nil, err
	}
	var values []float32
	for filled, room := 0, max(size/4, 1024); ; room *= 2 {
		if err := memory.Check("reading it", 4*room); err != nil {
			return nil, err
		}
		values = append(make([]float32, 0, room), values...)[:room]
		n, err := io.ReadFull(buffered, bytesOf(values)[filled:])
		filled += n
		switch {
		case err == nil && int64(filled) < maxBytes:
		case err == nil:
			return nil, errTooLarge
		case !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
			return nil, err
		case filled%4 != 0:
			return nil, fmt.Errorf("its %d bytes end in the middle of a value: the file is cut short", filled+header.Size())
		default:
			return &File{Header: header, Values: values[:filled/4]}, nil
		}
	}
}

// knownSize lets a file's values be read into one allocation. It is 0 for a stream.
func knownSize(r io.Reader) int64 {
	switch r := r.(type) {
	case interface{ Stat() (fs.FileInfo, error) }:
		if info, err := r.Stat(); err == nil && info.Mode().IsRegular() {
			return info.Size()
		}
	case interface{ Len() int }:
		return int64(r.Len())
	}
	return 0
}

// impostors are what failed downloads and other frameworks leave under the name of weights.
var impostors = []struct{ start, cause string }{
	{"version https://git-lfs", "a Git LFS pointer: fetch the real file with git lfs pull"},
	{"<", "an HTML page: the download failed"},
	{"PK\x03\x04", "a zip archive or a PyTorch checkpoint"},
	{"\x1f\x8b", "compressed with gzip: unpack it first"},
	{"\x89HDF", "an HDF5 file"},
	{"[net", "a cfg"},
}

func parseHeader(start []byte) (Header, error) {
	for _, impostor := range impostors {
		if bytes.HasPrefix(bytes.TrimLeft(start, " \t\r\n\xef\xbb\xbf"), []byte(impostor.start)) {
			return Header{}, fmt.Errorf("not Darknet weights but %s", impostor.cause)
		}
	}
	var padded [20]byte
	copy(padded[:], start)
	word := func(i int) int32 { return int32(binary.LittleEndian.Uint32(padded[4*i:])) }
	h := Header{Major: word(0), Minor: word(1), Revision: word(2), Seen: int64(uint32(word(3)))}
	if h.Size() == 20 {
		h.Seen |= int64(word(4)) << 32
	}
	if len(start) < h.Size() {
		return h, fmt.Errorf("%d bytes are too few even for the header of Darknet weights", len(start))
	}
	return h, nil
}

// WriteTo writes the file to a stream.
func (f *File) WriteTo(w io.Writer) (int64, error) {
	var header []byte
	for _, word := range []int32{f.Major, f.Minor, f.Revision} {
		header = binary.LittleEndian.AppendUint32(header, uint32(word))
	}
	header = binary.LittleEndian.AppendUint64(header, uint64(f.Seen))
	n, err := w.Write(header[:f.Header.Size()])
	if err != nil {
		return int64(n), err
	}
	m, err := w.Write(bytesOf(f.Values))
	return int64(n + m), err
}

// bytesOf returns the values' bytes. Every supported processor is little-endian, as the format is.
func bytesOf(values []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), 4*len(values))
}
