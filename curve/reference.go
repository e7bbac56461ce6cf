package curve

import (
	"embed"
	"fmt"
	"math"
	"path/filepath"
	"strings"
)

//go:embed reference/*.log.gz
var referenceFiles embed.FS

// references are logs of CUDA Darknet for bundled cfgs. reference/README.md says how they were made.
var references = []struct {
	network, fork string
	logs          []string
}{
	{"cifar", "pjreddie", []string{"pjreddie-cifar-1", "pjreddie-cifar-2"}},
	{"cifar-small", "pjreddie", []string{"pjreddie-cifar-small-1", "pjreddie-cifar-small-2", "pjreddie-cifar-small-3"}},
	{"bccd-tiny", "AlexeyAB", []string{"alexeyab-bccd"}},
}

// namedReference returns CUDA Darknet's mean curve for a network, given as "cifar" or "cfg/cifar.cfg".
func namedReference(network string) (Curve, bool) {
	network = strings.TrimSuffix(filepath.Base(network), ".cfg")
	for _, reference := range references {
		if reference.network != network {
			continue
		}
		var runs []Curve
		for _, log := range reference.logs {
			file, err := referenceFiles.Open("reference/" + log + ".log.gz")
			if err != nil {
				return Curve{}, false
			}
			run, err := Read(file, log)
			if err != nil {
				return Curve{}, false
			}
			runs = append(runs, run)
		}
		mean, count := meanOf(runs...), "1 run"
		if len(runs) > 1 {
			count = mean.Name
		}
		mean.Name = fmt.Sprintf("CUDA Darknet (%s, %s.cfg, %s)", reference.fork, network, count)
		return mean, true
	}
	return Curve{}, false
}

// ReferenceFor returns CUDA Darknet's mean curve for the network that a log comes from: the one
// with its batch and its learning rates, or else the one that it is named for.
func ReferenceFor(c Curve) (Curve, bool) {
	for _, reference := range references {
		if known, ok := namedReference(reference.network); ok && sameSchedule(c, known) {
			return known, true
		}
	}
	return namedReference(c.Name)
}

func sameSchedule(a, b Curve) bool {
	const printed = 2.5e-6 // rates have six decimals
	compared := 0
	for _, e := range a.Entries {
		if other, ok := b.at(e.Step); ok {
			if e.Images != other.Images || math.Abs(e.Rate-other.Rate) > printed {
				return false
			}
			compared++
		}
	}
	return compared > 0
}
