package data

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/darknet/darknet/internal/labelfile"
	"github.com/darknet/darknet/internal/parallel"
	"github.com/darknet/darknet/internal/text"
)

// vocFile is Pascal VOC's XML file of one image. Numbers stay text, so that a bad one costs only its box.
type vocFile struct {
	XMLName  xml.Name    `xml:"annotation"`
	Database string      `xml:"source>database"`
	Width    string      `xml:"size>width"`
	Height   string      `xml:"size>height"`
	Objects  []vocObject `xml:"object"`
}

type vocObject struct {
	line   int
	fields struct {
		Name      string `xml:"name"`
		Difficult string `xml:"difficult"`
		Left      string `xml:"bndbox>xmin"`
		Top       string `xml:"bndbox>ymin"`
		Right     string `xml:"bndbox>xmax"`
		Bottom    string `xml:"bndbox>ymax"`
	}
}

func (o *vocObject) UnmarshalXML(d *xml.Decoder, start xml.StartElement) error {
	o.line, _ = d.InputPos()
	return d.DecodeElement(&o.fields, &start)
}

// countsFromOne matches the databases that give the first pixel the number 1.
var countsFromOne = regexp.MustCompile(`(?i)roboflow|VOC ?20\d\d`)

// maxTags leaves room for 40,000 objects in one image.
const maxTags = 1 << 20

// withSmallTags puts the tags' names in lower case. The decoder would pass over an <Object> in silence.
func withSmallTags(content string) []byte {
	changed, inName := []byte(content), false
	for i, c := range changed {
		if inName && c >= 'A' && c <= 'Z' {
			changed[i] += 'a' - 'A'
		} else if c < 'a' || c > 'z' {
			inName = c == '<' || inName && c == '/'
		}
	}
	return changed
}

// parseVOC fills a scene whose file is known, and reports whether that says it counts from 1.
func (s *scene) parseVOC(content string) (fromOne bool) {
	if text.Trim(content) == "" {
		return false
	}
	if strings.Count(content, "<") > maxTags {
		s.failure = text.Errorf(s.file, 0, "more than the limit of %d tags for such a file", maxTags)
		return false
	}
	d := xml.NewDecoder(bytes.NewReader(withSmallTags(content)))
	d.Strict = false                                                                   // scripts write a bare & in a path
	d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil } // the text is decoded already
	var file vocFile
	if err := d.Decode(&file); err != nil {
		line, _ := d.InputPos()
		s.failure = text.Errorf(s.file, line, "not a Pascal VOC annotation: %v", err)
		return false
	}
	s.width, _ = text.ParseFloat(file.Width) // without a size, the picture's is taken
	s.height, _ = text.ParseFloat(file.Height)
	for _, each := range file.Objects {
		f := each.fields
		o := object{name: plainName(f.Name), line: each.line, difficult: isTrue(f.Difficult)}
		var corners [4]float64
		for i, written := range []string{f.Left, f.Top, f.Right, f.Bottom} {
			var err error
			if corners[i], err = text.ParseFloat(written); err != nil && o.err == nil {
				o.err = fmt.Errorf("bndbox's %s: %w", [...]string{"xmin", "ymin", "xmax", "ymax"}[i], err)
			}
		}
		if o.name == "" {
			o.err = errors.New("the object has no name")
		}
		// A box that was dragged upwards may have its corners the other way round.
		o.left, o.top, o.right, o.bottom = min(corners[0], corners[2]), min(corners[1], corners[3]), max(corners[0], corners[2]), max(corners[1], corners[3])
		s.objects = append(s.objects, o)
	}
	return countsFromOne.MatchString(file.Database)
}

func isTrue(written string) bool {
	written = strings.ToLower(text.Trim(written))
	return written == "1" || written == "true"
}

