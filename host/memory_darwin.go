package host

import "golang.org/x/sys/unix"

// physicalMemory returns the machine's memory in bytes, or 0 if that is unknown.
func physicalMemory() int64 {
	bytes, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return 0
	}
	return int64(bytes)
}

const hugePage = 0

func preferHugePages([]byte) {}
