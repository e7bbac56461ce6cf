package picture

import (
	"bytes"
	"image"
	"os"
	"slices"
	"testing"
)

func needTurbo(t *testing.T) {
	if turbo() == nil && os.Getenv("CI") == "true" && os.Getenv("DARKNET_JPEG_LIBRARY") == "" && fileExists("/etc/debian_version") {
		t.Fatal("libturbojpeg is not found")
	} else if turbo() == nil {
		t.Skip("needs libturbojpeg")
	}
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// guarded returns room, and a test that nothing was written past it.
func guarded(size int) (room []byte, intact func() bool) {
	all := bytes.Repeat([]byte{0xa5}, size+256)
	return all[:size:size], func() bool { return bytes.Count(all[size:], []byte{0xa5}) == 256 }
}

func TestReducedJPEGsShowTheSamePictureInTheRoomGiven(t *testing.T) {
	needTurbo(t)
	files := gradientFiles()
	odd := encoded(gradient().Sample(203, 117).Image(), encodeJPEG)
	for name, raw := range map[string][]byte{
		"odd size": odd, "no end": odd[:len(odd)-2], "webcam": withoutSegments(odd, markerHuffman), "one pixel": encoded(noise(1, 1, 3).Image(), encodeJPEG),
		"stray bytes": bytes.Replace(odd, []byte("\xff\xd9"), []byte("0123456789abcdef\xff\xd9"), 1),
		"turned":      files["turned.jpg"], "progressive": files["progressive.jpg"], "4:2:2": files["422.jpg"],
	} {
		whole, ok := OpenJPEG(raw)
		if !ok {
			t.Fatalf("%s does not open", name)
		}
		for _, by := range []int{1, 2, 4, 8} {
			for channels := 1; channels <= 4; channels++ {
				file := whole.Reduced(whole.Width/by, whole.Height/by)
				want := must(Decoder{}.decodeInGo(nil, raw, channels)).Shrink((whole.Width+by-1)/by, (whole.Height+by-1)/by)
				room, intact := guarded(len(want.Pixels))
				got, err := file.Decode(room, channels)
				// Halved colour is not interpolated at small scales, and the gradient is steep.
				if gap := largestGap(got, want); err != nil || gap > 4*by || !intact() || !bytes.Equal(room, got.Pixels) {
					t.Errorf("%s over %d in %d channels: off by %d, %v", name, by, channels, gap, err)
				}
			}
		}
	}
}

func TestADecoderGivesNoLessThanIsEnough(t *testing.T) {
	needTurbo(t)
	raw := encoded(gradient().Sample(203, 117).Image(), encodeJPEG)
	for least, want := range map[image.Point]image.Point{{102, 1}: {203, 117}, {101, 58}: {102, 59}, {1, 30}: {102, 59}, {50, 29}: {51, 30}, {}: {26, 15}} {
		d := Decoder{Enough: func(int, int) (int, int) { return least.X, least.Y }}
		if got := must(d.Decode(nil, raw, 3)).Bounds().Size(); got != want {
			t.Errorf("%v is enough, and got %v", least, got)
		}
	}
}

func TestACutOffJPEGIsRefusedByEveryWayIn(t *testing.T) {
	needTurbo(t)
	raw := encoded(noise(64, 64, 3).Image(), encodeJPEG)
	file, _ := OpenJPEG(slices.Clone(raw[:len(raw)/2]))
	_, err := file.Decode(make([]byte, 64*64*3), 3)
	wantError(t, err, "damaged")
}

// libjpeg-turbo 3 reads such a file, and cannot reduce it.
func TestALosslessJPEGStaysWithinTheRoomGiven(t *testing.T) {
	needTurbo(t)
	const (
		frame = "\xff\xc3\x00\x0b\x08\x00\x10\x00\x10\x01\x01\x11\x00"
		table = "\xff\xc4\x00\x14\x00\x01" // one code of one bit, for no difference
		scan  = "\xff\xda\x00\x08\x01\x01\x00\x01\x00\x00"
	)
	raw := slices.Concat([]byte("\xff\xd8"+frame+table), make([]byte, 16), []byte(scan), make([]byte, 16*16/8), []byte("\xff\xd9"))
	room, intact := guarded(2 * 2)
	if _, _ = (Decoder{Enough: func(int, int) (int, int) { return 1, 1 }}).Decode(room, raw, 1); !intact() {
		t.Error("it was written past the room")
	}
}

func TestAJPEGOfEndlessScansIsRefused(t *testing.T) {
	raw := gradientFiles()["progressive.jpg"]
	end := len(raw) - 2
	more := bytes.Repeat(raw[bytes.LastIndex(raw, []byte{0xff, markerScan}):end], maxScans)
	_, err := Decode(slices.Concat(raw[:end], more, raw[end:]), 3)
	wantError(t, err, "limit of 100 scans")
	if _, err := Decode(slices.Concat(raw, more), 3); err != nil { // as a motion photo's video may look
		t.Errorf("what follows the end counts: %v", err)
	}
}
