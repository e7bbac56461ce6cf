//go:build !linux && !darwin

package host

// physicalMemory returns 0: the machine's memory is unknown.
func physicalMemory() int64 { return 0 }

const hugePage = 0

func preferHugePages([]byte) {}
