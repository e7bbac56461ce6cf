//go:build !unix

package imagefile

import "os"

type quickFile struct{ *os.File }

func openQuickly(path string) (quickFile, error) {
	file, err := os.Open(path)
	return quickFile{file}, err
}

// size returns 0 where it is unknown.
func (f quickFile) size() int64 {
	info, err := f.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}
