package train

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/outfile"
	"github.com/darknet/darknet/internal/runrecord"
	"github.com/darknet/darknet/nn"
)

const checkpointEnding, bestEnding = ".checkpoint", "_best.weights"

// runFiles are the paths of what a run writes. All are empty for a run that writes nothing.
type runFiles struct {
	folder, stem            string
	latest, final, best     string // weights
	checkpoint, log, record string
	charts                  []string
	beside                  []string // the endings of the cfg and the names, where the run may write them
}

func runStem(folder, cfgPath string) string { return filepath.Join(folder, outfile.Stem(cfgPath)) }

func newRunFiles(folder string, network *nn.Network, originalNames bool) runFiles {
	if folder == "" {
		return runFiles{}
	}
	stem := runStem(folder, network.File.Name)
	f := runFiles{
		folder: folder, stem: stem, latest: stem + ".weights", final: stem + ".weights", best: stem + bestEnding,
		checkpoint: stem + checkpointEnding, log: stem + ".log", record: stem + runrecord.Ending, charts: []string{stem + ".png"},
	}
	switch {
	case !originalNames:
	case network.Dialect == compute.AlexeyAB:
		f.latest, f.final, f.charts = stem+"_last.weights", stem+"_final.weights", append(f.charts, "chart.png")
	case network.IsDetector():
		f.latest, f.final = stem+".backup", stem+"_final.weights"
	default:
		f.latest = stem + ".backup"
	}
	return f
}

// claimFiles keeps a second run of the same name out of the folder, until release or the process's end.
func claimFiles(folder, cfgPath string) (release func(), err error) {
	if err := atomicfile.PrepareFolder(folder); err != nil {
		return nil, err
	}
	stem := runStem(folder, cfgPath)
	lock := flock.New(stem + ".lock")
	// A file system that has no locks gives an error, and is no reason not to train.
	if locked, err := lock.TryLock(); !locked && err == nil {
		return nil, fmt.Errorf("another run is writing %s.*: wait for it, or give another --out", stem)
	}
	return func() { _, _ = lock.Close(), os.Remove(lock.Path()) }, nil
}

// claimBeside chooses which of NAME.cfg and NAME.names the run writes. A file of that name is the user's,
// and stays, unless it is just as an earlier run wrote it and this run does not read it.
func (f *runFiles) claimBeside(cfgPath string) {
	earlier := runrecord.Of(f.final)
	for _, ending := range []string{runrecord.CfgEnding, runrecord.NamesEnding} {
		content, err := os.ReadFile(f.stem + ending)
		untouched := earlier.Wrote(ending) && string(content) == earlier.Text(ending) && !atomicfile.Same(f.stem+ending, cfgPath)
		if errors.Is(err, fs.ErrNotExist) || untouched {
			f.beside = append(f.beside, ending)
		}
	}
}

// setAside moves the files that the run would overwrite to a new folder, and returns it, or "" if
// there are none. The weights that the run starts from are copied, so that its command still works.
func (f runFiles) setAside(startWeights string, snapshots []string) (earlier string, err error) {
	paths := []string{f.checkpoint, f.latest, f.final, f.best, f.log, f.charts[0]}
	paths = append(paths, snapshots...)
	for _, ending := range f.beside {
		paths = append(paths, f.stem+ending)
	}
	// The record goes last: without it, a run after a crash would take the cfg and the names for the user's.
	for _, path := range append(slices.Compact(paths), f.record) {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if earlier == "" {
			if earlier, err = f.newEarlierFolder(); err != nil {
				return "", err
			}
		}
		move := os.Rename
		if atomicfile.Same(path, startWeights) {
			move = copyFile
		}
		if err := move(path, filepath.Join(earlier, filepath.Base(path))); err != nil {
			return "", err
		}
	}
	return earlier, nil
}

func (f runFiles) newEarlierFolder() (string, error) {
	for number := 1; ; number++ {
		folder := earlierFolder(f.stem, number)
		if err := os.Mkdir(folder, 0o777); !errors.Is(err, fs.ErrExist) {
			return folder, err
		}
	}
}

func earlierFolder(stem string, number int) string { return fmt.Sprintf("%s.earlier-%d", stem, number) }

// originalOf returns the first copy of some weights that a run has set aside, or else their own path.
// A run that fine-tuned them in their own folder has left them there beside a cfg for other classes.
func originalOf(weightsPath, runName string) string {
	stem := runStem(filepath.Dir(weightsPath), runName)
	for number := 1; outfile.Exists(earlierFolder(stem, number)); number++ {
		kept := filepath.Join(earlierFolder(stem, number), filepath.Base(weightsPath))
		if runrecord.Of(kept).Cfg != "" && sameContent(kept, weightsPath) {
			return kept
		}
	}
	return weightsPath
}

func sameContent(a, b string) bool {
	first, noFirst := os.ReadFile(a)
	second, noSecond := os.ReadFile(b)
	return noFirst == nil && noSecond == nil && bytes.Equal(first, second)
}

func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return atomicfile.WriteBytes(to, content)
}
