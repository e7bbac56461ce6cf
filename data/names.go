package data

import "github.com/darknet/darknet/internal/text"

// maxLabelBytes leaves room for a million names, or for as many boxes in one image.
const maxLabelBytes = 64 << 20

// ReadLabels reads the names of classes: a text file with one a line, or a data.yaml.
func ReadLabels(path string) ([]string, error) {
	if hasExtension(path, ".yaml", ".yml") {
		file, err := readYAML(path)
		if err != nil {
			return nil, err
		}
		return file.labels()
	}
	content, err := text.ReadFile(path, maxLabelBytes)
	if err != nil {
		return nil, err
	}
	var labels []string
	for _, line := range text.Lines(content) {
		if line = withoutComment(line); line != "" {
			labels = append(labels, line)
		}
	}
	if len(labels) == 0 {
		return nil, text.Errorf(path, 0, "there are no names in this file")
	}
	return labels, nil
}
