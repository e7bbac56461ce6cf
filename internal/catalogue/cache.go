package catalogue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/darknet/darknet/internal/download"
)

// Folder is where the models' files are kept: $DARKNET_MODELS, else in the user's cache.
func Folder() (string, error) {
	if folder := os.Getenv("DARKNET_MODELS"); folder != "" {
		return folder, nil
	}
	root, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w: set DARKNET_MODELS to a folder for the models", err)
	}
	return filepath.Join(root, "darknet", "models"), nil
}

// hub starts a URL that is a path on Hugging Face.
const hub = "hub:"

func (f File) origin() download.Origin {
	url := f.URL
	if path, onHub := strings.CutPrefix(url, hub); onHub {
		url = strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/") + "/" + path
	}
	return download.Origin{URL: url, SHA256: f.SHA256, Bytes: f.Bytes}
}

// Cached reports whether the model can be used without a download.
func (m Model) Cached() bool {
	folder, err := Folder()
	for _, f := range m.Files {
		if err == nil {
			err = f.check(folder)
		}
	}
	return err == nil
}

// check remembers the size and time of a file that has passed, as a checksum takes longer than loading.
func (f File) check(folder string) error {
	path := filepath.Join(folder, f.Name)
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	stampPath, stamp := filepath.Join(folder, "."+f.Name+".checked"), fmt.Sprintln("1", f.SHA256, info.Size(), info.ModTime().UnixNano())
	if kept, _ := os.ReadFile(stampPath); string(kept) == stamp {
		return nil
	}
	if err := f.origin().Check(path); err != nil {
		return err
	}
	_ = os.WriteFile(stampPath, []byte(stamp), 0o666) // a read-only cache is only slower
	return nil
}

// Pull returns the paths of the model's files, and first downloads those that the cache lacks.
// progress, which may be nil, hears of the bytes of all the files together.
func (m Model) Pull(ctx context.Context, progress func(done, total int64)) (paths []string, err error) {
	folder, err := Folder()
	if err != nil {
		return nil, err
	}
	var before int64
	for _, f := range m.Files {
		err := f.pull(ctx, folder, func(done, _ int64) {
			if progress != nil {
				progress(before+done, m.Bytes())
			}
		})
		if err != nil {
			return nil, cmp.Or(ctx.Err(), m.advise(err, folder))
		}
		paths, before = append(paths, filepath.Join(folder, f.Name)), before+f.Bytes
	}
	return paths, nil
}

func (f File) pull(ctx context.Context, folder string, progress func(done, total int64)) error {
	if f.check(folder) == nil {
		return nil
	}
	if strings.HasPrefix(f.URL, hub) && slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(os.Getenv("HF_HUB_OFFLINE"))) {
		return errors.New("HF_HUB_OFFLINE forbids it")
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	// A file system that has no locks gives an error, and is no reason not to download.
	lock := flock.New(filepath.Join(folder, "."+f.Name+".lock"))
	_, _ = lock.TryLockContext(ctx, 100*time.Millisecond)
	defer func() { _ = lock.Close() }()
	if f.check(folder) == nil { // another process was quicker
		return nil
	}
	return f.origin().Save(ctx, filepath.Join(folder, f.Name), progress)
}

// advise says which file to put where.
func (m Model) advise(cause error, folder string) error {
	var advice strings.Builder
	for _, f := range m.Files {
		err := f.check(folder)
		if err != nil {
			fmt.Fprintf(&advice, "\nFetch %s and put it at %s", f.origin().URL, filepath.Join(folder, f.Name))
		}
		if errors.Is(err, download.ErrChecksum) {
			advice.WriteString(" (the file that is there has the wrong checksum)")
		}
	}
	return fmt.Errorf("%s is not on this machine, and downloading it failed: %w%s", m.Name, cause, advice.String())
}
