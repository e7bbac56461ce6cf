package lazy

import (
	"bytes"
	"image"

	"github.com/darknet/darknet/internal/imagefile"
	"github.com/darknet/darknet/picture"
)

// Decoder opens image files.
type Decoder struct {
	Channels int
	// Input is the size of the network's input. A JPEG or a huge picture is halved, up to three times,
	// for as long as it keeps 1.5 pixels for each of these on both axes. Without it none is.
	Input image.Point
	// NoFFmpeg refuses the rare kinds that need it, as suits files from strangers.
	NoFFmpeg bool
}

// hugePixels take about 200 MB while Go decodes them, so only a few such pictures are decoded at once.
const hugePixels = 1 << 25

var hugeTurns = make(chan struct{}, 2)

// ReadFile opens an image file. An error names the file, but the picture's own Err does not.
func (d Decoder) ReadFile(path string) (p *Picture, err error) {
	err = imagefile.With(path, func(raw []byte) error {
		p, err = d.Open(raw)
		return err
	})
	return p, err
}

// Open reads the header of a JPEG that libjpeg-turbo takes, and decodes any other file. It does not keep raw.
func (d Decoder) Open(raw []byte) (*Picture, error) {
	if bytes.HasPrefix(raw, []byte("\xff\xd8")) && picture.JPEGDecoder() != "Go" {
		kept := Borrow(len(raw))
		copy(*kept, raw)
		if file, ok := picture.OpenJPEG(*kept); ok && picture.CheckSize(file.Width, file.Height, d.Channels) == nil {
			return d.fromJPEG(file, kept), nil
		}
	}
	if header, _, err := image.DecodeConfig(bytes.NewReader(raw)); err == nil && header.Width > hugePixels/max(header.Height, 1) {
		return d.decodeHuge(bytes.Clone(raw))
	}
	decoded, err := d.decode(raw)
	return Of(decoded), err
}

func (d Decoder) decode(raw []byte) (picture.Picture, error) {
	return picture.Decoder{FFmpeg: !d.NoFFmpeg}.Decode(nil, raw, d.Channels)
}

// least returns the smallest size that serves for an image.
func (d Decoder) least(width, height int) (int, int) {
	if d.Input == (image.Point{}) {
		return width, height
	}
	return d.Input.X * 3 / 2, d.Input.Y * 3 / 2
}

func (d Decoder) fromJPEG(file picture.JPEG, raw *[]byte) *Picture {
	small := file.Reduced(d.least(file.Width, file.Height))
	p := &Picture{Size: image.Pt(file.Width, file.Height), Width: small.Width, Height: small.Height, Channels: d.Channels, Borrowed: raw}
	p.Fill = func(out []byte) error {
		_, err := small.Decode(out, d.Channels)
		return err
	}
	if small.Width != file.Width {
		p.Whole = func() (picture.Picture, error) { return d.decode(*raw) }
	}
	return p
}

func (d Decoder) decodeHuge(raw []byte) (*Picture, error) {
	hugeTurns <- struct{}{}
	defer func() { <-hugeTurns }()
	full, err := d.decode(raw)
	if err != nil {
		return nil, err
	}
	width, height := d.least(full.Width, full.Height)
	by := 1
	for by < 8 && full.Width/by/2 >= width && full.Height/by/2 >= height {
		by *= 2
	}
	p := Of(full.Shrink(full.Width/by, full.Height/by))
	if by > 1 {
		p.Size, p.Whole = image.Pt(full.Width, full.Height), func() (picture.Picture, error) { return d.decode(raw) }
	}
	return p, nil
}
