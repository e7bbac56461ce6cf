package host

import (
	"slices"

	"github.com/darknet/darknet/compute"
)

// sieve spares the convolution before a Detect most of its work. Detect reads a slot's box and classes
// only if its objectness passes, so they are computed only for the pixels in which one may.
type sieve struct {
	objectness []int // the channel of each slot
	threshold  []float32
	squashed   bool
}

// sieveColumns is the widest panel of such a convolution, so that few columns are computed for every pixel.
const sieveColumns = 32

// sieveFor returns nil unless one head of a Detect is all that reads the output of op i.
func sieveFor(ops []compute.Op, lastUses []int, i int) *sieve {
	conv, isConv := ops[i].(*compute.Conv)
	if !isConv || conv.Groups != 1 || lastUses[i] <= i || lastUses[i] >= len(ops) {
		return nil
	}
	detect, isDetect := ops[lastUses[i]].(*compute.Detect)
	if !isDetect {
		return nil
	}
	uses := 0
	for _, op := range ops[i+1 : lastUses[i]+1] {
		op.Operands(func(t *compute.Tensor, _ compute.Access) {
			if e := extentOf(*t); e.overlaps(extentOf(conv.Out)) || e.overlaps(extentOf(detect.Threshold)) {
				uses++
			}
		})
	}
	which := slices.IndexFunc(detect.Heads, func(h compute.Head) bool { return h.In == conv.Out })
	if uses != 2 || which < 0 { // those two are Detect's own
		return nil
	}
	h := headOf(detect.Heads[which])
	if h.objectness == nil {
		return nil
	}
	return &sieve{objectness: h.objectness, threshold: elements[float32](detect.Threshold), squashed: h.Squared}
}

func (s *sieve) needs(p *panel) bool {
	return slices.ContainsFunc(s.objectness, func(c int) bool { return p.first <= c && c < p.first+p.columns })
}

// sift computes the panels that hold an objectness for all pixels, and the others for the runs that need them.
func (v *directConv) sift(w *worker, input []float32, pixels int, at site) {
	const longestGap = 4 // within a run: a product of fewer pixels takes nearly as long
	run := func(needed bool, first, end int) {
		for i := range v.panels {
			if p := &v.panels[i]; v.sieve.needs(p) == needed {
				v.run(w, p, input, v.blocks.pixelOffsets[first:end], v.further(at, first), nil)
				v.finish(w, v.further(at, first), end-first, p.first, p.columns)
			}
		}
	}
	run(true, 0, pixels)
	least := v.sieve.threshold[0]
	if !v.sieve.squashed {
		least = hopelessBelow(least)
	}
	first, end := 0, 0
	for pixel := range pixels {
		values := at.out[pixel*v.out.stride:]
		if !slices.ContainsFunc(v.sieve.objectness, func(c int) bool { return values[c] >= least }) {
			continue
		}
		if first < end && pixel-end > longestGap {
			run(false, first, end)
			first = end
		}
		if first == end {
			first = pixel
		}
		end = pixel + 1
	}
	if first < end {
		run(false, first, end)
	}
}
