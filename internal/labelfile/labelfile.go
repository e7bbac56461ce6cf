// Package labelfile knows where an image's boxes are kept, for those who read them and those who write them.
package labelfile

import (
	"path/filepath"
	"slices"
	"strings"
)

var imageFolders = []string{"images", "jpegimages", "raw"}

// Places returns where an image's label file may be: beside it, or with one whole folder of
// its path swapped for "labels", the nearest first. A set from Windows may spell those in capitals.
func Places(image string) []string { return places(image, ".txt", "labels", "Labels", "LABELS") }

// VOCPlaces is Places for Pascal VOC's XML files.
func VOCPlaces(image string) []string {
	return places(image, ".xml", "Annotations", "annotations", "ANNOTATIONS", "labels", "Labels")
}

func places(image, ending string, folders ...string) []string {
	var paths []string
	add := func(stem string) { paths = append(paths, stem+ending, stem+strings.ToUpper(ending)) }
	beside := strings.TrimSuffix(image, filepath.Ext(image))
	add(beside)
	parts := strings.Split(beside, string(filepath.Separator))
	for i := len(parts) - 2; i >= 0; i-- {
		if slices.Contains(imageFolders, strings.ToLower(parts[i])) {
			for _, folder := range folders {
				swapped := slices.Clone(parts)
				swapped[i] = folder
				add(strings.Join(swapped, string(filepath.Separator)))
			}
		}
	}
	return paths
}

// NoMedia is the name of a file that keeps its folder out of a search for images, as on Android.
const NoMedia = ".nomedia"
