package graph

import (
	"slices"

	"github.com/darknet/darknet/compute"
)

// LastUses returns, for each op, the last one that uses what it writes, or len(Ops) if that outlives the pass.
// Call it before Bind.
func (l *Layout) LastUses() []int {
	uses, last := make([]int, len(l.Ops)), map[*storage]int{}
	for _, result := range l.Results {
		last[owner(result.Tensor)] = len(l.Ops)
	}
	for i, op := range slices.Backward(l.Ops) {
		op.Operands(func(t *compute.Tensor, access compute.Access) {
			s := owner(*t)
			if last[s] = max(last[s], i); s.bank != nil {
				last[s] = len(l.Ops)
			}
			if access&compute.Writes != 0 {
				uses[i] = max(uses[i], last[s])
			}
		})
	}
	return uses
}
