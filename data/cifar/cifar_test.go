package cifar

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// archiveOf packs one record in each of the named batches: image i has the class i, and its first pixel is 1, 2, 3.
func archiveOf(names ...string) []byte {
	var file bytes.Buffer
	zipped := gzip.NewWriter(&file)
	entries, random := tar.NewWriter(zipped), rand.NewChaCha8([32]byte{})
	for i, name := range names {
		record := make([]byte, recordBytes)
		_, _ = random.Read(record)
		record[0], record[1], record[1+plane], record[1+2*plane] = byte(i), 1, 2, 3
		_ = entries.WriteHeader(&tar.Header{Name: batchFolder + "/" + name, Size: recordBytes, Mode: 0o644})
		_, _ = entries.Write(record)
	}
	_, _ = entries.Close(), zipped.Close()
	return file.Bytes()
}

func write(t testing.TB, path string, content []byte) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, content, 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantImages(t *testing.T, path string) {
	t.Helper()
	train, test, err := Read(path)
	if err != nil || !bytes.Equal(train.Classes, []byte{0, 1, 2, 3, 4}) || !bytes.Equal(test.Classes, []byte{5}) ||
		len(train.Pixels) != 5*imageBytes || !bytes.HasPrefix(test.Pixels, []byte{1, 2, 3}) {
		t.Errorf("%s has the classes %v and %v, %v", path, train.Classes, test.Classes, err)
	}
}

func serve(t *testing.T, archive []byte, handler http.HandlerFunc) origin {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return origin{URL: server.URL, SHA256: fmt.Sprintf("%x", sha256.Sum256(archive)), Bytes: int64(len(archive)), Connect: 5 * time.Second, Stall: 5 * time.Second}
}

func TestADownloadFollowsRedirectsResumesAndStaysInItsFolder(t *testing.T) {
	archive, broken := archiveOf(append(slices.Clone(batchFiles), "../../../escaped")...), false
	from := serve(t, archive, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/":
			http.Redirect(w, r, "/moved", http.StatusFound)
		case !broken:
			broken = true
			w.Header().Set("Content-Length", fmt.Sprint(len(archive)))
			_, _ = w.Write(archive[:9000])
		default:
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(archive))
		}
	})
	root := t.TempDir()
	var last int64
	path, err := from.install(t.Context(), filepath.Join(root, "cache"), func(done, _ int64) { last = done })
	if err != nil || last != from.Bytes {
		t.Fatalf("after %d bytes: %v", last, err)
	}
	wantImages(t, path)
	for pattern, want := range map[string]int{"*": 1, "*/[^.]*": 1, "*/.download": 0, "*/*/*": len(batchFiles)} {
		if left, _ := filepath.Glob(filepath.Join(root, pattern)); len(left) != want {
			t.Errorf("left %v", left)
		}
	}
}

func TestAFailedDownloadSaysWhatToDoAndLeavesNothingThatLooksComplete(t *testing.T) {
	archive := archiveOf(batchFiles...)
	for cause, handler := range map[string]http.HandlerFunc{
		"checksum":  func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>log in</html>")) },
		"404":       http.NotFound,
		"no answer": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"broke off": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", fmt.Sprint(len(archive)))
			_, _ = w.Write(archive[:100])
		},
	} {
		from, cache := serve(t, archive, handler), t.TempDir()
		if cause == "no answer" {
			from.Connect = 50 * time.Millisecond
		}
		_, err := from.install(t.Context(), cache, nil)
		for _, part := range []string{cause, archiveName, "--data synthetic"} {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("got %v, want %q in it", err, part)
			}
		}
		if left, found := Holds(cache); found {
			t.Errorf("%s left %v", cause, left)
		}
	}
}

func TestFindTakesTheNearestCopy(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "LocalAppData", "DARKNET_DATA"} {
		t.Setenv(name, t.TempDir())
	}
	cache, _ := os.UserCacheDir()
	options := Options{URL: serve(t, nil, http.NotFound).URL}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Find(cancelled, options); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled download gave %v", err)
	}
	for _, folder := range []string{filepath.Join(cache, "darknet", "cifar"), os.Getenv("DARKNET_DATA"), filepath.Join("data", "cifar")} {
		want := write(t, filepath.Join(folder, archiveName), archiveOf(batchFiles...))
		if got, err := Find(t.Context(), options); got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
		wantImages(t, want)
	}
}

// claiming is the start of an archive whose first entry has a size.
func claiming(name string, size int64) []byte {
	var file bytes.Buffer
	_ = tar.NewWriter(&file).WriteHeader(&tar.Header{Name: name, Size: size})
	return file.Bytes()
}

func TestDamagedArchivesAreRefused(t *testing.T) {
	whole := archiveOf(batchFiles...)
	for cause, archive := range map[string][]byte{
		"cut-off":                whole[:len(whole)/2],
		"has no test_batch.bin":  archiveOf(batchFiles[:5]...),
		"past the last":          archiveOf(append(strings.Fields("a b c d e"), batchFiles...)...),
		"more than the limit":    claiming("other", 1<<40),
		"not 1 to 50000 records": claiming(batchFiles[0], maxBatchBytes+recordBytes),
	} {
		if _, _, err := Read(write(t, filepath.Join(t.TempDir(), "x.tar.gz"), archive)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestAnArchivesPathsAndLinksAreNeverUsed(t *testing.T) {
	root := t.TempDir()
	var file bytes.Buffer
	entries := tar.NewWriter(&file)
	_ = entries.WriteHeader(&tar.Header{Name: batchFiles[0], Typeflag: tar.TypeSymlink, Linkname: filepath.Join(root, "linked")})
	for i, folder := range []string{"", "../", "../../", "../../../", "a/../../../../", filepath.ToSlash(root) + "/"} {
		_ = entries.WriteHeader(&tar.Header{Name: folder + batchFiles[i], Size: recordBytes})
		_, _ = entries.Write(make([]byte, recordBytes))
	}
	_ = entries.Close()
	from := serve(t, file.Bytes(), func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(file.Bytes()) })
	path, err := from.install(t.Context(), filepath.Join(root, "a", "b", "cache"), nil)
	if err != nil {
		t.Fatal(err)
	}
	_ = filepath.WalkDir(root, func(found string, entry os.DirEntry, _ error) error {
		if !entry.IsDir() && entry.Name() != ".download.lock" && (filepath.Dir(found) != path || !entry.Type().IsRegular()) {
			t.Errorf("wrote %s", found)
		}
		return nil
	})
}

func FuzzArchive(f *testing.F) {
	whole := archiveOf(batchFiles...)
	plain, _ := gzip.NewReader(bytes.NewReader(whole))
	unpacked, _ := io.ReadAll(plain)
	for _, seed := range [][]byte{whole, unpacked, claiming(batchFiles[0], recordBytes)} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), archiveName)
	f.Fuzz(func(t *testing.T, archive []byte) {
		train, test, err := Read(write(t, path, archive))
		if err == nil && (len(train.Pixels) != len(train.Classes)*imageBytes || slices.Max(test.Classes) > 9) {
			t.Errorf("%d bytes for %d images, and the test classes %v", len(train.Pixels), len(train.Classes), test.Classes)
		}
	})
}
