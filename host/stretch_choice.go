package host

import (
	"slices"

	"github.com/darknet/darknet/compute"
)

// rowOp is an op that can run a few rows at a time.
type rowOp struct {
	input, addend, output compute.Tensor // the addend is read row for row
	reach
	work    int // multiplications for each element of the output, or what takes as long
	weights int
	sifts   bool // which it does only in a stretch, if need be of its own
	// build returns the op's name, what must run before its rows if anything must, and its rows.
	build func() (name string, prepare kernel, rows rowKernel)
}

func (d *device) rowOp(op compute.Op, sieve *sieve) *rowOp {
	usable := d.set != nil && !d.building.trains
	op.Operands(func(t *compute.Tensor, access compute.Access) {
		usable = usable && t.Len() > 0 && access != compute.Reads|compute.Writes
	})
	if !usable {
		return nil
	}
	switch op := op.(type) {
	case *compute.Conv:
		return d.convRows(op, sieve)
	case *compute.Copy:
		return byteRows(op)
	case *compute.MaxPool:
		return d.maxPoolRows(op)
	case *compute.Multiply:
		return multiplyRows(op)
	case *compute.Warp:
		return d.warpRows(op)
	}
	return nil
}

// simply returns the build of an op that needs no preparation.
func simply(name string, rows rowKernel) func() (string, kernel, rowKernel) {
	return func() (string, kernel, rowKernel) { return name, nil, rows }
}

// Costs are in the time of one multiplication.
const (
	// passingCost is that of an element on its way to the next op through the shared cache.
	passingCost = 12
	// weightCost is that of bringing a weight into a thread's cache.
	weightCost = 8
	// meetingCost is that of waiting for all threads.
	meetingCost = 100_000
)

const (
	// bandPixels is about the least for which a band is worth its calls, and fills a product's tiles.
	bandPixels = 80
	// A stretch's rings and weights should fit the second cache, and must not be far larger.
	cachedFloats, mostStretchFloats = 96 << 10, 384 << 10
)

// chooseStretches returns, for each op that starts one, the stretches with which all take the least time.
func (d *device) chooseStretches(ops []compute.Op, lastUses []int) []*stretch {
	chosen := make([]*stretch, len(ops))
	if lastUses == nil {
		return chosen
	}
	described, costs := make([]*rowOp, len(ops)), make([]float64, len(ops)+1) // from each op to the end
	for first, op := range slices.Backward(ops) {
		described[first], costs[first] = d.rowOp(snapshot(op), sieveFor(ops, lastUses, first)), costs[first+1]
		if described[first] == nil {
			continue
		}
		if costs[first] += described[first].costAlone(d.pool.threads); described[first].sifts {
			chosen[first] = newStretch(ops[first:first+1], described[first:first+1], d.pool)
		}
		for end := first + 2; end <= min(first+mostLinks, len(ops)) && described[end-1] != nil; end++ {
			if slices.Max(lastUses[first:end-1]) >= end {
				continue
			}
			s := newStretch(ops[first:end], described[first:end], d.pool)
			if s != nil && s.floats() <= mostStretchFloats && s.cost()+costs[end] < costs[first] {
				chosen[first], costs[first] = s, s.cost()+costs[end]
			}
		}
	}
	return chosen
}

// newStretch returns nil unless the ops read each other's outputs whole, and the last overwrites nothing that they read.
func newStretch(ops []compute.Op, described []*rowOp, pool *pool) *stretch {
	s, last := &stretch{pool: pool}, described[len(described)-1].output
	for i, o := range described {
		maker := func(t compute.Tensor) int {
			for j := i - 1; j >= 0; j-- {
				if described[j].output == t {
					return j
				}
			}
			return outside
		}
		l := link{rowOp: o, from: maker(o.input), residualFrom: maker(o.addend), in: viewOf(o.input), residual: viewOf(o.addend), out: viewOf(o.output)}
		fits := o.output.N == last.N && (i == len(described)-1 || o.output.IsDense())
		// A ring serves one operand: another that names the same tensor reads that tensor itself.
		inputInRing, addendInRing := l.from != outside, l.residualFrom != outside
		ops[i].Operands(func(t *compute.Tensor, access compute.Access) {
			switch {
			case access&compute.Reads == 0:
			case inputInRing && *t == o.input:
				inputInRing = false
			case addendInRing && *t == o.addend:
				addendInRing = false
			default:
				overlaps := func(earlier *rowOp) bool { return extentOf(earlier.output).overlaps(extentOf(*t)) }
				fits = fits && !extentOf(last).overlaps(extentOf(*t)) && !slices.ContainsFunc(described[:i], overlaps)
			}
		})
		if !fits {
			return nil
		}
		s.links = append(s.links, l)
	}
	s.cutBands()
	return s
}

// cutBands chooses the bands, and makes each ring as long as any band needs.
func (s *stretch) cutBands() {
	out := &s.last().out
	s.perImage = max(out.H/ceilDiv(bandPixels, out.W), 1)
	if each := ceilDiv(s.pool.threads, out.N); s.perImage < 8*each {
		s.perImage = min(roundUp(s.perImage, each), out.H)
	}
	for band := range s.perImage {
		var p progress
		first, end := share(out.H, band, s.perImage)
		p.trace(s.links, rows{first, end})
		for i := range s.links {
			s.links[i].ringRows = max(s.links[i].ringRows, p.due[i].count(), 1)
		}
	}
	for i := range s.links[1:] {
		l := &s.links[i]
		s.links[i+1].ringStart = l.ringStart + skewed(l.ringRows*l.out.W*l.out.C)
	}
}

// floats is the memory that a thread goes over for every band.
func (s *stretch) floats() int {
	floats := s.ringFloats()
	for _, l := range s.links {
		floats += l.weights
	}
	return floats
}

// cost is that of the thread which has the most to do.
func (s *stretch) cost() float64 {
	out, bands := &s.last().out, ceilDiv(s.tasks(), s.pool.threads)
	height := ceilDiv(min(bands, s.perImage)*out.H, s.perImage)
	first := (out.H - height) / 2
	if s.pool.threads <= 2 {
		first = 0
	}
	var p progress
	p.trace(s.links, rows{first, first + height})
	cost, images := float64(meetingCost), max(float64(bands)/float64(s.perImage), 1)
	passing, fetches := 0, 1
	if s.floats() > cachedFloats {
		passing, fetches = passingCost/2, bands
	}
	for i, l := range s.links {
		if i == len(s.links)-1 {
			passing = passingCost
		}
		cost += images*float64(p.due[i].count()*l.out.W*l.out.C)*float64(l.work+passing) + float64(fetches)*float64(l.weights)*weightCost
	}
	return cost
}

func (o *rowOp) costAlone(threads int) float64 {
	return meetingCost + (float64(o.output.Len())*float64(o.work+passingCost)+float64(o.weights)*weightCost)/float64(threads)
}
