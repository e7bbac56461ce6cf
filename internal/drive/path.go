package drive

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/darknet/darknet/internal/text"
	"github.com/darknet/darknet/robot/grid"
)

const (
	maxPathBytes  = 64 << 20
	maxFilePoints = 1 << 21
	maxPathPoints = 1 << 24 // in all laps
	maxPathLine   = 1 << 16 // bytes
	// maxTitleLines may stand above a header.
	maxTitleLines = 20
)

// ReadPath reads a table with a point on each line, split by semicolons, tabs, commas or spaces. A
// header, which may be a comment, names the columns x and y; without one they are the first two.
func ReadPath(path string) ([]grid.Point, error) {
	content, err := text.ReadFile(path, maxPathBytes)
	if err != nil {
		return nil, err
	}
	return parsePath(path, content)
}

func parsePath(name, content string) ([]grid.Point, error) {
	var points []grid.Point
	h := findHeader(content)
	for number, line := range text.Lines(content) {
		if number <= h.line || strings.Trim(line, ";,\t \"") == "" || isComment(line) || len(points) == 0 && h.saysMetres(line) {
			continue
		}
		p, err := h.point(line)
		if err != nil {
			return nil, text.Errorf(name, number, "%w", err)
		}
		if points = append(points, p); len(points) > maxFilePoints {
			return nil, text.Errorf(name, 0, "more than the limit of %d points for a path", maxFilePoints)
		}
	}
	if len(points) < 2 {
		return nil, text.Errorf(name, 0, "a path needs two points or more")
	}
	return points, nil
}

var (
	// spreadsheetError, such as #N/A or #REF!, is a lost value and not a comment.
	spreadsheetError = regexp.MustCompile(`^"?#[A-Z/0]+[!?]?"?[;,\t]`)
	metres           = regexp.MustCompile(`(_m| ?\(m\)| ?\[m\])$`)
)

// isComment allows for the quotes that a spreadsheet puts round each cell.
func isComment(line string) bool {
	return strings.HasPrefix(strings.TrimPrefix(line, `"`), "#") && !spreadsheetError.MatchString(line)
}

type header struct {
	line    int // 0 if there is none
	columns int
	x, y    int
}

func findHeader(content string) header {
	seen := 0
	for number, line := range text.Lines(content) {
		names := splitFields(strings.ToLower(strings.TrimPrefix(strings.TrimPrefix(line, `"`), "#")))
		if _, err := text.ParseFloat(names[0]); err == nil && !isComment(line) || seen > maxTitleLines {
			break
		}
		for i, name := range names {
			names[i] = metres.ReplaceAllString(name, "")
		}
		if x, y := slices.Index(names, "x"), slices.Index(names, "y"); x >= 0 && y >= 0 {
			return header{line: number, columns: len(names), x: x, y: y}
		}
		seen++
	}
	return header{x: 0, y: 1}
}

// saysMetres reports whether a line is a row of units, and those of x and y are ours.
func (h header) saysMetres(line string) bool {
	fields := splitFields(line)
	return len(fields) > max(h.x, h.y) && strings.Trim(fields[h.x], "()[]") == "m" && strings.Trim(fields[h.y], "()[]") == "m"
}

func (h header) point(line string) (grid.Point, error) {
	if len(line) > maxPathLine {
		return grid.Point{}, fmt.Errorf("the line is longer than the limit of %d bytes", maxPathLine)
	}
	line, _, _ = strings.Cut(line, " #")
	fields := splitFields(line)
	if h.line > 0 && len(fields) > h.columns && strings.Join(fields[h.columns:], "") != "" {
		return grid.Point{}, fmt.Errorf("%d values under a header of %d: with decimal commas, split the columns by semicolons", len(fields), h.columns)
	}
	var place [2]float64
	for i, column := range []int{h.x, h.y} {
		if column >= len(fields) {
			return grid.Point{}, fmt.Errorf("column %d is missing", column+1)
		}
		var err error
		// Where a comma does not split columns, it is the decimal mark.
		if place[i], err = text.ParseFloat(strings.Replace(fields[column], ",", ".", 1)); err != nil {
			return grid.Point{}, err
		}
	}
	return grid.Point{X: place[0], Y: place[1]}, nil
}

// splitFields returns one field or more.
func splitFields(line string) []string {
	line = line[:min(len(line), maxPathLine)]
	fields := strings.Fields(line)
	for _, separator := range []string{";", "\t", ","} {
		if strings.Contains(line, separator) || len(fields) == 0 {
			fields = strings.Split(line, separator)
			break
		}
	}
	for i, field := range fields {
		fields[i] = text.Trim(strings.Trim(text.Trim(field), `"`))
	}
	return fields
}

// Laps returns a path that goes so many times round a loop, and ends at its first point.
func Laps(loop []grid.Point, laps int) ([]grid.Point, error) {
	if len(loop) > maxPathPoints/laps {
		return nil, fmt.Errorf("%d laps of %d points: the limit is %d points in all", laps, len(loop), maxPathPoints)
	}
	return append(slices.Repeat(loop, laps), loop[0]), nil
}
