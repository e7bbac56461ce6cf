package cluster

import "errors"

func openLibrary(string) (find func(symbol string) uintptr, err error) {
	return nil, errors.New("MPI is not supported on Windows")
}
