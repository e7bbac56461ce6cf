package bag

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"

	"github.com/darknet/darknet/robot/space"
)

// wire reads the fields of a message in turn. The zero settings suit ROS 1 and the containers'
// own records. After the first error all values are zero.
type wire struct {
	data      []byte
	at        int
	bigEndian bool
	alignment int // in CDR, the most that a number is aligned to; else 0
	err       error
}

const xcdr2Alignment = 4

var errShortMessage = errors.New("the message ends too soon")

// openMessage takes a message in ROS 1's form, or in CDR, whose first four bytes name its dialect.
func openMessage(c channel, data []byte) *wire {
	if c.ros1 {
		return &wire{data: data}
	}
	if len(data) < 4 {
		return &wire{err: errShortMessage}
	}
	w := &wire{data: data[4:], bigEndian: data[1]&1 == 0}
	switch binary.BigEndian.Uint16(data) &^ 1 {
	case 0x00:
		w.alignment = 8
	case 0x06, 0x10: // plain XCDR 2 has had both numbers
		w.alignment = xcdr2Alignment
	default:
		w.err = errors.New("the message is not in plain CDR")
	}
	return w
}

func (w *wire) take(size int) []byte {
	if w.err == nil && (size < 0 || size > len(w.data)-w.at) {
		w.err = errShortMessage
	}
	if w.err != nil {
		return nil
	}
	w.at += size
	return w.data[w.at-size : w.at]
}

func (w *wire) number(size int) uint64 {
	if unit := min(size, w.alignment); unit > 0 {
		w.take(-w.at & (unit - 1))
	}
	return unsigned(w.take(size), w.bigEndian)
}

func unsigned(raw []byte, bigEndian bool) (value uint64) {
	if len(raw) == 4 && !bigEndian { // most of every cloud
		return uint64(binary.LittleEndian.Uint32(raw))
	}
	for i := range raw {
		if !bigEndian {
			i = len(raw) - 1 - i
		}
		value = value<<8 | uint64(raw[i])
	}
	return value
}

func (w *wire) uint8() uint8     { return uint8(w.number(1)) }
func (w *wire) uint16() uint16   { return uint16(w.number(2)) }
func (w *wire) uint32() uint32   { return uint32(w.number(4)) }
func (w *wire) uint64() uint64   { return w.number(8) }
func (w *wire) float32() float32 { return math.Float32frombits(w.uint32()) }
func (w *wire) float64() float64 { return math.Float64frombits(w.uint64()) }

// size reads a number of things that fits an int on every system.
func (w *wire) size() int { return int(min(w.uint32(), math.MaxInt32)) }

// count reads the length of a list whose items have at least so many bytes.
func (w *wire) count(itemBytes int) int {
	count := w.size()
	if count > (len(w.data)-w.at)/itemBytes {
		w.err, count = errShortMessage, 0
	}
	return count
}

// structures is count for items that have fields. XCDR 2 puts such a list's bytes before its length.
func (w *wire) structures(itemBytes int) int {
	if w.alignment == xcdr2Alignment {
		w.uint32()
	}
	return w.count(itemBytes)
}

func (w *wire) bytes() []byte { return w.take(w.size()) }
func (w *wire) text() string  { return strings.TrimSuffix(string(w.bytes()), "\x00") }

// frame reads a frame's name, which old recordings begin with a slash that means nothing.
func (w *wire) frame() string { return strings.TrimPrefix(w.text(), "/") }

// time is in nanoseconds.
func (w *wire) time() int64 { return int64(w.uint32())*1e9 + int64(w.uint32()) }

// header reads a std_msgs/Header. A sender that left out the time is taken to have sent at once.
func (w *wire) header(received int64) (stamp int64, frame string) {
	if w.alignment == 0 {
		w.uint32() // a sequence number
	}
	if stamp = w.time(); stamp == 0 {
		stamp = received
	}
	return stamp, w.frame()
}

// transform reads a geometry_msgs/Transform or Pose.
func (w *wire) transform() space.Transform {
	return space.Transform{
		Translation: space.Vector{X: w.float64(), Y: w.float64(), Z: w.float64()},
		Rotation:    space.Rotation{X: w.float64(), Y: w.float64(), Z: w.float64(), W: w.float64()},
	}
}
