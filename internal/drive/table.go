package drive

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/darknet/darknet/internal/text"
	"github.com/darknet/darknet/robot/grid"
)

const maxPathBytes = 64 << 20

// ReadPath reads a table with a point on each line, split by semicolons, commas or spaces. A header,
// which may be a comment, names the columns x and y (or x_m and y_m); without one they are the first two.
func ReadPath(path string) ([]grid.Point, error) {
	content, err := text.ReadFile(path, maxPathBytes)
	if err != nil {
		return nil, err
	}
	return parsePath(path, content)
}

func parsePath(name, content string) ([]grid.Point, error) {
	var points []grid.Point
	columns := [2]int{0, 1}
	for number, line := range text.Lines(content) {
		line, comment := strings.CutPrefix(line, "#")
		fields := splitFields(line)
		if x, y := slices.Index(fields, "x"), slices.Index(fields, "y"); x >= 0 && y >= 0 && len(points) == 0 {
			columns, comment = [2]int{x, y}, true
		}
		if comment {
			continue
		}
		var place [2]float64
		for i, column := range columns {
			if column >= len(fields) {
				return nil, text.Errorf(name, number, "column %d is missing", column+1)
			}
			var err error
			if place[i], err = text.ParseFloat(fields[column]); err != nil {
				return nil, text.Errorf(name, number, "%w", err)
			}
		}
		points = append(points, grid.Point{X: place[0], Y: place[1]})
	}
	if len(points) < 2 {
		return nil, text.Errorf(name, 0, "a path needs two points or more")
	}
	return points, nil
}

func splitFields(line string) []string {
	fields := strings.Fields(line)
	if i := slices.IndexFunc([]string{";", "\t", ","}, func(s string) bool { return strings.Contains(line, s) }); i >= 0 {
		fields = strings.Split(line, ";\t,"[i:i+1])
	}
	for i, field := range fields {
		fields[i] = strings.TrimSuffix(strings.ToLower(strings.Trim(text.Trim(field), `"`)), "_m")
	}
	return fields
}

// Laps returns a path that goes so many times round a loop, and ends at its first point.
func Laps(loop []grid.Point, laps int) ([]grid.Point, error) {
	const maxPoints = 1 << 24
	if len(loop)*laps > maxPoints {
		return nil, fmt.Errorf("%d laps of %d points: the limit is %d points in all", laps, len(loop), maxPoints)
	}
	return append(slices.Repeat(loop, laps), loop[0]), nil
}

// WriteTable writes the trajectory as comma-separated values, which ReadPath can read.
func (t *Trip) WriteTable(w io.Writer) error {
	buffered := bufio.NewWriter(w)
	fmt.Fprintln(buffered, "time,x,y,yaw,speed,turn,blocked,step_ms")
	for i, m := range t.Moments {
		s := m.State
		fmt.Fprintf(buffered, "%.3f,%.4f,%.4f,%.4f,%.4f,%.4f,%t,%.4f\n",
			float64(i)*float64(t.Scenario.Config.TimeStep), s.X, s.Y, s.Yaw, s.Speed, s.Turn, m.Blocked, m.Took.Seconds()*1000)
	}
	return buffered.Flush()
}
