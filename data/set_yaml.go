package data

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/darknet/darknet/internal/text"
)

const maxYAMLBytes = 8 << 20

// yamlFile is the data.yaml that labelling tools export. Values stay nodes, so that errors have
// lines and a class named 1 or "no" keeps its spelling.
type yamlFile struct {
	path string
	keys map[string]*yaml.Node
}

func readYAML(path string) (yamlFile, error) {
	content, err := text.ReadFile(path, maxYAMLBytes)
	if err != nil {
		return yamlFile{}, err
	}
	return parseYAML(path, content)
}

// quotedPath is a path as Windows copies it, where YAML would take the \t of "set\train" for a tab.
var quotedPath = regexp.MustCompile(`(?mi)^((?:path|train\w*|val\w*|test\w*) *: *)"([^"'\n]*\\[^"'\n]*)"`)

func parseYAML(path, content string) (yamlFile, error) {
	file := yamlFile{path, map[string]*yaml.Node{}}
	var document yaml.Node
	// YAML forbids indenting with tabs, and editors do it all the same.
	content = strings.NewReplacer("\t", "  ", "\u00a0", " ").Replace(content)
	content = quotedPath.ReplaceAllString(content, "$1'$2'")
	if err := yaml.Unmarshal([]byte(content), &document); err != nil {
		return file, &text.Error{File: path, Err: err}
	}
	if len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return file, text.Errorf(path, 0, "expected the keys train, val and names")
	}
	for pair := document.Content[0].Content; len(pair) >= 2; pair = pair[2:] {
		key, value := strings.ToLower(pair[0].Value), pair[1]
		if value.Alias != nil {
			value = value.Alias
		}
		if file.keys[key] != nil {
			return file, text.Errorf(path, pair[0].Line, "%s is there twice", key)
		}
		if value.Tag != "!!null" {
			file.keys[key] = value
		}
	}
	return file, nil
}

// labels reads names as a list, or as a map from each class's number. With nc alone they are numbers.
func (f yamlFile) labels() ([]string, error) {
	names := f.keys["names"]
	if stated := f.keys["nc"]; names == nil && stated != nil {
		count, err := text.ParseInt(stated.Value)
		if err != nil || count < 1 || count > maxClasses {
			return nil, text.Errorf(f.path, stated.Line, "nc must be the number of classes")
		}
		return numbered(count), nil
	}
	if names == nil || len(names.Content) == 0 {
		return nil, text.Errorf(f.path, 0, "names must list the classes")
	}
	nodes := names.Content
	if names.Kind != yaml.SequenceNode {
		nodes = make([]*yaml.Node, len(names.Content)/2)
		for pair := names.Content; len(pair) >= 2; pair = pair[2:] {
			class, err := text.ParseInt(pair[0].Value)
			if err != nil || class < 0 || class >= len(nodes) || nodes[class] != nil {
				return nil, text.Errorf(f.path, pair[0].Line, "the classes must be numbered 0 to %d, each once", len(nodes)-1)
			}
			nodes[class] = pair[1]
		}
	}
	labels := make([]string, len(nodes))
	for class, node := range nodes {
		if node = cmp.Or(node.Alias, node); node.Kind != yaml.ScalarNode {
			return nil, text.Errorf(f.path, node.Line, "the name of class %d is not plain text: put it in quotes", class)
		}
		labels[class] = cmp.Or(plainName(node.Value), strconv.Itoa(class))
	}
	if stated := f.keys["nc"]; stated != nil {
		if count, err := text.ParseInt(stated.Value); err != nil || count != len(labels) {
			return nil, text.Errorf(f.path, stated.Line, "nc is %s, but there are %d names", stated.Value, len(labels))
		}
	}
	return labels, nil
}

// images lists the folders, lists and images that the first present key names.
func (f yamlFile) images(keys ...string) ([]string, error) {
	folder := filepath.Dir(f.path)
	bases := []string{folder, "."}
	if root := f.keys["path"]; root != nil {
		// Ultralytics keeps its sets in a folder "datasets", in its own folder or beside it.
		homes := slices.Concat(bases, []string{filepath.Join(folder, "datasets"), "datasets", filepath.Join(folder, "..", "datasets")})
		roots := candidates(root.Value, homes)
		if moved, err := locate(root.Value, homes); err == nil && !slices.Contains(roots, moved) {
			roots = append(roots, moved)
		}
		bases = append(roots, bases...)
	}
	for _, key := range keys {
		node := f.keys[key]
		if node == nil {
			continue
		}
		entries := node.Content
		if node.Kind == yaml.ScalarNode {
			entries = []*yaml.Node{node}
		}
		var images []string
		for _, entry := range entries {
			// Roboflow writes ../train/images for a folder that lies beside the file.
			beside, upwards := strings.CutPrefix(strings.ReplaceAll(entry.Value, `\`, "/"), "../")
			path, err := locateWhole(beside, []string{folder})
			if err != nil || !upwards {
				path, err = locate(entry.Value, bases)
			}
			if err != nil {
				return nil, &text.Error{File: f.path, Line: entry.Line, Err: err}
			}
			found, err := listedImages(path, bases...)
			if err != nil {
				return nil, err
			}
			images = append(images, found...)
		}
		return images, nil
	}
	return nil, nil
}

func openYAML(path string, options Options) (*Set, error) {
	file, err := readYAML(path)
	if err != nil {
		return nil, err
	}
	files := imageFiles{labels: options.Labels, backgrounds: true, keyPoints: file.keys["kpt_shape"] != nil}
	if files.labels == nil {
		if files.labels, err = file.labels(); err != nil {
			return nil, err
		}
	}
	if err := files.list(file.images, testFolders, options); err != nil {
		return nil, err
	}
	if files.train == nil && files.test == nil {
		return nil, fmt.Errorf("%s: neither train nor val names a folder of images", path)
	}
	return files.set(options)
}
