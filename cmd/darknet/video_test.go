package main

import (
	"bufio"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/fixture"
	"github.com/darknet/darknet/video"
)

// frameResult is a line of --json.
type frameResult struct {
	Frame      int
	Time       float64
	Detections []darknet.Detection
}

func needFFmpeg(t testing.TB) {
	t.Helper()
	if _, err := exec.LookPath("ffmpeg"); err != nil {
		t.Skip("needs ffmpeg")
	}
}

// movingSquare is blue in even frames and red in odd ones.
func movingSquare(number int) *image.RGBA { return fixture.Image(number%2, image.Pt(3+number%12, 9)) }

// recordClip writes a video of 10 frames a second.
func recordClip(t *testing.T, path string, frames int) {
	t.Helper()
	writer, err := video.Create(path, 10)
	for number := 0; number < frames && err == nil; number++ {
		err = writer.Write(movingSquare(number))
	}
	if err != nil || writer.Close() != nil {
		t.Fatalf("cannot write %s: %v", path, err)
	}
}

// eachFrame fails unless the video is whole.
func eachFrame(t testing.TB, path string, visit func(video.Frame)) {
	t.Helper()
	reader, err := video.Open(t.Context(), path, video.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reader.Close() }()
	for {
		frames, err := reader.Read(1)
		if err == io.EOF {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		visit(frames[0])
	}
}

func framesOf(t testing.TB, path string) (frames []video.Frame) {
	t.Helper()
	eachFrame(t, path, func(f video.Frame) { frames = append(frames, f) })
	return frames
}

// serveCamera sends frames over HTTP, 100 a second. It breaks off in the middle of the one after the last.
func serveCamera(t *testing.T, frames int) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "multipart/x-mixed-replace; boundary=next")
		for number := 0; number < frames && r.Context().Err() == nil; number++ {
			fmt.Fprint(w, "--next\r\n\r\n")
			_ = jpeg.Encode(w, movingSquare(number), nil)
			_ = http.NewResponseController(w).Flush()
			time.Sleep(10 * time.Millisecond)
		}
		fmt.Fprint(w, "--next\r\n\r\n\xff\xd8")
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestAVideoGivesWhatItsFramesGiveAlone(t *testing.T) {
	needFFmpeg(t)
	enterTrained(t)
	recordClip(t, "clip.mp4", 21)
	got := decodeLines[frameResult](runCommand(t, "detect --json clip.mp4 --out seen.mp4"+detectorFiles).succeeds().notes("21 frames", "wrote seen.mp4"))
	frames, seen := framesOf(t, "clip.mp4"), framesOf(t, "seen.mp4")
	if len(got) != 21 || len(seen) != 21 || seen[20].Time != 2*time.Second {
		t.Fatalf("%d results and %d annotated frames", len(got), len(seen))
	}
	for i, f := range frames {
		fixture.Write(t, "frame.png", fixture.PNG(t, f.Image()))
		alone := decodeLines[frameResult](runCommand(t, "detect --json frame.png"+detectorFiles).succeeds())[0].Detections
		if got[i].Frame != i || got[i].Time != f.Time.Seconds() || len(alone) == 0 || !sameDetections(got[i].Detections, alone) {
			t.Errorf("result %d is %+v, and alone %+v", i, got[i], alone)
		}
	}
}

func sameDetections(a, b []darknet.Detection) bool {
	return slices.EqualFunc(a, b, func(a, b darknet.Detection) bool {
		gaps := []float32{a.Probability - b.Probability, a.X - b.X, a.Y - b.Y, a.W - b.W, a.H - b.H}
		return a.Class == b.Class && max(slices.Max(gaps), -slices.Min(gaps)) < 1e-5
	})
}

func TestVideosWithoutFFmpeg(t *testing.T) {
	enterTrained(t)
	t.Setenv("PATH", t.TempDir())
	recordClip(t, "a.gif", 3)
	recordClip(t, "b.y4m", 2)
	fixture.Write(t, "c.mp4", "\x00\x00\x00\x18ftypisom")
	runCommand(t, "classify c.mp4 a.gif "+redImage+" b.y4m --out seen"+classifierFiles).exits(exitFailure).
		notes("c.mp4: .*apt install ffmpeg").prints(`^a.gif: frame 2 at 0.20 s`, `^b.y4m: frame 1`).writes("seen/a.gif", "seen/0.jpg", "seen/b.mjpeg")
	runWithInput(t, fixture.Read(t, "b.y4m"), "classify - --json"+classifierFiles).succeeds().prints(`"source":"-","frame":1,"time":0.1,`)
	runCommand(t, "classify a.gif --out a.gif"+classifierFiles).exits(exitFailure).notes("would overwrite the input")
}

