// Package text reads text files as people really save them: with byte order marks, in UTF-16 or a
// Windows code page, and with any line ending. Every text format of the project goes through it.
package text

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// ErrBinary is the cause when a file is not text at all.
var ErrBinary = errors.New("this is not a text file")

// Error is a fault at a place in a file. Line 0 stands for the whole file.
type Error struct {
	File string
	Line int
	Err  error
}

// Errorf returns an *Error, which prints as "file:line: message".
func Errorf(file string, line int, format string, args ...any) error {
	return &Error{File: file, Line: line, Err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// ReadFile returns a file's text as Decode does. It refuses a file of more than limit bytes.
func ReadFile(path string, limit int64) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	return Read(file, path, limit)
}

// Read is ReadFile for an open file or stream; name is for errors.
func Read(r io.Reader, name string, limit int64) (string, error) {
	var content bytes.Buffer
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil {
			if info.IsDir() {
				return "", Errorf(name, 0, "this is a folder, not a file")
			}
			if info.Size() > limit {
				return "", tooLarge(name, limit)
			}
			content.Grow(int(info.Size()) + bytes.MinRead)
		}
	}
	if _, err := content.ReadFrom(io.LimitReader(r, limit+1)); err != nil {
		return "", &Error{File: name, Err: err}
	}
	if int64(content.Len()) > limit {
		return "", tooLarge(name, limit)
	}
	decoded, err := Decode(content.Bytes())
	if err != nil {
		return "", &Error{File: name, Err: err}
	}
	return decoded, nil
}

func tooLarge(name string, limit int64) error {
	return Errorf(name, 0, "larger than the limit of %d bytes for such a file", limit)
}

// Decode returns UTF-8 with no byte order marks and "\n" for every line ending. It takes UTF-8 and
// UTF-16, with or without a mark, and reads anything else as Windows-1252, which includes Latin-1.
func Decode(raw []byte) (string, error) {
	var decoded string
	if order := utf16Order(raw); order != nil {
		units := make([]uint16, len(raw)/2)
		for i := range units {
			units[i] = order.Uint16(raw[2*i:])
		}
		decoded = string(utf16.Decode(units))
	} else {
		decoded = decodeBytes(bytes.TrimPrefix(raw, []byte("\ufeff")))
	}
	// DOS tools end a file with Ctrl-Z, and joined files have marks in the middle.
	decoded = strings.ReplaceAll(strings.TrimRight(decoded, "\x1a"), "\ufeff", "")
	if strings.IndexByte(decoded, 0) >= 0 {
		return "", ErrBinary
	}
	if strings.IndexByte(decoded, '\r') >= 0 {
		decoded = lineEndings.Replace(decoded)
	}
	return decoded, nil
}

// "\r\r\n" is what a CRLF file becomes when Windows writes it again in text mode.
var lineEndings = strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n")

// decodeBytes keeps valid UTF-8, so that a file edited in two encodings reads right in both parts.
func decodeBytes(raw []byte) string {
	if utf8.Valid(raw) {
		return string(raw)
	}
	var decoded strings.Builder
	decoded.Grow(len(raw))
	for len(raw) > 0 {
		r, size := utf8.DecodeRune(raw)
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(raw[0])
		}
		decoded.WriteRune(r)
		raw = raw[size:]
	}
	return decoded.String()
}

// utf16Order returns nil unless raw has a UTF-16 mark or the zero high bytes of Latin letters.
func utf16Order(raw []byte) binary.ByteOrder {
	switch {
	case bytes.HasPrefix(raw, []byte{0xff, 0xfe}):
		return binary.LittleEndian
	case bytes.HasPrefix(raw, []byte{0xfe, 0xff}):
		return binary.BigEndian
	case len(raw)%2 != 0:
		return nil
	}
	head := raw[:min(len(raw), 512)]
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case zeros[1] > len(head)/4 && zeros[0] <= zeros[1]/8:
		return binary.LittleEndian
	case zeros[0] > len(head)/4 && zeros[1] <= zeros[0]/8:
		return binary.BigEndian
	}
	return nil
}

// Lines yields each line of decoded text that is not blank, trimmed, with its number from 1.
func Lines(decoded string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(decoded) {
			number++
			if line = Trim(line); line != "" && !yield(number, line) {
				return
			}
		}
	}
}

// Trim removes white space from both ends, including the no-break and zero-width kinds that come
// with text copied from a web page.
func Trim(s string) string {
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == '\u200b' })
}
