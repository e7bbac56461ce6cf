package text

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
)

const (
	maxStreamLine  = 1 << 20 // bytes
	maxStreamLines = 1 << 25
)

// EachLine calls use with what Lines would yield for Read's text, but holds only a part of the text
// at a time. It stops at use's first error, which it returns with the line's place.
func EachLine(r io.Reader, name string, limit int64, use func(line string) error) error {
	limited := &io.LimitedReader{R: r, N: limit + 1}
	blocks := bufio.NewScanner(NewReader(limited))
	blocks.Buffer(make([]byte, 1<<16), maxStreamLine)
	blocks.Split(wholeLines)
	t := tidier{name: name}
	for blocks.Scan() && blocks.Err() == nil && limited.N > 0 {
		passed := t.lines
		decoded, err := t.tidy(blocks.Text())
		if err != nil {
			return err
		}
		for number, line := range Lines(decoded) {
			if err := use(line); err != nil {
				return &Error{File: name, Line: passed + number, Err: err}
			}
		}
		if t.lines > maxStreamLines {
			return Errorf(name, 0, "longer than the limit of %d lines", maxStreamLines)
		}
	}
	switch err := blocks.Err(); {
	case limited.N == 0:
		return tooLarge(name, limit)
	case errors.Is(err, bufio.ErrTooLong):
		return Errorf(name, t.lines+1, "the line is longer than the limit of %d bytes", maxStreamLine)
	case err != nil:
		return &Error{File: name, Err: err}
	}
	return nil
}

// EachLogLine is EachLine for a log, which may be gzipped. The limit is for what it then holds.
func EachLogLine(r io.Reader, name string, limit int64, use func(line string) error) error {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > limit {
			return tooLarge(name, limit)
		}
	}
	buffered := bufio.NewReader(r)
	if magic, _ := buffered.Peek(2); string(magic) != "\x1f\x8b" {
		return EachLine(buffered, name, limit, use)
	}
	plain, err := gzip.NewReader(buffered)
	if err == nil {
		err = EachLine(plain, name, limit, use)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, gzip.ErrChecksum) || errors.Is(err, gzip.ErrHeader) {
		return Errorf(name, 0, "damaged or cut-off gzip file")
	}
	return err
}

// wholeLines is a bufio.SplitFunc. It keeps back a last "\r", which a "\n" may yet follow.
func wholeLines(data []byte, atEOF bool) (int, []byte, error) {
	end := len(data)
	if !atEOF {
		end = bytes.LastIndexAny(bytes.TrimRight(data, "\r"), "\r\n") + 1
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}
