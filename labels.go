package darknet

import (
	"path/filepath"
	"strings"

	"github.com/darknet/darknet/data"
	"github.com/darknet/darknet/detect"
	"github.com/darknet/darknet/nn"
)

func classCount(network *nn.Network) int {
	if head := network.LastHead(); head != nil {
		return head.Classes
	}
	return network.Outputs()
}

// chooseLabels returns one name for each class.
func (o Options) chooseLabels(network *nn.Network, weightsPath string) []string {
	classes, labels := classCount(network), o.Labels
	if labels != nil && len(labels) != classes {
		o.warn("there are %d names, but %s has %d classes", len(labels), network.File.Name, classes)
	}
	if labels == nil && o.FS == nil {
		labels = recordedLabels(weightsPath, classes)
	}
	if labels == nil && o.FS == nil && classes == 1000 {
		labels, _ = data.ReadDataLabels("cfg/imagenet1k.data") // where the original looks, if this is its folder
	}
	switch cifar := detect.CIFARNames(); {
	case labels != nil:
		return fitLabels(labels, classes)
	case network.IsDetector():
		return detect.Names(classes)
	case classes == len(cifar) && strings.Contains(strings.ToLower(filepath.Base(network.File.Name)), "cifar"):
		return cifar
	}
	return detect.Numbered(classes)
}

// fitLabels drops the names that are too many, and numbers the classes that have none.
func fitLabels(labels []string, classes int) []string {
	fitted := detect.Numbered(classes)
	copy(fitted, labels)
	return fitted
}
