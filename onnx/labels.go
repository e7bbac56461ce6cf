package onnx

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"
)

// maxLabelBytes is room for some 200,000 names.
const maxLabelBytes = 4 << 20

// Labels returns the class names in the file's metadata, or nil. They may be a list or a dictionary by
// number, in JSON or, as Ultralytics writes them, in Python.
func (f *File) Labels() []string {
	for _, key := range []string{"labels", "names", "class_names", "classes"} {
		if text := f.source.Metadata[key]; len(text) <= maxLabelBytes {
			if labels := parseLabels(text); len(labels) > 0 {
				return labels
			}
		}
	}
	return nil
}

func parseLabels(text string) (labels []string) {
	var document yaml.Node
	if yaml.Unmarshal([]byte(quoted.ReplaceAllStringFunc(text, asYAML)), &document) != nil || len(document.Content) == 0 {
		return nil
	}
	switch list := document.Content[0]; list.Kind {
	case yaml.SequenceNode:
		for _, item := range list.Content {
			labels = append(labels, item.Value)
		}
	case yaml.MappingNode:
		byNumber := map[string]string{}
		for pair := range slices.Chunk(list.Content, 2) {
			byNumber[pair[0].Value] = pair[1].Value
		}
		for name, found := byNumber["0"]; found; name, found = byNumber[strconv.Itoa(len(labels))] {
			labels = append(labels, name)
		}
	}
	return labels
}

var (
	quoted       = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`)
	doubleQuoted = strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `"`, `\"`)
)

// asYAML respells a string of Python or JSON. YAML has Python's escapes only between double quotes,
// and lacks JSON's surrogate pairs.
func asYAML(literal string) string {
	if literal[0] == '\'' {
		return `"` + doubleQuoted.Replace(literal[1:len(literal)-1]) + `"`
	}
	var text string
	if json.Unmarshal([]byte(literal), &text) != nil {
		return literal
	}
	return strconv.QuoteToASCII(text)
}
