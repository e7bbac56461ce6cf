package picture

import "github.com/darknet/darknet/internal/imagefile"

// Read reads and decodes an image file. An error names the file.
func Read(path string, channels int) (Picture, error) { return Decoder{}.Read(nil, path, channels) }

// Read is the function Read. It may use room, which may be nil, for the pixels.
func (d Decoder) Read(room []byte, path string, channels int) (picture Picture, err error) {
	err = imagefile.With(path, func(raw []byte) error {
		picture, err = d.Decode(room, raw, channels)
		return err
	})
	return picture, err
}
