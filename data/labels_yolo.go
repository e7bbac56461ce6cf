package data

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/darknet/darknet/internal/labelfile"
	"github.com/darknet/darknet/internal/parallel"
	"github.com/darknet/darknet/internal/text"
)

// readYOLO reads the .txt file of every image.
func readYOLO(images []string, rules boxRules, options Options) (*Split, error) {
	labels := make([]labelled, len(images))
	parallel.Each(len(images), func(i int) {
		if path, content := labels[i].read(images[i], labelfile.Places(images[i]), boxLimits); path != "" {
			labels[i] = parseBoxes(path, content, rules)
		}
	})
	return boxedSplit(images, labels, rules, options)
}

// read returns the first of an image's label files that exists. Where the path is "", it has noted why.
func (l *labelled) read(image string, places []string, limits textLimits) (path, content string) {
	for _, path := range places {
		content, err := limits.read(path)
		if err == nil {
			return path, content
		} else if !errors.Is(err, fs.ErrNotExist) {
			l.failure = err
			return "", ""
		}
	}
	if exists(image) { // a missing image is reported when it is read
		l.absent = fmt.Errorf("%s has no label file (tried %s)", image, strings.Join(slices.CompactFunc(places, strings.EqualFold), ", "))
	}
	return "", ""
}

func parseBoxes(path, content string, rules boxRules) (l labelled) {
	titled := true // all lines so far may be a title or a header
	for number, line := range text.Lines(content) {
		// A spreadsheet saves an empty row as its separators.
		if line, _, _ = strings.Cut(line, "#"); strings.Trim(line, " \t,;\"") != "" {
			box, err := parseBox(line, rules)
			located := func(err error) error { return &text.Error{File: path, Line: number, Err: err} }
			if rules.tooFew && errors.Is(err, errNoClass) {
				return labelled{failure: located(err)}
			}
			if titled && err == nil {
				l = labelled{}
			}
			titled = titled && err != nil && !boxLike.MatchString(line)
			l.add(box, err, false, located)
		}
	}
	return l
}

// boxLike matches a line that starts with a number or holds four.
var boxLike = regexp.MustCompile(`^\W*\d|(?:[\s,;"]-?[\d.]*\d\b.*){4}`)

var errNoClass = errors.New("does not exist")

var separators = strings.NewReplacer(";", " ", "|", " ", ", ", " ", ",\t", " ", " ,", " ")

// parseBox reads "class x y w h", or the outline "class x1 y1 x2 y2 x3 y3 ..." of a segmentation label.
// A model's confidence or key points may follow.
func parseBox(line string, rules boxRules) (Box, error) {
	fields := strings.Fields(separators.Replace(strings.TrimRight(withoutQuotes(line), ", ")))
	if len(fields) == 1 {
		fields = strings.Split(fields[0], ",")
	}
	if len(fields) < 5 {
		return Box{}, fmt.Errorf("expected 5 numbers (class, centre x, centre y, width, height), found %.60q", line)
	}
	class, err := text.ParseInt(fields[0])
	if err != nil {
		return Box{}, fmt.Errorf("the class must be its number: %w", err)
	}
	if class < 0 || class >= rules.classes {
		return Box{}, fmt.Errorf("class %d %w: the classes are 0 to %d", class, errNoClass, rules.classes-1)
	}
	values := make([]float64, len(fields)-1)
	for i, field := range fields[1:] {
		// No fraction has thousands, so a comma can only be the decimal one.
		if values[i], err = text.ParseFloat(strings.Replace(field, ",", ".", 1)); err != nil {
			return Box{}, err
		}
	}
	if rules.keyPoints || areKeyPoints(values[4:]) {
		values = values[:4]
	}
	values = values[:len(values)&^1]
	if largest := slices.Max(values); largest >= 2 {
		return Box{}, fmt.Errorf("%g is outside 0..1 and looks like pixels: divide by the image's width and height", largest)
	}
	if len(values) == 4 {
		return newBox(class, values[0], values[1], values[2], values[3])
	}
	left, top, right, bottom := 1.0, 1.0, 0.0, 0.0
	for point := range slices.Chunk(values, 2) {
		left, top, right, bottom = min(left, point[0]), min(top, point[1]), max(right, point[0]), max(bottom, point[1])
	}
	return newBox(class, (left+right)/2, (top+bottom)/2, right-left, bottom-top)
}

// withoutQuotes also gives a point to a cell that a spreadsheet quoted for its decimal comma.
func withoutQuotes(line string) string {
	if !strings.Contains(line, `"`) {
		return line
	}
	parts := strings.Split(line, `"`)
	for i := 1; i < len(parts); i += 2 {
		if strings.Count(parts[i], ",") == 1 {
			parts[i] = strings.Replace(parts[i], ",", ".", 1)
		}
	}
	return strings.Join(parts, "")
}

// areKeyPoints reports whether values are triples that end in a visibility of 0, 1 or 2, one of them 2.
// No outline has a 2.
func areKeyPoints(values []float64) (visible bool) {
	for point := range slices.Chunk(values, 3) {
		if len(point) < 3 || point[2] != 0 && point[2] != 1 && point[2] != 2 {
			return false
		}
		visible = visible || point[2] == 2
	}
	return visible
}
