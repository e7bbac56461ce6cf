package bag

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	. "github.com/darknet/darknet/internal/robottest"
	"github.com/darknet/darknet/robot/space"
)

// cdr opens a message of values that need no padding.
func cdr(dialect byte, values ...any) *wire {
	order, data := []binary.ByteOrder{binary.BigEndian, binary.LittleEndian}[dialect&1], []byte{0, dialect, 0, 0}
	for _, value := range values {
		data = Must(binary.Append(data, order, value))
	}
	return openMessage(channel{}, data)
}

func TestACloudIsReadInEveryPlainDialectOfCDR(t *testing.T) {
	for _, dialect := range []byte{0, 1, 6, 7} {
		values := []any{[]uint32{1, 1}}
		if dialect >= 6 {
			values = append(values, uint32(4+3*20))
		}
		values = append(values, uint32(3))
		for i, name := range []byte("xyz") {
			values = append(values, uint32(2), []byte{name, 0, 0, 0}, uint32(4*i), []byte{7, 0, 0, 0}, uint32(1))
		}
		var r Reading
		err := r.readCloud(cdr(dialect, append(values, []byte{1 - dialect&1, 0, 0, 0}, []uint32{12, 12, 12}, []float32{1, 2, 3})...))
		if err != nil || !slices.Equal(r.Points, [][3]float32{{1, 2, 3}}) {
			t.Errorf("dialect %d: got %v, %v", dialect, r.Points, err)
		}
	}
}

func TestARangerOfOneFixedDistanceFindsWhatIsWithinIt(t *testing.T) {
	for reading, want := range map[float64]float64{math.Inf(-1): 0.25, math.Inf(1): math.Inf(1)} {
		var r Reading
		if err := r.readRange(cdr(1, uint32(1), []float32{0.1, 0.25, 0.25, float32(reading)})); err != nil || r.Range != want {
			t.Errorf("%v gave %v, %v", reading, r.Range, err)
		}
	}
}

// FuzzMessage reaches the decoders with inputs far shorter than a recording.
func FuzzMessage(f *testing.F) {
	seed := func(kind Kind, values ...any) {
		f.Add(uint8(kind), append([]byte{0, 1, 0, 0}, cdr(1, values...).data...))
	}
	seed(Laser, []float32{0, 1, 0.5, 0, 0, 0.1, 9}, uint32(2), []float32{1, 2})
	seed(Range, uint32(1), []float32{0.1, 0.2, 4, 1})
	seed(Depth, []uint32{1, 2, 6}, []byte("16UC1\x00\x00\x00"), []uint32{4, 4}, []uint16{500, 900})
	cloud := []any{[]uint32{1, 1, 3}}
	for i, name := range []byte("xyz") {
		cloud = append(cloud, []uint32{2, uint32(name), uint32(i), 1, 1})
	}
	seed(Cloud, append(cloud, []uint32{0, 3, 3, 3}, []byte{1, 2, 3})...)
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		s := sensor{Topic: &Topic{Kind: Kind(kind)}, calibration: calibration{raw: space.Lens{FocalX: 9, FocalY: 9}}}
		if s.Kind > Depth {
			s.Type = compressedImage
		}
		var r Reading
		if s.decode(openMessage(channel{}, data), &r, new(space.Depth)) == nil && s.Type == "" && len(r.Points)+len(r.Scan.Ranges) > len(data) {
			t.Errorf("%d bytes gave %d points and %d ranges", len(data), len(r.Points), len(r.Scan.Ranges))
		}
	})
}
