package driver

import "golang.org/x/sys/windows"

func loaderNames() []string { return []string{"OpenCL.dll"} }

func nvidiaNames() []string { return nil }

func openLibrary(name string) (uintptr, error) {
	library, err := windows.LoadLibraryEx(name, 0, windows.LOAD_LIBRARY_SEARCH_DEFAULT_DIRS)
	return uintptr(library), err
}

func findSymbol(library uintptr, name string) (uintptr, error) {
	return windows.GetProcAddress(windows.Handle(library), name)
}

func keepSignalHandlers() {}
