package data

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/darknet/darknet/internal/memory"
	"github.com/darknet/darknet/internal/text"
)

// The limits are nine times the bytes of COCO's own largest file, and nearly forty times its annotations.
const maxCOCOBytes, maxCOCOEntries = 4 << 30, 1 << 25

// scalar is a JSON value as it was written. Tools disagree on what is a number and what a string.
type scalar string

func (s *scalar) UnmarshalJSON(raw []byte) error {
	if string(raw) != "null" {
		*s = scalar(raw)
	}
	return nil
}

func (s scalar) String() (unquoted string) {
	if !strings.HasPrefix(string(s), `"`) || json.Unmarshal([]byte(s), &unquoted) != nil {
		return string(s)
	}
	return unquoted
}

func (s scalar) number() (float64, error) { return text.ParseFloat(s.String()) }

// key is the same for 7, 7.0 and "7".
func (s scalar) key() string { return strings.TrimSuffix(s.String(), ".0") }

type cocoImage struct {
	ID, Width, Height scalar
	FileName          scalar `json:"file_name"`
}

type cocoCategory struct{ ID, Name, Supercategory scalar }

type cocoAnnotation struct {
	ID, IsCrowd scalar
	Image       scalar `json:"image_id"`
	Category    scalar `json:"category_id"`
	Bbox        []scalar
}

// cocoFile is what a detector needs of a COCO file, a small part of it.
type cocoFile struct {
	path        string
	images      []cocoImage
	categories  []cocoCategory // by rising id
	annotations []cocoAnnotation
}

func readCOCO(path string) (*cocoFile, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil && info.Size() > maxCOCOBytes {
		return nil, text.Errorf(path, 0, "larger than the limit of %d bytes for such a file", int64(maxCOCOBytes))
	}
	return parseCOCO(path, text.NewReader(file))
}

func parseCOCO(path string, r io.Reader) (*cocoFile, error) {
	c, d := &cocoFile{path: path}, json.NewDecoder(r)
	if start, err := d.Token(); err != nil || start != json.Delim('{') {
		return nil, text.Errorf(path, 0, "not a COCO file, which is an object with images, annotations and categories: export the set as COCO, Pascal VOC or YOLO")
	}
	var err error
	for err == nil && d.More() {
		var key json.Token
		key, err = d.Token()
		switch name := strings.ToLower(fmt.Sprint(key)); {
		case err != nil:
		case name == "images":
			err = decodeEach(d, &c.images)
		case name == "categories":
			err = decodeEach(d, &c.categories)
		case name == "annotations":
			err = decodeEach(d, &c.annotations)
		default:
			err = d.Decode(new(json.RawMessage))
		}
	}
	if err == nil {
		_, err = d.Token()
	}
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, text.Errorf(path, 0, "the file is cut off")
	case err != nil && notANumber.MatchString(err.Error()):
		return nil, text.Errorf(path, 0, "after byte %d: JSON has no NaN, Infinity or None: write null or a number", d.InputOffset())
	case err != nil:
		return nil, text.Errorf(path, 0, "after byte %d: %v", d.InputOffset(), err)
	case startsAnother(d):
		return nil, text.Errorf(path, 0, "a second object starts at byte %d: COCO files cannot be joined end to end", d.InputOffset())
	case len(c.images) == 0 || len(c.categories) == 0:
		return nil, text.Errorf(path, 0, "a COCO file lists images and categories, and this has %d and %d", len(c.images), len(c.categories))
	}
	c.tidyCategories()
	return c, nil
}

// notANumber matches the error for what Python writes in place of a missing number.
var notANumber = regexp.MustCompile(`^invalid character '[NI]' (looking for beginning of value|in numeric literal)`)

func startsAnother(d *json.Decoder) bool {
	next, _ := d.Token() // anything else after the end, such as a Ctrl-Z, does no harm
	return next == json.Delim('{')
}

