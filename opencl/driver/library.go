package driver

import (
	"fmt"
	"unsafe"

	"github.com/ebitengine/purego"
)

// platform is one vendor's OpenCL, with the entry points to reach it by.
type platform struct {
	api *api
	id  uintptr
}

// loaderPlatforms opens a library that exports the OpenCL API, as ICD loaders do.
func loaderPlatforms(name string) ([]platform, error) {
	library, err := openLibrary(name)
	if err != nil {
		return nil, err
	}
	entries := new(api)
	for f, symbol := range functionNames {
		if entries[f], err = findSymbol(library, symbol); err != nil {
			return nil, fmt.Errorf("%s is not OpenCL 1.2: %w", name, err)
		}
	}
	ids := entries.list(getPlatformIDs)
	platforms := make([]platform, len(ids))
	for i, id := range ids {
		platforms[i] = platform{entries, id}
	}
	return platforms, nil
}

// vendorPlatforms opens a vendor's driver without a loader. Each of its objects starts with a
// pointer to its entry points.
func vendorPlatforms(name string) ([]platform, error) {
	library, err := openLibrary(name)
	if err != nil {
		return nil, err
	}
	lookUp, err := findSymbol(library, "clGetExtensionFunctionAddress")
	if err != nil {
		return nil, err
	}
	var first api
	first[getPlatformIDs], _, _ = purego.SyscallN(lookUp, uintptr(unsafe.Pointer(cString("clIcdGetPlatformIDsKHR"))))
	if first[getPlatformIDs] == 0 {
		return nil, fmt.Errorf("%s is not an installable OpenCL driver", name)
	}
	var platforms []platform
	for _, id := range first.list(getPlatformIDs) {
		entries := **(**api)(foreign(id))
		platforms = append(platforms, platform{&entries, id})
	}
	return platforms, nil
}

// list calls a function that returns handles. Drivers report having none as an error.
func (a *api) list(f function, keys ...uintptr) []uintptr {
	var count uint32
	if a.queryInto(f, keys, 0, 0, uintptr(unsafe.Pointer(&count))) != nil || count == 0 {
		return nil
	}
	handles := make([]uintptr, count)
	if a.queryInto(f, keys, uintptr(count), uintptr(unsafe.Pointer(&handles[0])), 0) != nil {
		return nil
	}
	return handles
}
