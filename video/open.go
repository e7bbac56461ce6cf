// Package video reads frames from files, cameras, network streams and pipes, and writes videos.
// GIF, MJPEG and Y4M need nothing else; all other formats go through the system's ffmpeg, run as a
// child process.
package video

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/darknet/darknet/internal/lazy"
)

// Options are Open's. All may be left out.
type Options struct {
	Stdin io.Reader // what the input "-" reads; os.Stdin if nil
	// Live takes the newest frame even from a file or a pipe, as is done for cameras and streams.
	Live bool
	// Patience is how long a camera or a server may stay silent; 10 seconds if 0.
	Patience time.Duration
	// Input is the size of a network's input. It lets ReadRaw decode large JPEG frames at a smaller scale.
	Input image.Point
}

var (
	videoExtensions = strings.Fields(".mp4 .m4v .mov .mkv .webm .avi .mpg .mpeg .ts .mts .m2ts .wmv .asf .flv .3gp .ogv .vob .mxf .nut .h264 .264 .h265 .hevc .mjpeg .mjpg .y4m")
	streamSchemes   = strings.Fields("http https rtsp rtsps rtmp rtmps rtp srt tcp udp")
)

// Is reports whether an input is for Open rather than a still image: a video file, an animated
// GIF, a URL, "camera:N" or a camera's device, a named pipe, or "-".
func Is(input string) bool {
	ending := strings.ToLower(filepath.Ext(input))
	if (ending == ".jpg" || ending == ".png") && !strings.Contains(input, "://") {
		return false // without touching each of a folder's many images
	}
	info, err := os.Stat(input)
	named := slices.Contains(videoExtensions, ending)
	switch {
	case input == "-":
		return true
	case err != nil:
		return named || strings.Contains(input, "://") || isCamera(input)
	case !info.Mode().IsRegular():
		return !info.IsDir()
	case named:
		return true
	}
	file, err := os.Open(input)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	stream := bufio.NewReaderSize(file, 512)
	head, _ := stream.Peek(12)
	if bytes.HasPrefix(head, []byte("GIF8")) {
		return isAnimated(stream)
	}
	return hasVideoMagic(string(head))
}

func hasVideoMagic(head string) bool {
	if len(head) < 12 {
		return false
	}
	isMP4 := head[4:8] == "ftyp" && !slices.Contains([]string{"heic", "heix", "mif1", "avif"}, head[8:12])
	return isMP4 || head[:4] == "\x1a\x45\xdf\xa3" || head[8:12] == "AVI " || strings.HasPrefix(head, y4mMagic)
}

// Name returns an input as it may be shown: a URL loses its password.
func Name(input string) string { return password.ReplaceAllString(input, "${1}xxxxx@") }

// password also finds one with a bare "#", "/" or "@" in it, which url.Parse would not. Where a later
// "@" leaves its end in doubt, it hides too much.
var password = regexp.MustCompile(`^(\w+://[^:/@\[]*:)(?:\d*[^\d/].*|[^/]*)@`)

// opening is an input on its way to a source. Whatever it opens is closed when ctx ends.
type opening struct {
	ctx      context.Context
	children *children
	live     bool
	closed   context.Context // ends after ctx, when no frame is wanted any more
	decoder  lazy.Decoder
	file     *os.File       // the input, if it is a plain file
	done     func() float64 // the share of it that has been read; may be nil
}

// isRemote reports whether an input can fall silent for good. A file of the same name always wins.
func isRemote(input string) bool {
	info, err := os.Stat(input)
	return err != nil && input != "-" || err == nil && info.Mode()&os.ModeDevice != 0 && isCamera(input)
}

func (o *opening) open(input string, stdin io.Reader) (source, error) {
	switch remote := isRemote(input); {
	case input == "-":
		return o.stream(stdin, "")
	case remote && isCamera(input):
		o.live = true
		arguments, err := cameraArguments(o.ctx, strings.TrimPrefix(input, "camera:"))
		if err != nil {
			return nil, err
		}
		return o.ffmpeg(arguments, nil)
	case remote && strings.Contains(input, "://"):
		return o.address(input)
	}
	file, err := os.Open(input)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		o.closeAtEnd(file)
		return o.stream(file, "")
	}
	o.file = file
	context.AfterFunc(o.closed, func() { _ = file.Close() })
	return o.stream(file, input)
}

// measure lets packets say how much of a plain file has gone through its stream.
func (o *opening) measure(stream *bufio.Reader) {
	if o.file == nil {
		return
	}
	if info, err := o.file.Stat(); err == nil {
		o.done = func() float64 {
			at, _ := o.file.Seek(0, io.SeekCurrent)
			return max(float64(at)-float64(stream.Buffered()), 0) / float64(info.Size())
		}
	}
}

func (o *opening) closeAtEnd(c io.Closer) { context.AfterFunc(o.ctx, func() { _ = c.Close() }) }

