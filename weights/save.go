package weights

import (
	"io"

	"github.com/darknet/darknet/internal/atomicfile"
)

// Save writes the file to a path. A crash or a full disk leaves what was there before.
func (f *File) Save(path string) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := f.WriteTo(w)
		return err
	})
}
