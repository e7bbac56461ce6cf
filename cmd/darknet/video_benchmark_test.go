package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"image"
	"io"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/darknet/darknet"
	"github.com/darknet/darknet/internal/testfiles"
	"github.com/darknet/darknet/video"
)

// BenchmarkVideo times the whole detect command on a clip beside its decoding alone and its
// inference alone, and checks that the results are the same. $DARKNET_TEST_DEVICE names the device.
func BenchmarkVideo(b *testing.B) {
	needFFmpeg(b)
	const name = "models/yolo-fastest-1.1/yolo-fastest-1.1"
	cfg, weights := testfiles.Shared(b, name+".cfg"), testfiles.Shared(b, name+".weights")
	clip, device := testfiles.Shared(b, "video/one-by-one-person-detection.mp4"), cmp.Or(os.Getenv("DARKNET_TEST_DEVICE"), "host")
	var decoding, inference, whole time.Duration
	timed := func(total *time.Duration, work func()) {
		runtime.GC()
		start := time.Now()
		work()
		*total += time.Since(start)
	}
	var want [][]darknet.Detection
	for b.Loop() {
		timed(&decoding, func() { eachFrame(b, clip, func(video.Frame) {}) })

		var images []image.Image
		eachFrame(b, clip, func(f video.Frame) { images = append(images, f.Picture) })
		model, err := darknet.Load(cfg, weights, darknet.Options{Device: darknet.DeviceOptions{Name: device}})
		if err != nil {
			b.Fatal(err)
		}
		timed(&inference, func() { want, err = model.DetectBatch(images, darknet.DetectOptions{}) })
		if err := cmp.Or(err, model.Close()); err != nil {
			b.Fatal(err)
		}

		var lines bytes.Buffer
		timed(&whole, func() {
			run(b.Context(), []string{"detect", "--json", "--device", device, cfg, weights, clip}, nil, &lines, io.Discard)
		})
		got := slices.Collect(bytes.Lines(lines.Bytes()))
		if len(got) != len(want) {
			b.Fatalf("%d results for %d frames", len(got), len(want))
		}
		for i, line := range got {
			var r frameResult
			if err := json.Unmarshal(line, &r); err != nil || r.Frame != i || !sameDetections(r.Detections, want[i]) {
				b.Fatalf("result %d is %s, want %v", i, line, want[i])
			}
		}
	}
	frames := float64(b.N * len(want))
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(frames/decoding.Seconds(), "decoded/s")
	b.ReportMetric(frames/inference.Seconds(), "inferred/s")
	b.ReportMetric(frames/(decoding+inference).Seconds(), "in-turn/s")
	b.ReportMetric(frames/whole.Seconds(), "end-to-end/s")
}
