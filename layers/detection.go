package layers

import (
	"fmt"

	"github.com/darknet/darknet/compute"
)

func init() { register(parseDetection, "detection") }

func parseDetection(b *builder) Layer {
	const maxSide = 1024
	l := parseScoredHead(b, compute.Grid, 1)
	op, count := &l.loss, b.IntIn("num", 1, 1, maxAnchors)
	op.Side, op.Anchors, op.Mask = b.IntIn("side", 7, 1, maxSide), []compute.Anchor{{W: 1, H: 1}}, make([]int, count)
	op.Squared, op.ForcedSlot, op.RandomSlot = b.Bool("sqrt"), b.Bool("forced"), b.Float("random", 0) != 0
	if op.ForcedSlot && count < 2 {
		b.Fail("forced", "forced=1 needs num=2 or more")
	}
	b.Known("reorg") // it changes nothing in Darknet
	formula := fmt.Sprintf("%d x %d cells x (%d classes + 5 x num=%d)", op.Side, op.Side, l.Classes, count)
	b.expectInputs(b.in.H*b.in.W*b.in.C, op.Side*op.Side*(l.Classes+5*count), "output", formula)
	return l
}
