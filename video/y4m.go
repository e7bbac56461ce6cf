package video

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"math"
	"strings"

	"github.com/darknet/darknet/data"
)

const y4mMagic = "YUV4MPEG2"

// y4mSource reads uncompressed 8-bit video.
type y4mSource struct {
	stream          *bufio.Reader
	size            image.Rectangle
	ratio           image.YCbCrSubsampleRatio
	grey, fullRange bool
	framesASecond   float64
}

func newY4MSource(stream *bufio.Reader) (*y4mSource, error) {
	header, err := stream.ReadSlice('\n')
	if err != nil {
		return nil, errors.New("the Y4M header is damaged")
	}
	s := &y4mSource{stream: stream, ratio: image.YCbCrSubsampleRatio420}
	for _, field := range strings.Fields(string(header))[1:] {
		switch value := field[1:]; field[0] {
		case 'W':
			s.size.Max.X = int(min(number(value), math.MaxInt32))
		case 'H':
			s.size.Max.Y = int(min(number(value), math.MaxInt32))
		case 'F':
			frames, seconds, _ := strings.Cut(value, ":")
			s.framesASecond = logFacts{baseRate: number(frames) / number(seconds)}.rate()
		case 'X':
			s.fullRange = s.fullRange || value == "COLORRANGE=FULL"
		case 'C':
			switch value {
			case "420", "420jpeg", "420mpeg2", "420paldv":
			case "422":
				s.ratio = image.YCbCrSubsampleRatio422
			case "444":
				s.ratio = image.YCbCrSubsampleRatio444
			case "mono":
				s.grey = true
			default:
				return nil, fmt.Errorf("Y4M with the colour format %.20q: %w", value, ErrNoFFmpeg)
			}
		}
	}
	return s, checkFrameSize(s.size.Max.X, s.size.Max.Y)
}

func (s *y4mSource) rate() float64 { return s.framesASecond }

func (s *y4mSource) next() (packet, error) {
	line, err := s.stream.ReadSlice('\n')
	if err != nil && len(line) == 0 {
		return packet{}, err
	} else if err != nil {
		return packet{}, cutOff(err)
	} else if !bytes.HasPrefix(line, []byte("FRAME")) {
		return packet{}, errors.New("the Y4M stream is damaged")
	}
	frame := image.NewYCbCr(s.size, s.ratio)
	planes, picture := [][]byte{frame.Y, frame.Cb, frame.Cr}, image.Image(frame)
	if s.grey {
		planes, picture = planes[:1], &image.Gray{Pix: frame.Y, Stride: frame.YStride, Rect: s.size}
	}
	for _, plane := range planes {
		if _, err := io.ReadFull(s.stream, plane); err != nil {
			return packet{}, cutOff(err)
		}
	}
	return packet{time: untimed, decode: func() (data.Picture, error) {
		if !s.fullRange {
			stretch(planes[0], 16, 0, 255.0/219)
			for _, plane := range planes[1:] {
				stretch(plane, 128, 128, 255.0/224)
			}
		}
		return data.FromImage(picture, 3)
	}}, nil
}

// stretch maps video's narrow range of values to the full one that image.YCbCr means.
func stretch(plane []byte, from, to, scale float64) {
	var table [256]byte
	for value := range table {
		table[value] = byte(min(max(math.Round((float64(value)-from)*scale+to), 0), 255))
	}
	for i, value := range plane {
		plane[i] = table[value]
	}
}

// writeY4MFrame adds a frame with full colour planes. The first frame brings the header.
func writeY4MFrame(w io.Writer, frame *image.RGBA, number int, rate float64) error {
	var header []byte
	if number == 0 {
		header = fmt.Appendf(nil, "%s W%d H%d F%.0f:1000 Ip A1:1 C444 XCOLORRANGE=FULL\n", y4mMagic, frame.Rect.Dx(), frame.Rect.Dy(), 1000*rate)
	}
	pixels := len(frame.Pix) / 4
	out := append(append(header, "FRAME\n"...), make([]byte, 3*pixels)...)
	planes := out[len(out)-3*pixels:]
	for i := range pixels {
		planes[i], planes[pixels+i], planes[2*pixels+i] = color.RGBToYCbCr(frame.Pix[4*i], frame.Pix[4*i+1], frame.Pix[4*i+2])
	}
	_, err := w.Write(out)
	return err
}
