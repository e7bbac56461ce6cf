//go:build !windows

package cluster

import "github.com/ebitengine/purego"

// openLibrary makes the symbols global, because MPI's plug-ins look for them.
func openLibrary(name string) (find func(symbol string) uintptr, err error) {
	handle, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_GLOBAL)
	return func(symbol string) uintptr {
		address, _ := purego.Dlsym(handle, symbol) // 0 says that it is missing
		return address
	}, err
}
