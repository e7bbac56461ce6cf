package grid

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/darknet/darknet/internal/text"
)

const (
	maxLogBytes    = 1 << 30 // once unzipped
	maxLogScans    = 1 << 21
	maxLogReadings = 1 << 27
	// carmenNoReturn is the range above which a SICK laser saw nothing.
	carmenNoReturn = 81
)

// ReadCARMEN returns the scans of a CARMEN log, plain or gzipped: its FLASER lines or, if it has
// none, its ROBOTLASER1 lines. A beam with no return gets the range +Inf. The name is for errors.
func ReadCARMEN(r io.Reader, name string) ([]Record, error) {
	var log carmenLog
	if err := text.EachLogLine(r, name, maxLogBytes, log.take); err != nil {
		return nil, err
	}
	if len(log.records) == 0 {
		return nil, text.Errorf(name, 0, "no FLASER or ROBOTLASER1 line: this is not a CARMEN laser log")
	}
	return log.records, nil
}

type carmenLog struct {
	records  []Record
	readings int
	front    bool // the records are from FLASER lines
}

func (l *carmenLog) take(line string) error {
	line, _, _ = strings.Cut(line, " #")
	w := words{left: line}
	switch message := w.next(); {
	case strings.EqualFold(message, "FLASER"):
		if !l.front {
			*l = carmenLog{front: true}
		}
		l.records = append(l.records, parseFrontLaser(&w))
	case strings.EqualFold(message, "ROBOTLASER1") && !l.front:
		l.records = append(l.records, parseRobotLaser(&w))
	default:
		return nil
	}
	if l.readings += len(l.records[len(l.records)-1].Scan.Ranges); l.readings > maxLogReadings || len(l.records) > maxLogScans {
		return fmt.Errorf("a log has at most %d scans and %d readings", maxLogScans, maxLogReadings)
	}
	return w.err
}

func parseFrontLaser(w *words) Record {
	ranges, pose := w.ranges(carmenNoReturn), w.pose()
	// The odometry, a time and the host's name follow. After a wrong count the name is elsewhere,
	// and other numbers were taken for the pose.
	const hostPlace = 4
	if place := slices.IndexFunc(strings.Fields(w.left), isName); w.err == nil && place >= 0 && place != hostPlace {
		w.err = fmt.Errorf("%d readings are announced, but the line has room for %d", len(ranges), len(ranges)+place-hostPlace)
	}
	// Logs often lack the last beam of the half circle: 180 beams are spaced as 181 are.
	step := math.Pi / float64(max(len(ranges)&^1, 1))
	return Record{pose, Scan{-math.Pi / 2, step, ranges}}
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

func isName(word string) bool {
	_, err := parseReading(word)
	return err != nil
}

// parseReading takes what C's printf writes on any system and in any locale, NaN and infinity too.
func parseReading(word string) (float64, error) {
	if value, err := strconv.ParseFloat(word, 64); err == nil {
		return value, nil
	}
	switch plain := strings.ToLower(strings.TrimPrefix(word, "-")); {
	case strings.HasPrefix(word, "1.#INF"):
		return math.Inf(1), nil
	case plain == "nan" || plain == "nan(ind)" || strings.HasPrefix(plain, "1.#"):
		return math.NaN(), nil
	}
	return text.ParseFloat(strings.Replace(word, ",", ".", 1))
}

// words is what is left of a line. The first error sticks.
type words struct {
	left string
	err  error
}

// next returns "" at the end of the line.
func (w *words) next() string {
	end := strings.IndexFunc(w.left, unicode.IsSpace)
	if end < 0 {
		end = len(w.left)
	}
	word := w.left[:end]
	w.left = strings.TrimLeftFunc(w.left[end:], unicode.IsSpace)
	return word
}

func (w *words) reading() (value float64) {
	if w.err == nil && w.left == "" {
		w.err = errors.New("the line ends too soon")
	}
	if w.err == nil {
		value, w.err = parseReading(w.next())
	}
	return value
}

func (w *words) number() float64 {
	value := w.reading()
	if w.err == nil && !finite(value) {
		w.err = fmt.Errorf("%v stands where a finite number must", value)
	}
	return value
}

func (w *words) pose() Pose { return Pose{w.number(), w.number(), w.number()} }

// ranges reads a count and as many readings.
func (w *words) ranges(noReturn float64) []float32 {
	count := w.number()
	if w.err == nil && (count < 0 || 2*count > float64(len(w.left)+1) || count != math.Floor(count)) {
		w.err = fmt.Errorf("%.10g readings are announced, which the line does not hold", count)
	}
	if w.err != nil {
		return nil
	}
	ranges := make([]float32, int(count))
	for i := range ranges {
		value := w.reading()
		if value >= noReturn {
			value = math.Inf(1)
		}
		ranges[i] = float32(value)
	}
	return ranges
}
