package catalogue

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// onHub returns a model whose two files hold their own paths, and counts the requests for them.
func onHub(t *testing.T) (Model, *httptest.Server, *atomic.Int32) {
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		_, _ = fmt.Fprint(w, r.URL.Path)
	}))
	t.Cleanup(server.Close)
	t.Setenv("HF_ENDPOINT", server.URL+"/")
	t.Setenv("HF_HUB_OFFLINE", "")
	t.Setenv("DARKNET_MODELS", filepath.Join(t.TempDir(), "models"))
	model := Model{Name: "tiny"}
	for _, name := range []string{"a", "b"} {
		model.Files = append(model.Files, File{name, "hub:" + name, fmt.Sprintf("%x", sha256.Sum256([]byte("/"+name))), 2})
	}
	return model, server, requests
}

func TestEachFileIsDownloadedOnce(t *testing.T) {
	model, _, requests := onHub(t)
	if model.Cached() {
		t.Error("it is cached before it is pulled")
	}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			if paths, err := model.Pull(t.Context(), nil); err != nil || len(paths) != 2 {
				t.Errorf("got %v (%v)", paths, err)
			}
		})
	}
	if group.Wait(); requests.Load() != 2 || !model.Cached() {
		t.Errorf("there were %d requests for 2 files", requests.Load())
	}
}

func TestADamagedFileIsReplaced(t *testing.T) {
	model, _, _ := onHub(t)
	paths, err := model.Pull(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(paths[1], []byte("damaged"), 0o666); err != nil || model.Cached() {
		t.Fatalf("it counts as cached (%v)", err)
	}
	if _, err := model.Pull(t.Context(), nil); err != nil || !model.Cached() {
		t.Errorf("it was not replaced (%v)", err)
	}
}

func TestOfflineTheErrorSaysWhichFileToPutWhere(t *testing.T) {
	model, server, _ := onHub(t)
	server.Close()
	_, err := model.Pull(t.Context(), nil)
	for _, name := range []string{"a", "b"} {
		path := filepath.Join(os.Getenv("DARKNET_MODELS"), name)
		if err == nil || !strings.Contains(err.Error(), server.URL+"/"+name+" and put it at "+path) {
			t.Fatalf("the error is %v", err)
		}
		if err := os.WriteFile(path, []byte("/"+name), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := model.Pull(t.Context(), nil); err != nil {
		t.Error(err)
	}
}

func TestTheHubsOfflineSwitchStopsOnlyDownloads(t *testing.T) {
	model, _, requests := onHub(t)
	t.Setenv("HF_HUB_OFFLINE", "true")
	if _, err := model.Pull(t.Context(), nil); err == nil || !strings.Contains(err.Error(), "HF_HUB_OFFLINE") || requests.Load() != 0 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
	for _, offline := range []string{"0", "1"} {
		t.Setenv("HF_HUB_OFFLINE", offline)
		if _, err := model.Pull(t.Context(), nil); err != nil {
			t.Error(err)
		}
	}
}
