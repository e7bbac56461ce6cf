package video

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/image/draw"
)

// ownEncoders add one frame to a file, in the formats that need no ffmpeg.
var ownEncoders = map[string]func(w io.Writer, frame *image.RGBA, number int, rate float64) error{
	".gif": writeGIFFrame, ".y4m": writeY4MFrame, ".mjpeg": writeJPEGFrame, ".mjpg": writeJPEGFrame,
}

// ffmpegEncoders has the options for each of the other formats. ffmpeg picks the codec that it was
// built with: H.264, VP9 or MPEG-4.
var ffmpegEncoders = map[string]string{
	".mp4": "-f mp4 -preset superfast", ".m4v": "-f mp4 -preset superfast", ".mov": "-f mov -preset superfast",
	".mkv": "-f matroska -preset superfast", ".webm": "-f webm -deadline realtime -cpu-used 8 -crf 32 -b:v 0", ".avi": "-f avi -q:v 3",
}

func writeJPEGFrame(w io.Writer, frame *image.RGBA, _ int, _ float64) error {
	return jpeg.Encode(w, frame, &jpeg.Options{Quality: 90})
}

// Writer encodes a video. Nothing is written until the first frame.
type Writer struct {
	path, format string
	rate         float64
	size         image.Rectangle
	count        int
	out          *os.File     // the file, or the pipe to ffmpeg
	finish       func() error // waits for ffmpeg
}

// Create returns a writer of rate frames a second. The path's ending names the format: .gif, .mjpeg
// and .y4m, or with ffmpeg .mp4, .mov, .mkv, .webm and .avi.
func Create(path string, rate float64) (*Writer, error) {
	w := &Writer{path: path, format: strings.ToLower(filepath.Ext(path)), rate: rate}
	switch _, noFFmpeg := findFFmpeg(); {
	case !(rate > 0):
		return nil, fmt.Errorf("%s: the frame rate is %v", path, rate)
	case ownEncoders[w.format] != nil:
	case ffmpegEncoders[w.format] == "":
		formats := slices.Concat(slices.Sorted(maps.Keys(ffmpegEncoders)), slices.Sorted(maps.Keys(ownEncoders)))
		return nil, fmt.Errorf("%s: a video's name must end in one of %s", path, strings.Join(formats, " "))
	case noFFmpeg != nil:
		return nil, fmt.Errorf("%s: %w", path, noFFmpeg)
	}
	return w, nil
}

func (w *Writer) start() (err error) {
	// Even for ffmpeg, this gives the plainest error for a path that cannot be written.
	if w.out, err = os.Create(w.path); err != nil || ownEncoders[w.format] != nil {
		return err
	}
	_ = w.out.Close()
	w.out = nil
	// The encoder outlives any cancellation: it ends when its input does, leaving a playable file.
	command, err := ffmpegCommand(context.Background(), slices.Concat([]string{
		"-f", "rawvideo", "-pix_fmt", "rgba", "-video_size", fmt.Sprintf("%dx%d", w.size.Dx(), w.size.Dy()),
		"-framerate", strconv.FormatFloat(w.rate, 'f', -1, 64), "-i", "pipe:0",
		"-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2", "-pix_fmt", "yuv420p",
	}, strings.Fields(ffmpegEncoders[w.format]), []string{"-y", "file:" + w.path})...)
	if err != nil {
		return err
	}
	input, frames, err := widePipe()
	if err != nil {
		return err
	}
	defer func() { _ = input.Close() }() // the child has its own copy
	log := newFFmpegLog()
	command.Stdin, command.Stderr = input, log
	if err := command.Start(); err != nil {
		return errors.Join(err, frames.Close())
	}
	w.out, w.finish = frames, func() error {
		err := command.Wait()
		if complaint := log.has().complaint; complaint != "" { // a full disk does not always change its exit code
			return fmt.Errorf("%s: ffmpeg says: %s", w.path, complaint)
		} else if err != nil {
			return fmt.Errorf("%s: ffmpeg failed: %w", w.path, err)
		}
		return nil
	}
	return nil
}

// Write adds a frame. One of another size than the first is scaled to it.
func (w *Writer) Write(frame *image.RGBA) error {
	if w.count == 0 && w.out == nil {
		w.size = frame.Rect.Sub(frame.Rect.Min)
		if err := checkFrameSize(w.size.Dx(), w.size.Dy()); err != nil {
			return err
		}
		if err := w.start(); err != nil {
			return err
		}
	}
	if frame.Rect != w.size || len(frame.Pix) != 4*w.size.Dx()*w.size.Dy() {
		scaled := image.NewRGBA(w.size)
		draw.ApproxBiLinear.Scale(scaled, w.size, frame, frame.Rect, draw.Src, nil)
		frame = scaled
	}
	w.count++
	if encode := ownEncoders[w.format]; encode != nil {
		return encode(w.out, frame, w.count-1, w.rate)
	}
	_, err := w.out.Write(frame.Pix)
	if err != nil {
		if cause := w.Close(); cause != nil {
			return cause
		}
	}
	return err
}

// Frames returns how many have been written.
func (w *Writer) Frames() int { return w.count }

// Close completes the file. Closing again does nothing.
func (w *Writer) Close() (err error) {
	if w.out == nil {
		return nil
	}
	if w.format == ".gif" {
		_, err = w.out.Write([]byte{gifTrailer})
	}
	err = errors.Join(err, w.out.Close())
	if w.out = nil; w.finish != nil {
		err = errors.Join(err, w.finish())
	}
	return err
}
