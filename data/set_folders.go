package data

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/darknet/darknet/data/cifar"
)

// The folders of a set's parts, in order of preference.
var (
	trainFolders = []string{"train", "training"}
	testFolders  = []string{"val", "valid", "validation", "test", "testing"}
)

// named returns the first of the names that is among the folders, in any letter case, or "".
func named(folders []string, names ...string) string {
	for _, name := range names {
		for _, folder := range folders {
			if strings.EqualFold(filepath.Base(folder), name) {
				return folder
			}
		}
	}
	return ""
}

// labelsNear returns the caller's labels, else those of the first names file in the folders, else nil.
func labelsNear(options Options, folders ...string) ([]string, error) {
	if options.Labels != nil {
		return options.Labels, nil
	}
	for _, folder := range folders {
		entries, _ := os.ReadDir(folder) // the caller has listed it, or can do without
		if path := fileNamed(folder, entries, "labels.txt", "classes.txt", "classes.names", "obj.names", "_darknet.labels"); path != "" {
			return ReadLabels(path)
		}
		entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !hasExtension(e.Name(), ".names") || isClutter(e.Name()) })
		if len(entries) == 1 {
			return ReadLabels(filepath.Join(folder, entries[0].Name()))
		}
	}
	return nil, nil
}

// bothParts lists the images of two folders at once. Either may be "".
func bothParts(train, test string, options Options) (files imageFiles, err error) {
	var testErr error
	var group sync.WaitGroup
	if test != "" {
		group.Go(func() { files.test, testErr = imagesUnder(test) })
	}
	if train != "" && (test == "" || !options.TestOnly) {
		files.train, err = listedImages(train)
	}
	if group.Wait(); err == nil && testErr == nil && files.train == nil && files.test == nil {
		err = noImagesError(test)
	}
	if err == nil {
		err = testErr
	}
	return files, err
}

func openClassifierFolder(root string, options Options) (*Set, error) {
	if path, ok := cifar.Holds(root); ok {
		return openCIFAR(path, options)
	}
	images, folders, err := listFolder(root)
	if err != nil {
		return nil, err
	}
	near := []string{root}
	if len(folders) == 0 {
		near = []string{filepath.Join(root, ".."), root} // as in the tutorial's test folder alone
	}
	labels, err := labelsNear(options, near...)
	if err != nil {
		return nil, err
	}
	train, test := named(folders, trainFolders...), named(folders, testFolders...)
	isPart := func(folder string) bool {
		return named([]string{folder}, slices.Concat(trainFolders, testFolders)...) != ""
	}
	onlyParts := len(folders) > 0 && !slices.ContainsFunc(folders, func(folder string) bool { return !isPart(folder) })
	// Among bus/ and car/, a train/ full of images is a class.
	if !onlyParts && (train == "" || test == "" && !hasFolders(train) && (labels == nil || slices.Contains(labels, filepath.Base(train)))) {
		if len(images) == 0 && len(folders) == 1 && hasFolders(folders[0]) { // an archive's wrapper
			options.Labels = labels
			return openClassifierFolder(folders[0], options)
		}
		train, test = root, ""
	}
	files, err := bothParts(train, test, options)
	if err != nil {
		return nil, err
	}
	if files.labels = labels; labels != nil {
		return files.set(options)
	}
	return folderPerClass(train, test, files, options)
}

func hasFolders(folder string) bool {
	_, folders, _ := listFolder(folder)
	return len(folders) > 0
}

func holdsImages(folder string) bool {
	images, _ := imagesUnder(folder) // the caller has listed it, and reported what failed
	return len(images) > 0
}

