// Package cifar finds, downloads and reads CIFAR-10, which Alex Krizhevsky, Vinod Nair and Geoffrey
// Hinton collected and labelled. To train on it, pass the path from Find to data.Open.
package cifar

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/darknet/darknet/internal/download"
)

const (
	archiveName = "cifar-10-binary.tar.gz"
	officialURL = "https://www.cs.toronto.edu/~kriz/" + archiveName
	officialSum = "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd"
	// officialBytes also bounds what a server can make us store.
	officialBytes = 170_052_171
)

// Options are Find's. All may be left out.
type Options struct {
	// URL is a mirror of the official archive; $DARKNET_CIFAR_URL is the default for it.
	// The checksum stays the same.
	URL string
	// Progress is called during a download, with counts of bytes.
	Progress func(done, total int64)
}

// Find returns the path of CIFAR-10. It looks in data/cifar, in $DARKNET_DATA and in the user's
// cache, for the official archive, its batches or the PNG files of Darknet's tutorial. Failing
// that, it downloads the archive and unpacks it into the cache.
func Find(ctx context.Context, options Options) (string, error) {
	places := []string{filepath.Join("data", "cifar")}
	if root := os.Getenv("DARKNET_DATA"); root != "" {
		places = append(places, filepath.Join(root, "cifar"), filepath.Join(root, "cifar10"), root)
	}
	cache := places[0]
	if root, err := os.UserCacheDir(); err == nil {
		cache = filepath.Join(root, "darknet", "cifar")
	}
	for _, place := range append(places, cache) {
		if path, ok := Holds(place); ok {
			return path, nil
		}
		if hasTutorialLayout(place) {
			return place, nil
		}
	}
	from := origin{URL: officialURL, SHA256: officialSum, Bytes: officialBytes, Connect: 4 * time.Second}
	for _, mirror := range []string{os.Getenv("DARKNET_CIFAR_URL"), options.URL} {
		if mirror != "" {
			from.URL = mirror
		}
	}
	return from.install(ctx, cache, options.Progress)
}

func hasTutorialLayout(folder string) bool {
	_, noLabels := os.Stat(filepath.Join(folder, "labels.txt"))
	_, noImages := os.Stat(filepath.Join(folder, "train"))
	return noLabels == nil && noImages == nil
}

// origin is the archive's.
type origin download.Origin

// install downloads and unpacks into a scratch folder, and renames the result into place, so that
// an interrupted run leaves nothing that looks complete. The next one goes on with what has arrived.
func (o origin) install(ctx context.Context, cache string, progress func(done, total int64)) (path string, err error) {
	defer func() {
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("CIFAR-10 is not on this machine, and downloading it failed: %w\n"+
				"Fetch %s and put it at %s (or in $DARKNET_DATA, or in %s).\n"+
				"Or use --data synthetic: drawn shapes, which need no download",
				err, officialURL, filepath.Join("data", "cifar", archiveName), cache)
		}
	}()
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	// A file system that has no locks gives an error, and is no reason not to download.
	lock := flock.New(filepath.Join(cache, ".download.lock"))
	_, _ = lock.TryLockContext(ctx, 100*time.Millisecond)
	defer func() { _ = lock.Close() }()
	if path, ok := Holds(cache); ok { // another process was quicker
		return path, nil
	}
	scratch := filepath.Join(cache, ".download")
	archive, unpacked := filepath.Join(scratch, archiveName), filepath.Join(scratch, batchFolder)
	if err := cmp.Or(ctx.Err(), os.MkdirAll(unpacked, 0o755)); err != nil {
		return "", err
	}
	if from := download.Origin(o); from.Check(archive) != nil {
		if err := from.Save(ctx, archive, progress); err != nil {
			return "", err
		}
	}
	err = eachBatch(archive, func(i int, content io.Reader, _ int64) error {
		return writeFile(filepath.Join(unpacked, batchFiles[i]), func(w io.Writer) error {
			_, err := io.Copy(w, content)
			return err
		})
	})
	if err != nil {
		return "", err
	}
	path = filepath.Join(cache, batchFolder)
	if err := os.Rename(unpacked, path); err != nil {
		return "", err
	}
	_ = os.RemoveAll(scratch)
	return path, nil
}

func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if closing := file.Close(); err == nil {
		err = closing
	}
	return err
}
