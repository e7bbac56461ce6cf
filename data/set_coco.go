package data

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/darknet/darknet/internal/text"
)

// COCOIDs are the ids by which a COCO file knows its classes and images, as JSON. Results need them.
type COCOIDs struct {
	Categories []json.RawMessage          // for each of the set's labels; nil where the file lacks it
	Images     map[string]json.RawMessage // by path
}

// openCOCO reads a file for each part. Either may be "".
func openCOCO(train, test string, options Options) (*Set, error) {
	if !options.Detector {
		return nil, fmt.Errorf("%s: a COCO file holds boxes, which are for a detector", train)
	}
	if options.TestOnly && test != "" {
		train = ""
	}
	var parts [2][]scene
	var names []string
	var categories map[string]json.RawMessage // of the last part, as are the images' ids
	ids, known := &COCOIDs{}, map[string]bool{}
	for i, path := range []string{train, test} {
		if path == "" {
			continue
		}
		file, err := readCOCO(path)
		if err == nil {
			parts[i], err = file.scenes(options)
		}
		if err == nil {
			ids.Images, err = file.locate(parts[i])
		}
		if err != nil {
			return nil, err
		}
		// The order of a folder, so that a set trains alike in every format.
		slices.SortStableFunc(parts[i], func(a, b scene) int { return naturalOrder(a.image, b.image) })
		categories = map[string]json.RawMessage{}
		for _, category := range file.categories {
			name := category.label()
			if categories[name] = json.RawMessage(category.ID); !known[name] {
				known[name], names = true, append(names, name)
			}
		}
	}
	set, err := namedSet(parts[0], parts[1], names, boxRules{}, options)
	if err != nil {
		return nil, err
	}
	for _, name := range ownNames(names, options.Labels) {
		ids.Categories = append(ids.Categories, categories[name])
	}
	set.COCO = ids
	return set, nil
}

// CategoryIDs returns a COCO set's id for each of a model's labels: by name if the model knows all of the
// set's, and else by position.
func (s *Set) CategoryIDs(labels []string) []json.RawMessage {
	if s.COCO == nil {
		return nil
	}
	ids := make([]json.RawMessage, len(labels))
	for class, name := range s.Labels {
		at := slices.Index(labels, name)
		if at < 0 {
			return s.COCO.Categories
		}
		ids[at] = s.COCO.Categories[class]
	}
	return ids
}

// locate gives each scene the path of its image, and returns the images' ids.
func (c *cocoFile) locate(scenes []scene) (map[string]json.RawMessage, error) {
	folder := filepath.Dir(c.path)
	subset := cocoPrefix.ReplaceAllString(strings.TrimSuffix(filepath.Base(c.path), filepath.Ext(c.path)), "")
	var bases []string
	for _, root := range []string{folder, filepath.Join(folder, "..")} {
		for _, within := range [][]string{{"images", subset}, {subset, "images"}, {subset}, {}, {"images"}, {"data"}, {"JPEGImages"}} {
			if base := filepath.Join(root, filepath.Join(within...)); isFolder(base) {
				bases = append(bases, base)
			}
		}
	}
	entries := make([]listEntry, len(scenes))
	for i, image := range c.images {
		entries[i].written = image.FileName.String()
	}
	locateImages(entries, append(bases, "."), func(_ int, err error) error { return &text.Error{File: c.path, Err: err} })
	paths, err := presentImages(entries)
	ids := make(map[string]json.RawMessage, len(paths))
	for i, path := range paths {
		scenes[i].image, ids[path] = path, json.RawMessage(c.images[i].ID)
	}
	return ids, err
}

var (
	cocoPrefix = regexp.MustCompile(`(?i)^(instances|image_info|annotations)_`)
	// cocoOtherTask matches the files that lie beside the boxes' own.
	cocoOtherTask = regexp.MustCompile(`(?i)^(captions|person_keypoints|panoptic|stuff|labels|image_info)_`)
	letters       = regexp.MustCompile(`\pL+`)
)

// cocoFilesIn returns the COCO files of a folder, of its annotations and of its parts' folders.
func cocoFilesIn(root string) (found []string) {
	const mostFiles = 30              // past which they are one for each image, of another format
	_, folders, _ := listFolder(root) // the caller has listed it
	for _, folder := range append(folders, root) {
		if folder != root && named([]string{folder}, "annotations") == "" && partNamedBy(filepath.Base(folder)) < 0 {
			continue
		}
		entries, _ := os.ReadDir(folder)
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
			return !hasExtension(e.Name(), ".json") || isClutter(e.Name()) || cocoOtherTask.MatchString(e.Name())
		})
		for i := 0; i < len(entries) && len(entries) <= mostFiles; i++ {
			if path := filepath.Join(folder, entries[i].Name()); looksLikeCOCO(path) {
				found = append(found, path)
			}
		}
	}
	return found
}

func looksLikeCOCO(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	head, _ := io.ReadAll(io.LimitReader(text.NewReader(file), 1<<20))
	return !bytes.HasPrefix(bytes.TrimSpace(head), []byte("[")) && (bytes.Contains(head, []byte(`"file_name"`)) || bytes.Contains(head, []byte(`"image_id"`)))
}

// partNamedBy returns the place of a name's word among trainFolders and then testFolders, or -1.
func partNamedBy(name string) int {
	words := letters.FindAllString(strings.ToLower(name), -1)
	return slices.IndexFunc(slices.Concat(trainFolders, testFolders), func(part string) bool { return slices.Contains(words, part) })
}

// openCOCOFolder takes the parts that the files' names, or their folders', say.
func openCOCOFolder(root string, files []string, options Options) (*Set, error) {
	byPart := map[int][]string{}
	for _, path := range files {
		within, _ := filepath.Rel(root, path) // it was made from root
		part := partNamedBy(within)
		byPart[part] = append(byPart[part], path)
	}
	var train, test []string
	for part := len(trainFolders) + len(testFolders) - 1; part >= 0; part-- {
		if byPart[part] != nil && part < len(trainFolders) {
			train = byPart[part]
		} else if byPart[part] != nil {
			test = byPart[part]
		}
	}
	if train == nil {
		train = byPart[-1]
	}
	if train == nil {
		train, test = test, nil
	}
	for _, part := range [][]string{train, test} {
		if len(part) > 1 {
			return nil, fmt.Errorf("%s has several COCO files for one part (%s): give the one that you mean", root, strings.Join(part, ", "))
		}
	}
	return openCOCO(train[0], strings.Join(test, ""), options)
}
