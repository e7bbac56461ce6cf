package check

import "github.com/darknet/darknet/compute"

func init() {
	register(everyLayout(Case{Name: "tree/small", Build: treeCase(5, 150)})...)
	register(Case{Name: "tree/large", Large: true, Build: treeCase(64, 9418)})
}

func treeCase(images, classes int) func(*Builder) {
	return func(b *Builder) {
		parents := []int32{-1, -1, -1}
		for len(parents) < classes {
			parent := int32(len(parents) - 1 - b.Rand.IntN(min(len(parents), 30)))
			for range 1 + b.Rand.IntN(9) {
				parents = append(parents, parent)
			}
		}
		s := shape(images, 1, 1, len(parents))
		truth := b.Parameter(s, Values(func(i int) float32 {
			if image := i / s.C; image > 0 && i%s.C == (image*image*37)%s.C { // the first image has no class
				return 1
			}
			return 0
		}))
		b.Add(
			&compute.TreeSoftmax{In: b.Tensor(s, Between(-5, 5)), Out: b.Tensor(s), Parents: parents, Temperature: 1.5},
			&compute.TreeCost{Prediction: b.Tensor(s, Between(0, 1)), Truth: truth, Delta: b.Tensor(s), Losses: b.Vector(images), Parents: parents},
		)
	}
}
