package cluster

import (
	"slices"

	"github.com/darknet/darknet/internal/parallel"
)

const (
	// windowValues leaves most of a container's usual 64 MiB of shared memory to MPI.
	windowValues = 4 << 20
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
		w.copy(w.slots[w.rank][:start], piece[:start])
		w.copy(w.slots[w.rank][end:], piece[end:])
		if err := w.fence(); err != nil {
			return err
		}
		terms := slices.Clone(w.slots)
		terms[w.rank] = piece
		addUp(w.threads, start, end, terms, w.totals)
		if w.across != nil && start < end {
			if err := w.across(w.totals[start:end]); err != nil {
				return err
			}
		}
		if err := w.fence(); err != nil {
			return err
		}
		w.copy(piece, w.totals[:len(piece)])
	}
	return nil
}

func (w *window) copy(to, from []float32) {
	parallel.For(w.threads, len(from), threadValues, func(start, end int) { copy(to[start:end], from[start:end]) })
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
				for i, value := range term[at:][:len(total)] {
					total[i] += value
				}
			}
			for _, result := range results {
				copy(result[at:], total)
			}
		}
	})
}
