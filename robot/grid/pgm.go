package grid

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"io"
)

func encodePGM(w io.Writer, picture *image.Gray) error {
	if _, err := fmt.Fprintf(w, "P5\n%d %d\n255\n", picture.Rect.Dx(), picture.Rect.Dy()); err != nil {
		return err
	}
	_, err := w.Write(picture.Pix)
	return err
}

// decodePGM reads the binary form, P5, and the plain one, P2.
func decodePGM(raw []byte) (*image.Gray, error) {
	plain, rest := raw[1] == '2', raw[2:]
	// number returns -1 where there is none.
	number := func() int {
		for rest = bytes.TrimLeft(rest, " \t\r\n"); len(rest) > 0 && rest[0] == '#'; rest = bytes.TrimLeft(rest, " \t\r\n") {
			_, rest, _ = bytes.Cut(rest, []byte("\n"))
		}
		value := -1
		for ; len(rest) > 0 && rest[0] >= '0' && rest[0] <= '9'; rest = rest[1:] {
			value = min(max(value, 0)*10+int(rest[0]-'0'), 1<<27)
		}
		return value
	}
	width, height, white := number(), number(), number()
	if white < 1 || white > 0xffff || len(rest) == 0 {
		return nil, errors.New("the PGM header is broken")
	}
	if err := (Geometry{Width: width, Height: height, Resolution: 1}).check(); err != nil {
		return nil, err
	}
	rest = rest[1:]
	size := 1
	if white > 0xff && !plain {
		size = 2
	}
	if len(rest) < width*height*size {
		return nil, fmt.Errorf("the PGM is cut short: %d bytes for %d x %d pixels", len(rest), width, height)
	}
	picture := image.NewGray(image.Rect(0, 0, width, height))
	for i := range picture.Pix {
		var value int
		switch {
		case plain:
			value = number()
		case size == 2:
			value = int(rest[2*i])<<8 | int(rest[2*i+1])
		default:
			value = int(rest[i])
		}
		if value < 0 || value > white {
			return nil, fmt.Errorf("pixel %d of the PGM is not a number from 0 to %d", i, white)
		}
		picture.Pix[i] = uint8((value*0xff + white/2) / white)
	}
	return picture, nil
}
