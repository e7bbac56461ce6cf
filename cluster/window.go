package cluster

import (
	"slices"

	"github.com/darknet/darknet/internal/parallel"
)

const (
	// windowValues leaves half of a container's usual 64 MiB of shared memory to MPI.
	windowValues = 8 << 20
	// threadValues is the least work that is worth waking a thread for.
	threadValues = 1 << 16
)

// window sums between the ranks of one machine in memory that they share, on all their threads.
// MPI_Allreduce uses one thread and more copies, and so takes several times as long as a GPU's step.
type window struct {
	rank, threads int
	slots         [][]float32 // by rank
	totals        []float32
	// fence returns when all these ranks have called it, and see each other's writes.
	fence func() error
	// across sums with the ranks of the same number on the other machines, if there are any.
	across func(values []float32) error
}

func newWindow(memory []float32, rank, size, threads int) *window {
	parts := slices.Collect(slices.Chunk(memory, len(memory)/(size+1)))
	return &window{rank: rank, threads: threads, slots: parts[:size], totals: parts[size]}
}

func (w *window) sum(values []float32) error {
	for piece := range slices.Chunk(values, len(w.totals)) {
		start, end := shareOf(len(piece), w.rank, len(w.slots))
		w.copyAround(start, end, w.slots[w.rank], piece)
		if err := w.fence(); err != nil {
			return err
		}
		terms := slices.Clone(w.slots)
		terms[w.rank] = piece
		addUp(w.threads, start, end, terms, w.totals, piece)
		if w.across != nil && start < end {
			if err := w.across(piece[start:end]); err != nil {
				return err
			}
			copy(w.totals[start:end], piece[start:end])
		}
		if err := w.fence(); err != nil {
			return err
		}
		w.copyAround(start, end, piece, w.totals[:len(piece)])
	}
	return nil
}

// copyAround copies all but this rank's own share.
func (w *window) copyAround(start, end int, to, from []float32) {
	own := end - start
	parallel.For(w.threads, len(from)-own, threadValues, func(first, last int) {
		gap := min(max(start, first), last)
		copy(to[first:gap], from[first:gap])
		copy(to[gap+own:last+own], from[gap+own:last+own])
	})
}

// shareOf returns the values that one of several workers adds up for all.
func shareOf(count, rank, size int) (start, end int) {
	share := (count + size - 1) / size
	return min(rank*share, count), min((rank+1)*share, count)
}

// addUp adds the terms in their order, from start to end, and writes the sums to each result.
// A result may be one of the terms.
func addUp(threads, start, end int, terms [][]float32, results ...[]float32) {
	parallel.For(threads, end-start, threadValues, func(from, to int) {
		var block [2048]float32 // stays in the cache
		for at := start + from; at < start+to; at += len(block) {
			total := block[:copy(block[:], terms[0][at:start+to])]
			for _, term := range terms[1:] {
				add(total, term[at:][:len(total)])
			}
			for _, result := range results {
				copy(result[at:], total)
			}
		}
	})
}

// add is unrolled because Go does not vectorise, and the plain loop is slower than the memory.
func add(total, term []float32) {
	for ; len(total) >= 8 && len(term) >= 8; total, term = total[8:], term[8:] {
		total[0], total[1], total[2], total[3] = total[0]+term[0], total[1]+term[1], total[2]+term[2], total[3]+term[3]
		total[4], total[5], total[6], total[7] = total[4]+term[4], total[5]+term[5], total[6]+term[6], total[7]+term[7]
	}
	for i, value := range term {
		total[i] += value
	}
}
