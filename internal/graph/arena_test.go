package graph

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLivePlacesNeverOverlapAndFreedOnesJoin(t *testing.T) {
	for seed := range uint64(50) {
		random, a := rand.New(rand.NewPCG(seed, 0)), arena{limit: 200}
		var live []place
		for range 300 {
			if i := random.IntN(12); i < len(live) {
				a.give(live[i])
				live = slices.Delete(live, i, i+1)
				continue
			}
			p := a.take(1 + random.IntN(80))
			overlaps := func(q place) bool {
				return q.chunk == p.chunk && q.offset < p.offset+p.size && p.offset < q.offset+q.size
			}
			if slices.ContainsFunc(live, overlaps) || p.offset+p.size > a.sizes[p.chunk] || a.sizes[p.chunk] > a.limit {
				t.Fatalf("seed %d: %v was taken beside %v in chunks of %v", seed, p, live, a.sizes)
			}
			live = append(live, p)
		}
		for _, p := range live {
			a.give(p)
		}
		if len(a.free) != len(a.sizes) {
			t.Errorf("seed %d: chunks of %v are free as %v", seed, a.sizes, a.free)
		}
	}
}
