//go:build !linux

package video

import "os"

func widePipe() (read, write *os.File, err error) { return os.Pipe() }
