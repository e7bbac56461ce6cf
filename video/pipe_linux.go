package video

import (
	"os"

	"golang.org/x/sys/unix"
)

// widePipe returns a pipe that holds a megabyte where the system allows it. The usual 64 kB makes
// both processes sleep and wake many times for each frame.
func widePipe() (read, write *os.File, err error) {
	if read, write, err = os.Pipe(); err == nil {
		if raw, err := read.SyscallConn(); err == nil {
			_ = raw.Control(func(descriptor uintptr) { _, _ = unix.FcntlInt(descriptor, unix.F_SETPIPE_SZ, 1<<20) })
		}
	}
	return read, write, err
}
