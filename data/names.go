package data

import (
	"slices"
	"strconv"
	"strings"

	"github.com/darknet/darknet/internal/text"
)

// numbered names classes that have no names.
func numbered(classes int) (labels []string) {
	for class := range classes {
		labels = append(labels, strconv.Itoa(class))
	}
	return labels
}

// ReadLabels reads the names of classes: a text file with one a line, a data.yaml or a COCO file.
func ReadLabels(path string) ([]string, error) {
	if hasExtension(path, ".yaml", ".yml") {
		file, err := readYAML(path)
		if err != nil {
			return nil, err
		}
		return file.labels()
	}
	if hasExtension(path, ".json") && looksLikeCOCO(path) {
		file, err := readCOCO(path)
		if err != nil {
			return nil, err
		}
		labels := make([]string, len(file.categories))
		for i, category := range file.categories {
			labels[i] = category.label()
		}
		return labels, nil
	}
	content, err := namesLimits.read(path)
	if err != nil {
		return nil, err
	}
	labels := parseNames(content)
	if len(labels) == 0 {
		return nil, text.Errorf(path, 0, "there are no names in this file")
	}
	return labels, nil
}

func parseNames(content string) (labels []string) {
	for _, line := range text.Lines(content) {
		if line = withoutComment(line); line != "" {
			labels = append(labels, line)
		}
	}
	// A reader of letters has the classes "," and ";", so only what ends every line is a spreadsheet's.
	hasColumns := func(separator string) bool {
		return len(labels) > 1 && !slices.ContainsFunc(labels, func(line string) bool { return !strings.HasSuffix(line, separator) })
	}
	cell := unquoted
	if hasColumns(",") || hasColumns(";") {
		cell = firstCell
	}
	for i, line := range labels {
		labels[i] = cell(line)
	}
	return slices.DeleteFunc(labels, func(label string) bool { return label == "" })
}

var oneLine = strings.NewReplacer("\r\n", " ", "\n", " ", "\r", " ", "\u00a0", " ")

// plainName suits a name from YAML, JSON or XML to a names file, where a second line would move every later class.
func plainName(written string) string { return text.Trim(oneLine.Replace(written)) }
