package data

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/darknet/darknet/internal/labelfile"
	"github.com/darknet/darknet/internal/parallel"
	"github.com/darknet/darknet/internal/text"
)

var jpegExtensions = []string{".jpg", ".jpeg", ".jpe", ".jfif"}

var imageExtensions = []string{
	".jpg", ".jpeg", ".png", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm", ".pbm", ".pnm",
	".heic", ".avif", // not decoded, but reported rather than passed over in silence
}

func hasExtension(name string, extensions ...string) bool {
	return slices.Contains(extensions, strings.ToLower(filepath.Ext(name)))
}

// isClutter reports whether a file or folder is one that systems leave beside a user's own.
func isClutter(name string) bool {
	return strings.HasPrefix(name, ".") || name == "__MACOSX" || name == "@eaDir" || name == "$RECYCLE.BIN"
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// fileNamed returns the first of the names that is in a folder, in any letter case, or "".
func fileNamed(folder string, entries []os.DirEntry, names ...string) string {
	for _, name := range names {
		at := slices.IndexFunc(entries, func(e os.DirEntry) bool { return e.Name() == name })
		if at < 0 {
			at = slices.IndexFunc(entries, func(e os.DirEntry) bool { return strings.EqualFold(e.Name(), name) })
		}
		if at >= 0 {
			return filepath.Join(folder, entries[at].Name())
		}
	}
	return ""
}

// listFolder returns a folder's images and subfolders, as paths, with numbers in rising order.
func listFolder(folder string) (images, folders []string, err error) {
	file, err := os.Open(folder)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = file.Close() }()
	entries, err := file.ReadDir(-1)
	if err != nil {
		return nil, nil, err
	}
	prefix := strings.TrimSuffix(filepath.Join(folder, "x"), "x")
	charts := map[string]bool{} // of training runs, whose output folder may lie within their data set
	for _, entry := range entries {
		if run, ok := strings.CutSuffix(entry.Name(), ".checkpoint"); ok {
			charts[run+".png"] = true
		}
	}
	for _, entry := range entries {
		name := entry.Name()
		switch {
		case isClutter(name), charts[name]:
		case entry.IsDir():
			folders = append(folders, name)
		case hasExtension(name, imageExtensions...):
			images = append(images, name)
		case entry.Type()&fs.ModeSymlink != 0 && isFolder(prefix+name):
			folders = append(folders, name)
		}
	}
	slices.SortFunc(images, naturalOrder)
	slices.SortFunc(folders, naturalOrder)
	for _, names := range [][]string{images, folders} {
		for i, name := range names {
			names[i] = prefix + name
		}
	}
	return images, folders, nil
}

// naturalOrder puts frame9 before frame10.
func naturalOrder(a, b string) int {
	same := 0
	for same < len(a) && same < len(b) && a[same] == b[same] {
		same++
	}
	digitsAt := func(s string, i int) (count int) {
		for i+count < len(s) && s[i+count] >= '0' && s[i+count] <= '9' {
			count++
		}
		return count
	}
	inA, inB := digitsAt(a, same), digitsAt(b, same)
	if withinNumber := same > 0 && digitsAt(a[:same], same-1) > 0; inA != inB && (withinNumber || inA > 0 && inB > 0) {
		return cmp.Compare(inA, inB)
	}
	return strings.Compare(a[same:], b[same:])
}

// imagesUnder returns the images of a folder and of all folders below it, each folder once
// however many links lead to it.
func imagesUnder(root string) ([]string, error) {
	var all []string
	visited := map[string]bool{}
	for pending := []string{root}; len(pending) > 0; {
		folder := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if target, err := filepath.EvalSymlinks(folder); err == nil {
			if target, _ = filepath.Abs(target); visited[target] {
				continue
			}
			visited[target] = true
		}
		images, folders, err := listFolder(folder)
		if err != nil {
			return nil, err
		}
		all = append(all, images...)
		folders = slices.DeleteFunc(folders, func(inner string) bool { return exists(filepath.Join(inner, labelfile.NoMedia)) })
		slices.Reverse(folders)
		pending = append(pending, folders...)
	}
	return all, nil
}

