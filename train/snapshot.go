package train

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// saveSnapshot keeps a numbered copy of the weights, if one is due.
func (t *training) saveSnapshot() error {
	step, every := t.trainer.Steps(), t.options.SnapshotEvery
	if every <= 0 || step%every != 0 {
		return nil
	}
	if err := t.flush(); err != nil || t.files.folder == "" {
		return err
	}
	values, err := t.model.Weights()
	if err != nil {
		return err
	}
	return t.saver.start(func() error { return values.Save(fmt.Sprintf("%s_%d.weights", t.files.stem, step)) })
}

// snapshotsAfter lists the numbered copies that a run from a step on could overwrite.
func (f runFiles) snapshotsAfter(step int) (paths []string) {
	numbered := regexp.MustCompile(`^` + regexp.QuoteMeta(filepath.Base(f.stem)) + `_(\d+)\.weights$`)
	entries, _ := os.ReadDir(f.folder) // it has been prepared
	for _, entry := range entries {
		number := 0
		if match := numbered.FindStringSubmatch(entry.Name()); match != nil {
			number, _ = strconv.Atoi(match[1])
		}
		if number > step {
			paths = append(paths, filepath.Join(f.folder, entry.Name()))
		}
	}
	return paths
}
