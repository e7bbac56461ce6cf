package cluster

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"unsafe"

	"github.com/ebitengine/purego"
)

// library is the few calls of MPI that summing needs.
type library struct {
	initThread, commRank, commSize, allreduce, finalize, abortJob                  uintptr
	commSplit, commSplitType, winAllocateShared, winSharedQuery, winFence, winFree uintptr
	// The two families differ in their handles: Open MPI's are addresses, and MPICH's are numbers.
	world, float, add, inPlace, noInfo, sharedType uintptr

	window uintptr // 0 if there is none
}

// libraryNames puts the launcher's family first.
func libraryNames() []string {
	if name := os.Getenv("DARKNET_MPI_LIBRARY"); name != "" {
		return []string{name}
	}
	openMPI, mpich := []string{"libmpi.so.40"}, []string{"libmpich.so.12", "libmpi.so.12", "libmpi_cray.so.12"}
	if runtime.GOOS == "darwin" {
		openMPI = []string{"libmpi.40.dylib", "/opt/homebrew/lib/libmpi.40.dylib"}
		mpich = []string{"libmpi.12.dylib", "/opt/homebrew/lib/libmpi.12.dylib"}
	}
	switch {
	case os.Getenv("OMPI_COMM_WORLD_SIZE") != "":
		return openMPI
	case os.Getenv("PMIX_RANK") != "":
		return append(openMPI, mpich...)
	}
	return append(mpich, openMPI...)
}

func loadLibrary() (*library, error) {
	// These stop MPI's transports from taking over the signals that Go needs.
	for name, value := range map[string]string{
		"UCX_ERROR_SIGNALS": "", "UCX_DEBUG_SIGNO": "0", "OMPI_MCA_opal_signal": "", "IPATH_NO_BACKTRACE": "1", "HFI_NO_BACKTRACE": "1",
	} {
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
	}
	var causes []error
	for _, name := range libraryNames() {
		find, err := openLibrary(name)
		if err == nil {
			return bind(name, find)
		}
		causes = append(causes, err)
	}
	return nil, fmt.Errorf("an MPI launcher started this process, but its library was not found; set DARKNET_MPI_LIBRARY to its path: %w", errors.Join(causes...))
}

func bind(name string, find func(symbol string) uintptr) (*library, error) {
	l := &library{world: 0x44000000, float: 0x4c00040a, add: 0x58000003, inPlace: ^uintptr(0), noInfo: 0x1c000000, sharedType: 1}
	wanted := map[string]*uintptr{
		"MPI_Init_thread": &l.initThread, "MPI_Comm_rank": &l.commRank, "MPI_Comm_size": &l.commSize,
		"MPI_Allreduce": &l.allreduce, "MPI_Finalize": &l.finalize, "MPI_Abort": &l.abortJob,
		"MPI_Comm_split": &l.commSplit, "MPI_Comm_split_type": &l.commSplitType, "MPI_Win_allocate_shared": &l.winAllocateShared,
		"MPI_Win_shared_query": &l.winSharedQuery, "MPI_Win_fence": &l.winFence, "MPI_Win_free": &l.winFree,
	}
	if find("ompi_mpi_comm_world") != 0 {
		wanted["ompi_mpi_comm_world"], wanted["ompi_mpi_float"], wanted["ompi_mpi_op_sum"] = &l.world, &l.float, &l.add
		wanted["ompi_mpi_info_null"], l.inPlace, l.sharedType = &l.noInfo, 1, 0
	}
	for symbol, address := range wanted {
		if *address = find(symbol); *address == 0 {
			return nil, fmt.Errorf("%s is not an MPI library: it lacks %s", name, symbol)
		}
	}
	return l, nil
}

//go:uintptrescapes
func invoke(name string, function uintptr, arguments ...uintptr) error {
	if code, _, _ := purego.SyscallN(function, arguments...); int32(code) != 0 {
		return fmt.Errorf("%s failed with code %d", name, int32(code))
	}
	return nil
}

func (l *library) start() (rank, size int, err error) {
	const funneled = 1
	var provided int32
	if err := invoke("MPI_Init_thread", l.initThread, 0, 0, funneled, uintptr(unsafe.Pointer(&provided))); err != nil {
		return 0, 0, err
	}
	return l.placeIn(l.world)
}

func (l *library) placeIn(communicator uintptr) (rank, size int, err error) {
	var own, all int32
	err = errors.Join(
		invoke("MPI_Comm_rank", l.commRank, communicator, uintptr(unsafe.Pointer(&own))),
		invoke("MPI_Comm_size", l.commSize, communicator, uintptr(unsafe.Pointer(&all))))
	return int(own), int(all), err
}

func (l *library) sum(communicator uintptr, values []float32) error {
	return invoke("MPI_Allreduce", l.allreduce, l.inPlace, uintptr(unsafe.Pointer(&values[0])), uintptr(len(values)), l.float, l.add, communicator)
}

func (l *library) finish() error {
	if l.window != 0 {
		if err := invoke("MPI_Win_free", l.winFree, uintptr(unsafe.Pointer(&l.window))); err != nil {
			return err
		}
	}
	return invoke("MPI_Finalize", l.finalize)
}

func (l *library) abort() error { return invoke("MPI_Abort", l.abortJob, l.world, 1) }
