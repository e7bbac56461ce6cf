package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"

	"github.com/darknet/darknet/internal/tiff"
)

func (d Decoder) decodeTIFF(room, raw []byte, channels int) (Picture, error) {
	file, err := tiff.Open(raw)
	var decoded image.Image
	if err == nil {
		if err := CheckSize(file.Width, file.Height, channels); err != nil {
			return Picture{}, err
		}
		if err := checkMemory(file.Width, file.Height, 4); err != nil {
			return Picture{}, err
		}
		decoded, err = file.Decode(jpegInTIFF)
	}
	if err != nil {
		err = fmt.Errorf("damaged or unusual TIFF image: %w", err)
	}
	if d.FFmpeg && errors.Is(err, tiff.ErrRareCompression) {
		decoded, err = throughFFmpeg("TIFF", raw, err)
	}
	if err != nil {
		return Picture{}, err
	}
	picture, err := fromImage(room, decoded, channels)
	if err != nil {
		return Picture{}, err
	}
	return picture.upright(file.Orientation), nil
}

func jpegInTIFF(raw []byte, channels int, mostPixels int64) (pixels []byte, width int, err error) {
	if !bytes.HasPrefix(raw, []byte("\xff\xd8")) {
		return nil, 0, errors.New("a part is not JPEG")
	}
	if claimed, _ := Measure(raw); claimed > mostPixels { // Decode reports a damaged header
		return nil, 0, errors.New("a part is larger than its place")
	}
	p, err := Decode(raw, channels)
	return p.Pixels, p.Width, err
}
