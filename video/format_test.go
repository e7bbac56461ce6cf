package video

import (
	"image"
	"image/color"
	"image/draw"
	"math"
	"os/exec"
	"slices"
	"testing"
	"time"
)

func TestAVideoKeepsItsTimesAndItsPixelsShape(t *testing.T) {
	needFFmpeg(t)
	t.Chdir(t.TempDir())
	times := []time.Duration{0, 100e6, 130e6, 900e6, 2500e6}
	for _, name := range []string{"a.mp4", "a.mkv", "a.webm"} {
		w := must(Create(name, 10))
		w.PixelShape = 64.0 / 45
		for i, at := range times {
			check(w.WriteAt(numbered(i), at))
		}
		check(w.Close())
		r := must(Open(t.Context(), name, Options{}))
		var got []time.Duration
		for _, frame := range must(r.ReadRaw(10)) {
			got = append(got, frame.Time.Round(time.Millisecond))
		}
		if check(r.Close()); !slices.Equal(got, times) || math.Abs(r.PixelShape()-w.PixelShape) > 0.01 {
			t.Errorf("%s has the times %v and the pixel shape %v", name, got, r.PixelShape())
		}
	}
}

func TestColoursFollowTheTagOrElseTheSize(t *testing.T) {
	needFFmpeg(t)
	t.Chdir(t.TempDir())
	green, large := color.RGBA{30, 200, 60, 255}, image.NewRGBA(image.Rect(0, 0, 1280, 16))
	draw.Draw(large, large.Rect, image.NewUniform(green), image.Point{}, draw.Src)
	for _, name := range []string{"full.y4m", "own.mp4"} {
		w := must(Create(name, 10))
		check(w.Write(large))
		check(w.Close())
	}
	const from = "-i full.y4m -vf format=rgb24,scale=out_range=tv:out_color_matrix="
	ffmpeg(t, from+"bt709,format=yuv420p,setparams=colorspace=unknown untagged.mp4")
	ffmpeg(t, from+"bt601 -pix_fmt yuv422p10le -colorspace smpte170m -c:v ffv1 tagged.mkv")
	for _, name := range []string{"full.y4m", "own.mp4", "untagged.mp4", "tagged.mkv"} {
		got := must(readAll(t, name, Options{}))[0].Pixels[:3]
		for c, want := range []byte{green.R, green.G, green.B} {
			if math.Abs(float64(got[c])-float64(want)) > 4 {
				t.Errorf("%s shows %v", name, got)
			}
		}
	}
}

func TestBareH264HasItsOwnRate(t *testing.T) {
	log := newFFmpegLog()
	must(log.Write([]byte(`[info] Input #0, h264, from 'a.h264':
[info]   Stream #0:0: Video: h264 (High), yuv420p(progressive), 768x432, 25 fps, 60 tbr, 1200k tbn
[Parsed_showinfo_1 @ 0x1] [info] config in time_base: 1/1000000, frame_rate: 30/1
`)))
	if rate := log.has().rate(); rate != 30 {
		t.Errorf("the rate is %v", rate)
	}
}

func TestCameraListsAreUnderstood(t *testing.T) {
	const line = "\r\n[dshow @ 01] [info] "
	for _, log := range []string{
		line + `"Front (HD)" (video)` + line + `  Alternative name "@a"` + line + `"Microphone" (audio)` + line + `"Card" (audio, video)`,
		line + "DirectShow video devices (some may be both video and audio devices)" + line + ` "Front (HD)"` + line + `    Alternative name "@a"` +
			line + ` "Card"` + line + "DirectShow audio devices" + line + ` "Microphone"`,
	} {
		if got := windowsCameras(log); !slices.Equal(got, []string{"Front (HD)", "Card"}) {
			t.Errorf("found %q in %s", got, log)
		}
	}
	if got := macCameraRate("  640x480@[1.000000 60.000240]fps\n  1280x720@[25.000000 25.000000]fps\n") + " " + macCameraRate(""); got != "25.000000 30" {
		t.Errorf("chose %s", got)
	}
}

func TestAFilesNameAndTitleAreNotTakenForFFmpegsWords(t *testing.T) {
	needFFmpeg(t)
	t.Chdir(t.TempDir())
	for _, name := range []string{"-a [error] %03d 'b'.mp4", "titled.mp4"} {
		if name == "titled.mp4" {
			check(exec.Command("ffmpeg", "-i", record("plain.mp4", 3), "-c", "copy", "-metadata", "title=[fatal] Part 2: Video: slow, 99 fps, 1", name).Run())
		} else {
			record(name, 3)
		}
		r := must(Open(t.Context(), name, Options{}))
		check(r.Close())
		if frames, err := readAll(t, name, Options{}); len(frames) != 3 || err != nil || r.Rate() != 10 {
			t.Errorf("%s: %d frames at %v a second, %v", name, len(frames), r.Rate(), err)
		}
	}
}
