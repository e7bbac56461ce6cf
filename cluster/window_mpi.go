package cluster

import (
	"slices"
	"unsafe"
)

// openWindow returns nil unless every machine has the same number of ranks, and more than one.
func (l *library) openWindow(worldRank, worldSize, threads int) (*window, error) {
	var machine uintptr
	if err := invoke("MPI_Comm_split_type", l.commSplitType, l.world, l.sharedType, 0, l.noInfo, uintptr(unsafe.Pointer(&machine))); err != nil {
		return nil, err
	}
	rank, size, err := l.placeIn(machine)
	if err != nil {
		return nil, err
	}
	sizes := make([]float32, worldSize)
	sizes[worldRank] = float32(size)
	if err := l.sum(l.world, sizes); err != nil || size == 1 || slices.Min(sizes) != slices.Max(sizes) {
		return nil, err
	}
	memory, err := l.share(machine, rank)
	if err != nil {
		return nil, err
	}
	w := newWindow(memory, rank, size, threads)
	w.fence = func() error { return invoke("MPI_Win_fence", l.winFence, 0, l.window) }
	if size == worldSize {
		return w, nil
	}
	var peers uintptr
	w.across = func(values []float32) error { return l.sum(peers, values) }
	return w, invoke("MPI_Comm_split", l.commSplit, l.world, uintptr(rank), 0, uintptr(unsafe.Pointer(&peers)))
}

// share returns memory that the first rank of a machine allocates for all.
func (l *library) share(machine uintptr, rank int) ([]float32, error) {
	var bytes uintptr
	var unit int32
	var memory *float32
	if rank == 0 {
		bytes = 4 * windowValues
	}
	err := invoke("MPI_Win_allocate_shared", l.winAllocateShared, bytes, 4, l.noInfo, machine,
		uintptr(unsafe.Pointer(&memory)), uintptr(unsafe.Pointer(&l.window)))
	if err == nil {
		err = invoke("MPI_Win_shared_query", l.winSharedQuery, l.window, 0,
			uintptr(unsafe.Pointer(&bytes)), uintptr(unsafe.Pointer(&unit)), uintptr(unsafe.Pointer(&memory)))
	}
	if err != nil {
		return nil, err
	}
	return unsafe.Slice(memory, windowValues), nil
}
