package data

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/darknet/darknet/data/cifar"
	"github.com/darknet/darknet/picture"
)

// Set is a labelled data set. Its labels and boxes are read and checked; its images are not yet decoded.
type Set struct {
	Name   string // for people
	Labels []string
	// Train or Test is nil where the set has no such part. A set in one part has only Train.
	Train, Test *Split
	// Backup and Top are those keys of a .data file.
	Backup string
	Top    int
	// COCO is nil unless the set is in that format. Its ids are those of Test, or else of Train.
	COCO *COCOIDs
}

// Options tell Open what a data set is for.
type Options struct {
	Detector bool     // images have boxes rather than a class
	Labels   []string // in place of the set's own
	Classes  int      // that the network has; 0 if unknown
	TestOnly bool     // leave out Train where there is a Test
	// Warn receives what is wrong but does not stop the work, now and when the images are decoded.
	Warn func(message string)
}

func (o Options) warnf(format string, args ...any) {
	if o.Warn != nil {
		o.Warn(fmt.Sprintf(format, args...))
	}
}

// Synthetic is the path that Open takes for a set of drawn shapes, which needs no files.
const Synthetic = "synthetic"

// Open reads a data set: a .data file, a data.yaml, a COCO file, a folder of images, CIFAR-10's archive or
// Synthetic. docs/datasets.md describes the layouts.
func Open(path string, options Options) (*Set, error) {
	set, err := open(path, options)
	if err != nil {
		return nil, err
	}
	if set.Name == "" {
		set.Name = path
	}
	if classes := options.Classes; classes > 0 && len(set.Labels) > classes && !options.Detector {
		return nil, fmt.Errorf("%s has %d classes, but the network has only %d outputs", path, len(set.Labels), classes)
	} else if classes > 0 && len(set.Labels) != classes {
		options.warnf("%s names %d classes, and the network has %d", path, len(set.Labels), classes)
	}
	for _, split := range []*Split{set.Train, set.Test} {
		if split != nil {
			split.options = options
		}
	}
	if options.TestOnly && set.Test != nil {
		set.Train = nil
	}
	return set, nil
}

func open(path string, options Options) (*Set, error) {
	if path == Synthetic {
		return syntheticSet(options), nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir() && options.Detector:
		return openDetectorFolder(path, options)
	case info.IsDir():
		return openClassifierFolder(path, options)
	case hasExtension(strings.TrimSuffix(path, ".txt"), ".yaml", ".yml"):
		return openYAML(path, options)
	case hasExtension(path, ".json"):
		return openCOCO(path, "", options)
	case hasExtension(path, ".xml"):
		return nil, fmt.Errorf("%s: give the folder of a Pascal VOC set, which has an XML file for each image", path)
	case hasExtension(path, ".gz", ".tgz", ".tar"):
		return openCIFAR(path, options)
	case hasExtension(path, ".zip", ".7z", ".rar"):
		return nil, fmt.Errorf("%s: unpack the archive, and give its folder", path)
	case hasExtension(path, ".txt", ".list") && !isDataFile(path):
		return openList(path, options)
	}
	return openDataFile(path, options)
}

func openCIFAR(path string, options Options) (*Set, error) {
	if options.Detector {
		return nil, fmt.Errorf("%s: a detector needs a .data file, a data.yaml or a folder of labelled images", path)
	}
	train, test, err := cifar.Read(path)
	if err != nil {
		return nil, err
	}
	split := func(images cifar.Images) *Split {
		const size = cifar.Side * cifar.Side * 3
		s := &Split{count: len(images.Classes), packed: images.Pixels, classes: make([]int32, len(images.Classes))}
		for i, class := range images.Classes {
			s.classes[i] = int32(class)
		}
		s.generate = func(i int) picture.Picture {
			return picture.Picture{Width: cifar.Side, Height: cifar.Side, Channels: 3, Pixels: images.Pixels[i*size:][:size:size]}
		}
		return s
	}
	return &Set{Name: "CIFAR-10", Labels: cifar.Labels(), Train: split(train), Test: split(test)}, nil
}

// shownFaults is how many of a data set's faults are spelt out.
const shownFaults = 20

// joinFaults makes one error of the faults found in a data set, or nil if all are nil.
func joinFaults(what string, faults []error) error {
	var lines []string
	count := 0
	for _, fault := range faults {
		if fault == nil {
			continue
		}
		if count++; count <= shownFaults {
			lines = append(lines, fault.Error())
		}
	}
	switch {
	case count == 0:
		return nil
	case count == 1:
		return errors.New(lines[0])
	case count > shownFaults:
		lines = append(lines, fmt.Sprintf("and %d more", count-shownFaults))
	}
	return fmt.Errorf("%d %s:\n  %s", count, what, strings.Join(lines, "\n  "))
}
