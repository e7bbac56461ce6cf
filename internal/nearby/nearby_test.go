package nearby

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/darknet/darknet/compute"
)

func TestEveryOverlapIsFoundAmongFewBoxes(t *testing.T) {
	random, nan, endless := rand.New(rand.NewPCG(1, 1)), float32(math.NaN()), float32(math.Inf(1))
	boxes := []compute.Box{{X: nan, W: 1, H: 1}, {W: endless, H: 0.1}, {X: 2, Y: 2, W: -9, H: -9}, {X: 0.5, Y: 0.5, W: 0.7, H: 0.6}}
	for range 2000 {
		boxes = append(boxes, compute.Box{X: 1.2*random.Float32() - 0.1, Y: 1.2*random.Float32() - 0.1, W: 0.04 * random.Float32(), H: 0.04 * random.Float32()})
	}
	for _, count := range []int{0, 5, 100, len(boxes)} {
		index, looked := New(count, func(i int) compute.Box { return boxes[i] }), 0
		for _, b := range boxes {
			found := index.Around(b)
			looked += len(found)
			for i, other := range boxes[:count] {
				if b.Shared(other) > 0 && (!slices.Contains(found, i) || !slices.IsSorted(found)) {
					t.Fatalf("of %d boxes, %v has %v around it, but not number %d", count, b, found, i)
				}
			}
		}
		if looked > 50*len(boxes) {
			t.Errorf("of %d boxes, %d are offered for each", count, looked/len(boxes))
		}
	}
}
