package catalogue

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/darknet/darknet/internal/fixture"
)

func TestVersion1OfAStampSparesTheChecksum(t *testing.T) {
	folder, file := t.TempDir(), File{Name: "m", SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte("model"))), Bytes: 5}
	fixture.Write(t, filepath.Join(folder, ".m.checked"), fixture.Read(t, "../../testdata/formats/checked-1.txt"))
	fixture.Write(t, filepath.Join(folder, "m"), "other") // so that only the stamp can let it pass
	for seconds, passes := range map[int64]bool{1e9: true, 1e9 + 2: false} {
		if err := os.Chtimes(filepath.Join(folder, "m"), time.Time{}, time.Unix(seconds, 0)); err != nil {
			t.Fatal(err)
		}
		if err := file.check(folder); (err == nil) != passes {
			t.Errorf("with the time %d: %v", seconds, err)
		}
	}
}
