package host

import "github.com/darknet/darknet/compute"

// strip is the rows of one image, or a ring that holds some neighbours among them.
type strip struct {
	data               []float32 // nil for an absent tensor
	rows, line, stride int
}

func (v *view) strip(n int) strip {
	return strip{data: v.between(n*v.H*v.W, (n+1)*v.H*v.W), rows: v.H, line: v.W * v.stride, stride: v.stride}
}

// slot is a row's place in the strip.
func (s *strip) slot(y int) int {
	if y < s.rows {
		return y
	}
	return int(uint32(y) % uint32(s.rows))
}

func (s *strip) row(y int) []float32 {
	if s.data == nil {
		return nil
	}
	return s.data[s.slot(y)*s.line:]
}

// every returns every nth pixel of a row from a column on.
func (s *strip) every(nth, y, x int) operand { return rowsOf(s.row(y)[x*s.stride:], nth*s.stride) }

// from returns the pixels of a row from a column on.
func (s *strip) from(y, x int) operand { return s.every(1, y, x) }

// unbroken counts the rows from first to end that follow each other in memory.
func (s *strip) unbroken(first, end int) int {
	if s.data == nil {
		return end - first
	}
	return min(end-first, s.rows-s.slot(first))
}

// strips are an op's tensors within one image.
type strips struct {
	image             int
	in, residual, out strip
}

// A rowKernel computes some rows of its op's output.
type rowKernel func(w *worker, at *strips, first, end int)

// reach says which rows of the input an output row y reads: span of them, from y*stride + top on.
type reach struct{ stride, top, span int }

var sameRow = reach{stride: 1, span: 1}

func reachOf(w *compute.Window) reach { return reach{w.StrideY, -w.PadY, (w.Height-1)*w.Dilation + 1} }

// alone returns the kernel of a rowOp that has neither an addend nor a preparation.
func (d *device) alone(o *rowOp) (string, kernel) {
	name, _, rows := o.build()
	return name, d.byRows(viewOf(o.input), viewOf(o.output), ceilDiv(o.work, mapWork), rows)
}

// mapWork is the number of multiplications that take as long as an element of a map.
const mapWork = 2

// byRows spreads a rowKernel over the threads. The work is for each element, in maps.
func (d *device) byRows(in, out view, work int, do rowKernel) kernel {
	return d.ranges(out.N*out.H, out.W*out.C*work, func(w *worker, _ *compute.Step, first, end int) {
		for n := first / out.H; n*out.H < end; n++ {
			at := &w.progress.strips[0]
			*at = strips{image: n, in: in.strip(n), out: out.strip(n)}
			do(w, at, max(first-n*out.H, 0), min(end-n*out.H, out.H))
		}
	})
}
