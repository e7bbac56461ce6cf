package graph

import (
	"cmp"
	"slices"
)

// place is a run of bytes in one of the arena's chunks.
type place struct{ chunk, offset, size int }

// arena hands out working memory in the order of the ops, and grows when nothing free is large enough.
type arena struct {
	limit int
	sizes []int   // of the chunks
	free  []place // in order, and never adjacent
}

// take returns the smallest free place that fits.
func (a *arena) take(size int) place {
	best := -1
	for i, f := range a.free {
		if f.size >= size && (best < 0 || f.size < a.free[best].size) {
			best = i
		}
	}
	if best < 0 {
		return a.grow(size)
	}
	f := &a.free[best]
	taken := place{f.chunk, f.offset, size}
	if f.offset, f.size = f.offset+size, f.size-size; f.size == 0 {
		a.free = slices.Delete(a.free, best, best+1)
	}
	return taken
}

func (a *arena) grow(size int) place {
	for chunk, end := range a.sizes {
		tail := slices.IndexFunc(a.free, func(f place) bool { return f.chunk == chunk && f.offset+f.size == end })
		start := end
		if tail >= 0 {
			start = a.free[tail].offset
		}
		if size > a.limit-start {
			continue
		}
		if tail >= 0 {
			a.free = slices.Delete(a.free, tail, tail+1)
		}
		a.sizes[chunk] = start + size
		return place{chunk, start, size}
	}
	a.sizes = append(a.sizes, size)
	return place{len(a.sizes) - 1, 0, size}
}

func (a *arena) give(p place) {
	i, _ := slices.BinarySearchFunc(a.free, p, func(f, p place) int {
		return cmp.Or(cmp.Compare(f.chunk, p.chunk), cmp.Compare(f.offset, p.offset))
	})
	a.free = slices.Insert(a.free, i, p)
	a.joinWithNext(i)
	if i > 0 {
		a.joinWithNext(i - 1)
	}
}

func (a *arena) joinWithNext(i int) {
	if f := &a.free[i]; i+1 < len(a.free) && a.free[i+1].chunk == f.chunk && a.free[i+1].offset == f.offset+f.size {
		f.size += a.free[i+1].size
		a.free = slices.Delete(a.free, i+1, i+2)
	}
}