// stream picks the decoder by the first bytes. If path is not empty, they can be read again from there.
func (o *opening) stream(r io.Reader, path string) (source, error) {
	stream := bufio.NewReaderSize(r, 1<<16)
	head, err := stream.Peek(len(y4mMagic))
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	_, noFFmpeg := findFFmpeg()
	switch {
	case len(head) == 0 && err == io.EOF:
		return nil, errors.New("it is empty")
	case len(head) == 0:
		return nil, err
	case starts("GIF8"):
		o.measure(stream)
		return newGIFSource(stream)
	case starts("\xff\xd8") || bytes.HasPrefix(bytes.TrimSpace(head), []byte("--")): // a multipart boundary
		o.measure(stream)
		return &mjpegSource{stream: stream, decoder: o.decoder}, nil
	case starts(y4mMagic):
		s, err := newY4MSource(stream)
		if err == nil && o.file != nil {
			s.file, s.stream = o.file, bufio.NewReaderSize(nil, longestY4MLine)
		}
		if noFFmpeg != nil || !errors.Is(err, ErrNoFFmpeg) {
			return s, err
		}
	case noFFmpeg != nil && (starts("\x89PNG") || starts("BM") || starts("P6") || starts("P5")):
		return &stillSource{stream: stream}, nil
	}
	if path != "" {
		return o.ffmpeg([]string{"-protocol_whitelist", "file", "-i", "file:" + path}, nil)
	}
	return o.ffmpeg([]string{"-protocol_whitelist", "pipe", "-i", "pipe:0"}, stream)
}

// address opens a URL. Plain HTTP and TCP streams are read here, so that MJPEG needs no ffmpeg and
// its dropped frames are never decoded.
func (o *opening) address(input string) (source, error) {
	address, err := url.Parse(input)
	if err != nil && Name(input) != input {
		return nil, errors.New("not a valid URL: in a password, write # as %23, / as %2F, ? as %3F and % as %25")
	} else if err != nil || !slices.Contains(streamSchemes, address.Scheme) {
		return nil, fmt.Errorf("no such file, and not a URL that starts with %s", strings.Join(streamSchemes, ", "))
	}
	// No protocol here reads the disk, so a server cannot make ffmpeg open a local file.
	arguments := []string{"-protocol_whitelist", strings.Join(streamSchemes, ",") + ",tls,crypto,httpproxy"}
	switch {
	case address.Scheme == "tcp" && address.RawQuery == "":
		connection, err := new(net.Dialer).DialContext(o.ctx, "tcp", address.Host)
		if err != nil {
			return nil, err
		}
		o.closeAtEnd(connection)
		o.live = true
		return o.stream(connection, "")
	case strings.HasPrefix(address.Scheme, "http"):
		if found, err := o.download(input); found != nil || err != nil {
			return found, err
		}
	case strings.HasPrefix(address.Scheme, "rtsp"):
		o.live, arguments = true, append(arguments, "-rtsp_flags", "prefer_tcp")
	default:
		o.live = true
	}
	decoder, err := o.ffmpeg(append(arguments, "-i", address.String()), nil)
	if err != nil {
		return nil, err
	}
	o.live = o.live || !decoder.log.has().duration
	return decoder, nil
}

// download reads what an HTTP server sends. It returns no source for a playlist, or for a file that
// ffmpeg may need to seek in: ffmpeg must fetch those itself.
func (o *opening) download(address string) (source, error) {
	request, err := http.NewRequestWithContext(o.ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // without the address, which the caller adds
	}
	o.closeAtEnd(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answers %s", response.Status)
	}
	body := bufio.NewReaderSize(response.Body, 1<<16)
	head, _ := body.Peek(12)
	kind, endless := response.Header.Get("Content-Type"), response.ContentLength < 0
	switch {
	case strings.HasPrefix(kind, "multipart/"):
		o.live = true
		return &mjpegSource{stream: body, decoder: o.decoder}, nil
	case strings.HasPrefix(kind, "text/html"):
		return nil, errors.New("this is a web page: give the address of the stream itself")
	case bytes.HasPrefix(head, []byte("#EXTM3U")) || strings.Contains(kind, "dash+xml") || !endless && len(head) == 12 && string(head[4:8]) == "ftyp":
		return nil, response.Body.Close()
	}
	o.live = o.live || endless
	return o.stream(body, "")
}

// stillSource gives one picture, for an image that is piped in where there is no ffmpeg.
type stillSource struct{ stream io.Reader }

func (s *stillSource) facts() facts { return facts{} }

func (s *stillSource) next() (packet, error) {
	raw, err := io.ReadAll(io.LimitReader(s.stream, maxFrameBytes))
	if err == nil && len(raw) == 0 {
		err = io.EOF
	}
	return encoded(raw, lazy.Decoder{}), err
}