// voc reads the XML files of all images, which together give the classes. It returns nil if there are none.
func (f imageFiles) voc(options Options) (*Set, error) {
	images := slices.Concat(f.train, f.test)
	scenes, fromOne := make([]scene, len(images)), make([]bool, len(images))
	parallel.Each(len(images), func(i int) {
		s, content := &scenes[i], ""
		s.image = images[i]
		if s.file, content = s.read(s.image, labelfile.VOCPlaces(s.image), xmlLimits); s.file != "" {
			fromOne[i] = s.parseVOC(content)
		}
	})
	if !slices.ContainsFunc(scenes, func(s scene) bool { return s.file != "" || s.failure != nil }) {
		return nil, nil
	}
	names, least := map[string]bool{}, math.Inf(1)
	for _, s := range scenes {
		for _, o := range s.objects {
			if o.err == nil {
				names[o.name], least = true, min(least, o.left, o.top)
			}
		}
	}
	// The format counts pixels from 1, yet CVAT and Label Studio count from 0. Boxes at the edge tell.
	for i, s := range scenes {
		for j := 0; j < len(s.objects) && (least == 1 || fromOne[i] && least >= 1); j++ {
			o := &s.objects[j]
			o.left, o.top, o.right, o.bottom = o.left-1, o.top-1, o.right-1, o.bottom-1
		}
	}
	own := slices.Sorted(maps.Keys(names))
	if f.labels != nil { // the names have no order by which they could be renamed
		own, options.Labels = f.labels, nil
	}
	train, test := scenes[:len(f.train)], scenes[len(f.train):]
	if len(test) == 0 {
		test = nil
	}
	return namedSet(train, test, own, f.boxRules(options), options)
}

// vocLayout lists the parts of a folder with JPEGImages, as ImageSets/Main divides them.
func vocLayout(root string, folders []string, options Options) (files imageFiles, err error) {
	pictures := named(folders, "JPEGImages")
	all, err := listedImages(pictures)
	if err != nil {
		return files, err
	}
	byName := make(map[string]string, len(all))
	for _, spelt := range []func(string) string{folded, filepath.ToSlash} { // the exact name wins
		for _, path := range all {
			name := spelt(filepath.ToSlash(path[len(pictures)+1:]))
			byName[name], byName[strings.TrimSuffix(name, filepath.Ext(name))] = path, path
		}
	}
	_, sets, _ := listFolder(named(folders, "ImageSets")) // without them the set is in one part
	main := named(sets, "Main")
	entries, _ := os.ReadDir(main)
	part := func(names ...string) (paths []string, name string) {
		for _, name := range names {
			if list := fileNamed(main, entries, name+".txt"); list != "" && err == nil {
				if paths, err = readImageSet(list, byName, options); paths != nil {
					return paths, name
				}
			}
		}
		return nil, ""
	}
	var testName string
	files.test, testName = part(testFolders...)
	if strings.HasPrefix(testName, "val") {
		files.train, _ = part(trainFolders...)
	} else {
		files.train, _ = part("trainval", "train", "training")
	}
	if files.train == nil {
		held := map[string]bool{}
		for _, path := range files.test {
			held[path] = true
		}
		files.train = slices.DeleteFunc(all, func(path string) bool { return held[path] })
	}
	if err == nil {
		files.labels, err = labelsNear(options, root)
	}
	top, _ := os.ReadDir(root) // the caller has listed it
	if path := fileNamed(root, top, "labelmap.txt"); err == nil && files.labels == nil && path != "" {
		files.labels, err = readLabelMap(path)
	}
	return files, err
}

// readImageSet returns the images that a list names without their folder and ending.
func readImageSet(list string, byName map[string]string, options Options) (paths []string, err error) {
	content, err := listLimits.read(list)
	if err != nil {
		return nil, err
	}
	var missing error
	count := 0
	for number, line := range text.Lines(content) {
		name := strings.TrimPrefix(strings.ReplaceAll(firstCell(line), `\`, "/"), "JPEGImages/")
		if name == "" {
			continue
		}
		count++
		if path := cmp.Or(byName[name], byName[folded(name)]); path != "" {
			paths = append(paths, path)
		} else {
			missing = cmp.Or(missing, text.Errorf(list, number, "JPEGImages has no image %.80q", line))
		}
	}
	if missing != nil {
		if missing = fmt.Errorf("%d of %d images are missing, the first at %w", count-len(paths), count, missing); 2*len(paths) < count {
			return nil, missing
		}
		options.warnf("%v", missing)
	}
	return paths, nil
}

// readLabelMap reads CVAT's lines of "name:colour:parts:actions". It adds a background that no box has.
func readLabelMap(path string) (labels []string, err error) {
	content, err := namesLimits.read(path)
	hasColumns := strings.Contains(content, ":")
	for _, line := range text.Lines(content) {
		fields := strings.Split(line, ":")
		name := unquoted(strings.Join(fields[:max(len(fields)-3, 1)], ":"))
		isClass := name != "" && name[0] != '#' && (len(fields) > 1 || !hasColumns) // else a comment or a title
		if isClass && (name != "background" || labels != nil) {
			labels = append(labels, name)
		}
	}
	return labels, err
}