// decodeEach reads an array one element at a time, so that the outlines never fill the memory.
func decodeEach[T any](d *json.Decoder, into *[]T) error {
	if start, err := d.Token(); err != nil || start == nil {
		return err
	} else if start != json.Delim('[') {
		return fmt.Errorf("expected a list, found %v", start)
	}
	for d.More() {
		var element T
		if err := d.Decode(&element); err != nil {
			return err
		}
		if count := len(*into); count == maxCOCOEntries {
			return fmt.Errorf("a list has more than the limit of %d entries", maxCOCOEntries)
		} else if count == cap(*into) {
			const entryBytes = 256 // with what is made of it later
			if err := memory.Check("the list", int64(count)*entryBytes); err != nil {
				return err
			}
		}
		*into = append(*into, element)
	}
	_, err := d.Token()
	return err
}

// tidyCategories sorts them, and leaves out the parent that Roboflow puts before the classes.
func (c *cocoFile) tidyCategories() {
	slices.SortStableFunc(c.categories, func(a, b cocoCategory) int {
		first, _ := a.ID.number() // ids that are words keep their order
		second, _ := b.ID.number()
		return cmp.Compare(first, second)
	})
	parent, others := c.categories[0], c.categories[1:]
	if len(others) > 0 && parent.Supercategory.String() == "none" &&
		!slices.ContainsFunc(others, func(other cocoCategory) bool { return other.Supercategory.String() != parent.Name.String() }) &&
		!slices.ContainsFunc(c.annotations, func(a cocoAnnotation) bool { return a.Category.key() == parent.ID.key() }) {
		c.categories = others
	}
}

func (c cocoCategory) label() string { return cmp.Or(plainName(c.Name.String()), c.ID.key()) }

// scenes returns one for each of the file's images, whose paths are not yet known.
func (c *cocoFile) scenes(options Options) ([]scene, error) {
	names, places, scenes := map[string]string{}, map[string]int{}, make([]scene, len(c.images))
	for _, category := range c.categories {
		if names[category.ID.key()] = category.label(); strings.ContainsRune(category.label(), '\ufffd') {
			options.warnf("%s: the name of category %s is not UTF-8, so some letters are lost: save the file as UTF-8", c.path, category.ID)
		}
	}
	for i, image := range c.images {
		if _, twice := places[image.ID.key()]; twice {
			return nil, text.Errorf(c.path, 0, "two images have the id %q, so their boxes cannot be told apart", image.ID.key())
		}
		places[image.ID.key()], scenes[i].file = i, c.path
		scenes[i].width, _ = image.Width.number() // without a size, the picture's is taken
		scenes[i].height, _ = image.Height.number()
	}
	crowds := 0
	for _, a := range c.annotations {
		if isTrue(a.IsCrowd.String()) {
			crowds++
		}
	}
	var orphans []string
	for i, a := range c.annotations {
		o := a.object(names)
		o.id = cmp.Or(a.ID.key(), fmt.Sprint("number ", i+1))
		o.difficult = o.difficult && crowds < len(c.annotations) // CVAT marks every mask as a crowd
		if at, known := places[a.Image.key()]; known {
			scenes[at].objects = append(scenes[at].objects, o)
		} else {
			orphans = append(orphans, o.id)
		}
	}
	if orphans != nil {
		err := text.Errorf(c.path, 0, "%d of %d annotations belong to no listed image, the first being annotation %s", len(orphans), len(c.annotations), orphans[0])
		if len(orphans) == len(c.annotations) {
			return nil, err
		}
		options.warnf("%v", err)
	}
	return scenes, nil
}

func (a cocoAnnotation) object(names map[string]string) (o object) {
	if o.name, o.difficult = names[a.Category.key()], isTrue(a.IsCrowd.String()); o.name == "" {
		return object{err: fmt.Errorf("there is no category %q", a.Category.key())}
	}
	if len(a.Bbox) != 4 {
		return object{err: fmt.Errorf("bbox has %d numbers, and needs left, top, width and height", len(a.Bbox))}
	}
	var box [4]float64
	for i, written := range a.Bbox {
		if box[i], o.err = written.number(); o.err != nil {
			return o
		}
	}
	o.left, o.top, o.right, o.bottom = box[0], box[1], box[0]+box[2], box[1]+box[3]
	return o
}
