// Package imagefile reads image files' bytes with few system calls and no garbage.
package imagefile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
)

// maxImageBytes is the size of the largest image file that is read.
const maxImageBytes = 1 << 30

// A PNG says where it ends, which saves the read that would find that out.
const pngMagic, pngEnd = "\x89PNG\r\n\x1a\n", "\x00\x00\x00\x00IEND\xae\x42\x60\x82"

var fileBuffers = sync.Pool{New: func() any { return new([]byte) }}

// With lends an image file's bytes to use, until it returns. An error names the file.
func With(path string, use func(raw []byte) error) error {
	buffer := fileBuffers.Get().(*[]byte)
	defer fileBuffers.Put(buffer)
	err := readWholeFile(buffer, path)
	if err == nil {
		err = use(*buffer)
	} else if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = inPath.Err
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// readWholeFile asks for the file's size only if it overflows the buffer, which saves a system
// call on each of a data set's small files.
func readWholeFile(buffer *[]byte, path string) error {
	file, err := openQuickly(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	content := (*buffer)[:0]
	for {
		if len(content) == cap(content) {
			size := max(int64(len(content)), file.size())
			if size > maxImageBytes {
				return fmt.Errorf("larger than the limit of %d bytes for an image", maxImageBytes)
			}
			grown := min(max(size+1, 2*int64(len(content)), 1<<16), maxImageBytes+1)
			content = append(make([]byte, 0, grown), content...)
		}
		n, err := file.Read(content[len(content):cap(content)])
		content = content[:len(content)+n]
		if err == io.EOF || err == nil && bytes.HasPrefix(content, []byte(pngMagic)) && bytes.HasSuffix(content, []byte(pngEnd)) {
			*buffer = content
			return nil
		} else if err != nil {
			return err
		}
	}
}
