//go:build unix

package imagefile

import (
	"io"
	"syscall"
)

// quickFile is a bare descriptor. An os.File costs five more system calls to open, as it tries to
// join the poller, and that is most of the time of reading a small image.
type quickFile int

func openQuickly(path string) (quickFile, error) {
	for {
		descriptor, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err != syscall.EINTR {
			return quickFile(descriptor), err
		}
	}
}

func (f quickFile) Read(p []byte) (int, error) {
	for {
		n, err := syscall.Read(int(f), p)
		switch {
		case err == syscall.EINTR:
			continue
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		}
		return n, nil
	}
}

// size returns 0 where it is unknown.
func (f quickFile) size() int64 {
	var status syscall.Stat_t
	if syscall.Fstat(int(f), &status) != nil {
		return 0
	}
	return status.Size
}

func (f quickFile) Close() error { return syscall.Close(int(f)) }
