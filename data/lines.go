package data

import (
	"strings"

	"github.com/darknet/darknet/internal/text"
)

// textLimits bound a kind of file. Each line takes far more memory than its bytes, so they are counted too.
type textLimits struct {
	bytes            int64
	lines, lineBytes int
}

var (
	// listLimits leave room for the 14 million paths of the whole ImageNet.
	listLimits  = textLimits{1 << 30, 1 << 24, 1 << 15}
	namesLimits = textLimits{64 << 20, maxClasses, 1 << 15}
	// boxLimits leave room for an outline of 50,000 points.
	boxLimits = textLimits{64 << 20, 1 << 20, 1 << 20}
	// An XML file may be one line. parseVOC counts its tags.
	xmlLimits = textLimits{64 << 20, 1 << 26, 1 << 26}
)

func (l textLimits) read(path string) (string, error) {
	content, err := text.ReadFile(path, l.bytes)
	if err != nil {
		return "", err
	}
	number := 0
	for line := range strings.Lines(content) {
		if number++; number > l.lines {
			return "", text.Errorf(path, 0, "longer than the limit of %d lines for such a file", l.lines)
		} else if len(line) > l.lineBytes {
			return "", text.Errorf(path, number, "the line is longer than the limit of %d bytes for such a file", l.lineBytes)
		}
	}
	return content, nil
}

// firstCell undoes what a spreadsheet does to a line of one value: the separators of its empty columns, and quotes.
func firstCell(line string) string { return unquoted(strings.TrimRight(line, ";,\t ")) }

func unquoted(cell string) string {
	if len(cell) >= 2 && cell[0] == '"' && cell[len(cell)-1] == '"' {
		return strings.ReplaceAll(cell[1:len(cell)-1], `""`, `"`)
	}
	return cell
}