// candidates returns the places that a path written in a file may mean, the likeliest first.
func candidates(written string, bases []string) []string {
	written = unquoted(written)
	spellings := []string{filepath.FromSlash(strings.ReplaceAll(strings.Trim(written, `"`), `\`, "/"))}
	if spellings[0] != filepath.FromSlash(written) {
		spellings = append(spellings, written)
	}
	// macOS stores an accent apart from its letter, and other systems store the two as one.
	for _, form := range []norm.Form{norm.NFC, norm.NFD} {
		if !form.IsNormalString(spellings[0]) {
			spellings = append(spellings, form.String(spellings[0]))
		}
	}
	if filepath.IsAbs(spellings[0]) {
		return spellings
	}
	var places []string
	for _, spelling := range spellings {
		for _, base := range bases {
			if place := filepath.Join(base, spelling); !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
	}
	return places
}

// locate finds a path written in a file, if need be by its end.
func locate(written string, bases []string) (string, error) {
	path, err := locateWhole(written, bases)
	if err != nil {
		if moved := (&relocator{bases: bases}).find(written, false); moved != "" {
			return moved, nil
		}
	}
	return path, err
}

// locateWhole finds a path as it is written. If it fails, it returns the likeliest place and an error
// that lists all that were tried.
func locateWhole(written string, bases []string) (string, error) {
	places := candidates(written, bases)
	if i := slices.IndexFunc(places, exists); i >= 0 {
		return places[i], nil
	}
	return places[0], fmt.Errorf("cannot find %s (tried %s)", written, strings.Join(places, ", "))
}

// withoutComment cuts a line at a # that stands alone, so "C#" and "part #3" stay whole.
func withoutComment(line string) string {
	if at := comment.FindStringIndex(line); at != nil {
		return line[:at[0]]
	}
	return line
}

var comment = regexp.MustCompile(`^#\s|\s+#\s`)

// listEntry is one line of a list of images.
type listEntry struct {
	written, path string
	missing       error
}

// readList reads a list of images. Its paths may be relative to the working directory, as Darknet
// has them, to the list, or to one of the other folders given.
func readList(list string, otherBases ...string) ([]listEntry, error) {
	content, err := listLimits.read(list)
	if err != nil {
		return nil, err
	}
	bases := append([]string{".", filepath.Dir(list)}, otherBases...)
	var entries []listEntry
	var lines []int
	for number, line := range text.Lines(content) {
		if line = firstCell(line); line != "" && !strings.HasPrefix(line, "# ") {
			entries, lines = append(entries, listEntry{written: line}), append(lines, number)
		}
	}
	if len(entries) == 0 {
		return nil, text.Errorf(list, 0, "the list is empty")
	}
	locateImages(entries, bases, func(i int, err error) error { return &text.Error{File: list, Line: lines[i], Err: err} })
	for len(entries) > 1 && entries[0].missing != nil && isTitle(entries[0].written) {
		entries = entries[1:]
	}
	return entries, nil
}

// isTitle reports whether a list's line is nothing like a path, as the header "filename".
func isTitle(line string) bool {
	return !strings.ContainsAny(line, `/\`) && !hasExtension(withoutComment(line), imageExtensions...)
}

// locateImages gives each entry its file's path. located places an entry's error.
func locateImages(entries []listEntry, bases []string, located func(i int, err error) error) {
	// Try first the folder that suits the first entry.
	if i := slices.IndexFunc(bases, func(base string) bool { return exists(candidates(entries[0].written, []string{base})[0]) }); i > 0 {
		bases[0], bases[i] = bases[i], bases[0]
	}
	moved := relocator{bases: bases}
	parallel.Each(len(entries), func(i int) {
		entry := &entries[i]
		var err error
		written := entry.written
		if entry.path, err = locateWhole(written, bases); err != nil && withoutComment(written) != written {
			entry.path, err = locateWhole(withoutComment(written), bases)
		}
		if err == nil {
			return
		}
		if path := moved.find(withoutComment(written), true); path != "" {
			entry.path = path
		} else {
			entry.missing = located(i, err)
		}
	})
}

// presentImages returns the entries' paths. A few may be missing: like broken ones, they are reported
// when they are read.
func presentImages(entries []listEntry) ([]string, error) {
	paths := make([]string, len(entries))
	var missing []error
	for i, entry := range entries {
		if paths[i] = entry.path; entry.missing != nil {
			missing = append(missing, entry.missing)
		}
	}
	if 2*len(missing) > len(entries) {
		return nil, fmt.Errorf("%d of %d images are missing, the first at %w", len(missing), len(entries), missing[0])
	}
	return paths, nil
}
