package grid

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/darknet/darknet/internal/text"
)

// Record is a scan and the pose of the laser that took it.
type Record struct {
	Pose Pose
	Scan Scan
}

const (
	maxLogBytes = 1 << 30
	// carmenNoReturn is the range above which a SICK laser saw nothing.
	carmenNoReturn = 81
)

// ReadCARMEN returns the scans of a CARMEN log, plain or gzipped: its FLASER lines or, if it has
// none, its ROBOTLASER1 lines. A beam with no return gets the range +Inf. The name is for errors.
func ReadCARMEN(r io.Reader, name string) ([]Record, error) {
	buffered := bufio.NewReader(r)
	r = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if r, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	content, err := text.Read(r, name, maxLogBytes)
	if err != nil {
		return nil, err
	}
	for _, message := range []struct {
		name  string
		parse func(*words) Record
	}{{"FLASER", parseFrontLaser}, {"ROBOTLASER1", parseRobotLaser}} {
		var records []Record
		for number, line := range text.Lines(content) {
			if !strings.HasPrefix(line, message.name+" ") && !strings.HasPrefix(line, message.name+"\t") {
				continue
			}
			w := words{left: strings.Fields(line)[1:]}
			if records = append(records, message.parse(&w)); w.err != nil {
				return nil, text.Errorf(name, number, "%s: %w", message.name, w.err)
			}
		}
		if len(records) > 0 {
			return records, nil
		}
	}
	return nil, text.Errorf(name, 0, "no FLASER or ROBOTLASER1 line: this is not a CARMEN laser log")
}

func parseFrontLaser(w *words) Record {
	ranges := w.ranges(carmenNoReturn)
	// Logs often lack the last beam of the half circle: 180 beams are spaced as 181 are.
	step := math.Pi / float64(max(len(ranges)&^1, 1))
	return Record{w.pose(), Scan{-math.Pi / 2, step, ranges}}
}

func parseRobotLaser(w *words) Record {
	var header [7]float64 // type, first angle, field of view, step, range, accuracy, remission mode
	for i := range header {
		header[i] = w.number()
	}
	ranges := w.ranges(min(header[4], carmenNoReturn))
	w.ranges(0) // the remissions
	return Record{w.pose(), Scan{header[1], header[3], ranges}}
}

// words is what is left of a line. The first error sticks.
type words struct {
	left []string
	err  error
}

func (w *words) number() (value float64) {
	if w.err == nil && len(w.left) == 0 {
		w.err = errors.New("the line ends too soon")
	}
	if w.err == nil {
		value, w.err = text.ParseFloat(w.left[0])
		w.left = w.left[1:]
	}
	return value
}

func (w *words) pose() Pose { return Pose{w.number(), w.number(), w.number()} }

// ranges reads a count and as many readings, of which some may be "nan" or "inf".
func (w *words) ranges(noReturn float64) []float32 {
	count := w.number()
	if w.err == nil && (count < 0 || count > float64(len(w.left)) || count != math.Floor(count)) {
		w.err = fmt.Errorf("%v readings are announced, but %d values follow", count, len(w.left))
	}
	if w.err != nil {
		return nil
	}
	ranges := make([]float32, int(count))
	for i := 0; i < len(ranges) && w.err == nil; i++ {
		value, err := strconv.ParseFloat(strings.Replace(w.left[0], "-nan", "nan", 1), 64)
		if err == nil {
			w.left = w.left[1:]
		} else {
			value = w.number()
		}
		if value >= noReturn {
			value = math.Inf(1)
		}
		ranges[i] = float32(value)
	}
	return ranges
}

// Fit returns the geometry that holds every place and every beam's end of a sensor's records, with a
// border of a metre.
func Fit(records []Record, sensor Sensor, resolution float64) (Geometry, error) {
	if len(records) == 0 {
		return Geometry{}, errors.New("there are no scans to fit a map to")
	}
	if err := (Geometry{Width: 1, Height: 1, Resolution: resolution}).check(); err != nil {
		return Geometry{}, err
	}
	low, high := records[0].Pose.Point(), records[0].Pose.Point()
	cover := func(x, y float64) {
		low, high = Point{min(low.X, x), min(low.Y, y)}, Point{max(high.X, x), max(high.Y, y)}
	}
	for _, r := range records {
		at := r.Pose.Compose(sensor.Mount)
		cover(at.X, at.Y)
		for i, reading := range r.Scan.Ranges {
			length, _ := sensor.judge(float64(reading))
			sin, cos := math.Sincos(at.Yaw + r.Scan.FirstAngle + float64(i)*r.Scan.AngleStep)
			cover(at.X+cos*length, at.Y+sin*length)
		}
	}
	const border = 1
	origin := Point{math.Floor(low.X*10-10*border) / 10, math.Floor(low.Y*10-10*border) / 10}
	width, height := high.X+border-origin.X, high.Y+border-origin.Y
	if side := max(width, height); !finite(side) || side/resolution > MaxSide {
		return Geometry{}, fmt.Errorf("the scans cover %.4g x %.4g m, and a map has at most %d cells a side: use a resolution of %.2g m or more",
			width, height, MaxSide, 1.05*side/MaxSide)
	}
	return Geometry{int(math.Ceil(width / resolution)), int(math.Ceil(height / resolution)), resolution, origin}, nil
}