// folderPerClass makes a class of each folder that holds images, in alphabetical order.
func folderPerClass(train, test string, files imageFiles, options Options) (*Set, error) {
	first := train
	if train == "" {
		first = test
	}
	_, folders, err := listFolder(first)
	if err != nil {
		return nil, err
	}
	set := &Set{}
	for _, folder := range folders {
		if holdsImages(folder) {
			set.Labels = append(set.Labels, filepath.Base(folder))
		}
	}
	if len(set.Labels) == 0 {
		return nil, fmt.Errorf("%s: the classes are unknown: put the images in a folder for each class, or list the classes in labels.txt", first)
	}
	slices.Sort(set.Labels)
	finder := newClassFinder(set.Labels)
	split := func(root string, paths []string) (*Split, error) {
		if len(paths) == 0 {
			return nil, nil
		}
		s, faults := &Split{count: len(paths), paths: paths, classes: make([]int32, len(paths))}, make([]error, len(paths))
		prefix := strings.TrimSuffix(filepath.Join(root, "x"), "x")
		for i, path := range paths {
			folder, _, inFolder := strings.Cut(strings.TrimPrefix(path, prefix), string(filepath.Separator))
			if class, ok := finder.byFolder(folder); ok && inFolder {
				s.classes[i] = class
			} else if inFolder {
				faults[i] = fmt.Errorf("%s: %s has no class %q", path, first, folder)
			} else {
				s.classes[i], faults[i] = finder.find(path, len(prefix))
			}
		}
		return s, joinFaults("images have no single class", faults)
	}
	if set.Train, err = split(train, files.train); err != nil {
		return nil, err
	}
	if set.Test, err = split(test, files.test); err != nil && !options.TestOnly && !hasFolders(test) {
		options.warnf("there will be no validation: the images in %s are not sorted into classes", test)
		set.Test, err = nil, nil
	}
	if err != nil {
		return nil, err
	}
	return set, nil
}

// partFolder is named, but also takes a name with a year, as COCO's train2017, if it is the only such.
func partFolder(folders, names []string) string {
	found := named(folders, names...)
	for i := 0; found == "" && i < len(names); i++ {
		dated := regexp.MustCompile(`(?i)^` + names[i] + `\d{4}$`)
		others := func(folder string) bool { return !dated.MatchString(filepath.Base(folder)) }
		if matches := slices.DeleteFunc(slices.Clone(folders), others); len(matches) == 1 {
			found = matches[0]
		}
	}
	return found
}

// wrapsParts reports whether a folder has the layout of a whole data set. A link may lead in a circle.
func wrapsParts(folder string) bool {
	info, err := os.Lstat(folder)
	_, folders, _ := listFolder(folder)
	return err == nil && info.IsDir() && (partFolder(folders, trainFolders) != "" || named(folders, "images", "JPEGImages", "annotations", "obj_train_data") != "")
}

func openDetectorFolder(root string, options Options) (*Set, error) {
	entries, err := os.ReadDir(root)
	if err != nil {
		return nil, err
	}
	if path := fileNamed(root, entries, "data.yaml", "dataset.yaml", "data.yml", "data.yaml.txt"); path != "" {
		return openYAML(path, options)
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
		return e.IsDir() || !hasExtension(strings.TrimSuffix(e.Name(), ".txt"), ".data") || isClutter(e.Name())
	})
	if len(entries) == 2 && entries[1].Name() == entries[0].Name()+".txt" {
		entries = entries[:1]
	}
	if len(entries) == 1 {
		return openDataFile(filepath.Join(root, entries[0].Name()), options)
	}
	loose, folders, err := listFolder(root)
	if len(loose) == 0 && len(folders) == 1 && wrapsParts(folders[0]) { // an archive's wrapper
		if options.Labels, err = labelsNear(options, root); err != nil {
			return nil, err
		}
		return openDetectorFolder(folders[0], options)
	}
	if err != nil {
		return nil, err
	}
	set, err := openLabelledImages(root, folders, options)
	if isUnlabelled(err) || err == nil && slices.Equal(set.Labels, numbered(len(set.Labels))) { // a COCO file has names too
		if files := cocoFilesIn(root); files != nil {
			return openCOCOFolder(root, files, options)
		}
	}
	return set, err
}

// openLabelledImages reads a folder that has a label file for each image. folders are those within it.
func openLabelledImages(root string, folders []string, options Options) (_ *Set, err error) {
	if named(folders, "JPEGImages") != "" && partFolder(folders, trainFolders) == "" {
		files, err := vocLayout(root, folders, options)
		if err != nil {
			return nil, err
		}
		files.backgrounds = true
		return files.set(options)
	}
	if images := named(folders, "images"); images != "" && partFolder(folders, trainFolders) == "" {
		if _, folders, err = listFolder(images); err != nil {
			return nil, err
		}
	}
	train, test := partFolder(folders, trainFolders), partFolder(folders, testFolders)
	if train == "" && (test == "" || !options.TestOnly) {
		train, test = root, ""
	}
	// Pascal VOC's classes are those of both parts.
	files, err := bothParts(train, test, Options{})
	if err != nil && options.TestOnly {
		files, err = bothParts(train, test, options)
	}
	if err != nil {
		return nil, err
	}
	if files.labels, err = labelsNear(options, root, cmp.Or(train, test), filepath.Join(root, "labels"), filepath.Join(root, "images")); err != nil {
		return nil, err
	}
	files.backgrounds = true
	return files.set(options)
}
