package driver

import "testing"

func TestVersion1OfACachedProgramOpens(t *testing.T) {
	if got := cacheEntry("../../testdata/formats/program-1.bin").load(); string(got) != "a binary" {
		t.Errorf("got %q", got)
	}
}
