package host

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// physicalMemory returns the machine's memory in bytes, or 0 if that is unknown.
func physicalMemory() int64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 0
	}
	return int64(info.Totalram) * int64(info.Unit)
}

// preferHugePages spares large tensors most page faults and misses of the address cache.
func preferHugePages(memory []byte) {
	const hugePage = 2 << 20
	skip := int(-uintptr(unsafe.Pointer(&memory[0])) % hugePage)
	if whole := (len(memory) - skip) / hugePage; whole > 0 {
		_ = unix.Madvise(memory[skip:][:whole*hugePage], unix.MADV_HUGEPAGE) // only a hint
	}
}
