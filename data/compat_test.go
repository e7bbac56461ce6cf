package data

import (
	"path/filepath"
	"reflect"
	"testing"
)

func TestTheReleasedCallsStillReadPictures(t *testing.T) {
	want := noise(5, 3, 3)
	path := filepath.Join(tree(t, files{"a.png": asPNG(want)}), "a.png")
	for _, got := range []Picture{must(Decode([]byte(asPNG(want)), 3)), must(ReadPicture(path, 3)), must(FromImage(want.Image(), 3))} {
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %v", got)
		}
	}
}