func TestAVideoThatEndsTooSoonLeavesAPlayableOutput(t *testing.T) {
	needFFmpeg(t)
	enterTrained(t)
	recordClip(t, "clip.mkv", 300)
	whole := fixture.Read(t, "clip.mkv")
	fixture.Write(t, "clip.mkv", whole[:len(whole)/2])
	for _, input := range []string{"clip.mkv", serveCamera(t, 10)} {
		runCommand(t, "detect --out seen.mp4"+detectorFiles+input).exits(exitFailure).notes(`after \d+ frames: .*cut off`, "wrote seen.mp4")
		if len(framesOf(t, "seen.mp4")) == 0 {
			t.Errorf("%s left no frames", input)
		}
	}
}

func TestOriginalDemoCommands(t *testing.T) {
	enterTrained(t)
	recordClip(t, "clip.gif", 4)
	const files = " colours.data" + detectorFiles
	runCommand(t, "detector demo"+files+"clip.gif -dont_show -ext_output -out_filename res.mjpeg -prefix kept/f -json_file_output res.json").succeeds().
		prints(`^FPS:\d.*AVG_FPS:\d.*\nObjects:\n\nblue: \d+%\t\(left_x:`).writes("res.mjpeg", "res.json", "kept/f_00000004.jpg")
	if o := runCommand(t, "detector demo"+files+"clip.gif -benchmark -mjpeg_port 0").succeeds().notes("live page at").prints("AVG_FPS"); strings.Contains(o.stdout, "blue") {
		t.Errorf("-benchmark printed %s", o.stdout)
	}
	runCommand(t, "detector demo"+files+serveCamera(t, 1<<30)+" -dont_show -time_limit_sec 0.2").succeeds().notes(`\d+ dropped`)
	runCommand(t, "classifier demo colours.data"+classifierFiles+"clip.gif -dont_show -t 1").succeeds().prints(`^FPS:.*\n.*blue.*\n\nFPS:.*\n.*red`)
	runCommand(t, "classifier demo colours.data"+classifierFiles+"-dont_show -c 987").exits(exitFailure).notes("camera:987")
}

// watch starts a command with --view, and returns the page's picture once its scene has a text.
func watch(t *testing.T, line, text string) image.Image {
	t.Helper()
	command := process(t, line+" --device host --threads 1 --view=0")
	stderr, err := command.StderrPipe()
	if err != nil || command.Start() != nil {
		t.Fatal("cannot start the command")
	}
	defer func() { _, _ = command.Process.Signal(os.Kill), command.Wait() }()
	url, found := "", false
	for notes := bufio.NewScanner(stderr); !found && notes.Scan(); {
		url, found = strings.CutPrefix(notes.Text(), "live page at ")
	}
	go func() { _, _ = io.Copy(io.Discard, stderr) }()
	get := func(path string) string {
		response, err := http.Get(url + path)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		body, _ := io.ReadAll(response.Body)
		return string(body)
	}
	for start := time.Now(); !strings.Contains(get("scene"), text); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("no %s in %s", text, get("scene"))
		}
	}
	picture, _, err := image.Decode(strings.NewReader(get("picture")))
	if err != nil {
		t.Fatal(err)
	}
	return picture
}

func TestThePageShowsAStreamAndATrainingRun(t *testing.T) {
	enterTrained(t)
	if frame := watch(t, "detect colours.names"+detectorFiles+serveCamera(t, 1<<30), `"text":"red"`); frame.Bounds().Dx() != fixture.Side {
		t.Errorf("the frame is %v", frame.Bounds())
	}
	if chart := watch(t, "train classifier.cfg colours.data --set max_batches=0", "mean loss"); chart.Bounds().Dx() < 600 {
		t.Errorf("the chart is %v", chart.Bounds())
	}
}

func TestAnAnnotatedVideoSparesTheOtherInputs(t *testing.T) {
	enterTrained(t)
	recordClip(t, "a.gif", 2)
	fixture.Write(t, "later/a.gif", fixture.Read(t, "a.gif"))
	runCommand(t, "classify a.gif later/a.gif --out later"+classifierFiles).exits(exitFailure).notes("would overwrite the input later/a.gif")
	if fixture.Read(t, "later/a.gif") != fixture.Read(t, "a.gif") {
		t.Error("the second input has changed")
	}
}
