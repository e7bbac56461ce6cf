package video

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// fuzzSource reads the first frames of whatever follows a format's magic bytes.
func fuzzSource[S source](f *testing.F, magic, seed string, open func(*bufio.Reader) (S, error)) {
	f.Setenv("PATH", "") // ffmpeg is not ours to fuzz
	f.Add(strings.TrimPrefix(seed, magic))
	f.Fuzz(func(t *testing.T, rest string) {
		from, err := open(bufio.NewReader(strings.NewReader(magic + rest)))
		for count := 0; err == nil && count < 4; count++ {
			var p packet
			if p, err = from.next(); err == nil {
				if picture, err := p.get(); err == nil && len(picture.Pixels) != picture.Bytes() {
					t.Errorf("%d bytes for %dx%d", len(picture.Pixels), picture.Width, picture.Height)
				}
			}
		}
	})
}

func recorded(f *testing.F, name string) string {
	return string(must(os.ReadFile(record(filepath.Join(f.TempDir(), name), 2))))
}

func FuzzGIF(f *testing.F) { fuzzSource(f, "GIF8", recorded(f, "a.gif"), newGIFSource) }

func FuzzY4M(f *testing.F) {
	fuzzSource(f, y4mMagic, "YUV4MPEG2 W2 H2 F10:1 C420jpeg\nFRAME\n123456", newY4MSource)
}

func FuzzMJPEG(f *testing.F) {
	fuzzSource(f, "", recorded(f, "a.mjpeg"), func(stream *bufio.Reader) (*mjpegSource, error) { return &mjpegSource{stream: stream}, nil })
}

func FuzzFFmpegLog(f *testing.F) {
	f.Add([]byte(`[info]   Duration: 00:02:19.40, start: 0.000000
[info]   Stream #0:0: Video: h264, 768x432, 10 fps, 10 tbr
[Parsed_showinfo_1 @ 0x1] [info] config in time_base: 1/1000000, frame_rate: 10/1
[Parsed_showinfo_1 @ 0x1] [info] n:   0 pts: 100000 pts_time:0.1
[error] rtsp://a:b@127.0.0.1: Invalid data
`), uint8(7))
	f.Fuzz(func(t *testing.T, raw []byte, partBytes uint8) {
		whole, inParts := newFFmpegLog(), newFFmpegLog()
		must(whole.Write(raw))
		for part := range slices.Chunk(raw, 1+int(partBytes)) {
			must(inParts.Write(part))
		}
		a, b := whole.has(), inParts.has()
		if a.rate() != b.rate() || a.rate() < 0 || a.complaint != b.complaint || !slices.Equal(whole.times, inParts.times) {
			t.Errorf("read whole it says %+v, and in parts %+v", a, b)
		}
	})
}

func FuzzCameraListsAndAddresses(f *testing.F) {
	f.Add("[dshow @ 1] DirectShow video devices\n[dshow @ 1]  \"Cam\" (video)\n 640x480@[1.0 29.97]fps", "p#ss/w@rd")
	f.Add("", "@/")
	f.Fuzz(func(t *testing.T, log, secret string) {
		for _, name := range windowsCameras(log) {
			if name == "" || !strings.Contains(log, name) {
				t.Errorf("%q lists the camera %q", log, name)
			}
		}
		if rate := macCameraRate(log); rate == "" || strings.Trim(rate, "0123456789.") != "" {
			t.Errorf("%q gave the rate %q", log, rate)
		}
		if shown := Name("rtsp://me:x" + secret + "@camera"); !strings.Contains(secret, "\n") && shown != "rtsp://me:xxxxx@camera" {
			t.Errorf("the password %q is shown as %s", secret, shown)
		}
	})
}
