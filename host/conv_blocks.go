package host

// mostBandFloats keeps the offsets within a block of several images to 32 bits.
const mostBandFloats = 1 << 28

// blocks cuts a convolution's grid into blocks of whole rows or whole images, and addresses the
// input of each by two tables. Where the taps reach outside the input, a block's input is first
// copied into a band with a border of zeros.
type blocks struct {
	sampling
	images, rows int // in a full block
	perImage     int // blocks, where they are rows
	count        int

	top, left int  // the first tap's reach, taken over all taps
	spanY     int  // rows that one grid row reads
	pairs     bool // the band holds pairs of bfloat16
	copied    bool
	band      view // the input itself unless it is copied; then only its shape and stride count

	pixelOffsets []int32 // of each pixel of a block
	termOffsets  []int32 // of each tap and each element of its depth
}

func (s *sampling) pointwise() bool {
	return len(s.taps) == 1 && s.taps[0].y == 0 && s.taps[0].x == 0 && s.strideY == 1 && s.strideX == 1 &&
		s.height == s.in.H && s.width == s.in.W
}

// flatten makes a 1x1 convolution's images one column of pixels, which can be cut anywhere.
func (s *sampling) flatten() {
	if s.pointwise() && !s.inStretch {
		s.in.N, s.in.H, s.in.W = 1, s.in.Pixels(), 1
		s.height, s.width, s.flat = s.in.H, 1, true
	}
}

// cut makes blocks of up to some pixels, but of at least a row. Depth counts elements of the band.
func (s sampling) cut(pixels, depth int, pairs bool) *blocks {
	b := &blocks{sampling: s, pairs: pairs, top: s.taps[0].y, left: s.taps[0].x, band: s.in}
	b.rows = evenSize(s.height, pixels/s.width)
	b.images = evenSize(s.in.N, min(pixels/(s.height*s.width), mostBandFloats/(s.in.H*s.in.W*s.in.stride)))
	b.perImage = ceilDiv(s.height, b.rows)
	b.count = b.perImage * ceilDiv(s.in.N, b.images)

	last := s.taps[len(s.taps)-1]
	b.spanY = last.y - b.top + 1
	width := (s.width-1)*s.strideX + last.x - b.left + 1
	b.copied = pairs || s.levels != nil || b.top < 0 || b.left < 0 || b.left+width > s.in.W || (s.height-1)*s.strideY+last.y >= s.in.H
	b.copied = b.copied || s.inStretch && !s.pointwise() // the rows of a ring are not evenly spaced
	if b.copied {
		b.band = view{Shape: s.in.Shape}
		b.band.N, b.band.H, b.band.W = b.images, (b.rows-1)*s.strideY+b.spanY, width
		if pairs {
			b.band.C /= 2
		} else if s.levels != nil {
			b.band.C = len(s.levels.blank)
		}
		b.band.stride = b.band.C
		if b.band.C > 4*lineFloats {
			b.band.stride = skewed(b.band.C)
		}
	}
	b.pixelOffsets = make([]int32, 0, b.images*b.rows*s.width)
	for n := range b.images {
		for y := range b.rows {
			for x := range s.width {
				b.pixelOffsets = append(b.pixelOffsets, int32(((n*b.band.H+y*s.strideY)*b.band.W+x*s.strideX)*b.band.stride))
			}
		}
	}
	for _, t := range s.taps {
		for c := range depth {
			b.termOffsets = append(b.termOffsets, int32(((t.y-b.top)*b.band.W+t.x-b.left)*b.band.stride+c))
		}
	}
	return b
}

// bandSize is the scratch that input needs.
func (b *blocks) bandSize() int {
	if !b.copied {
		return 0
	}
	return roundUp(b.band.Pixels()*b.band.stride, lineFloats)
}

// block is some rows of some images of the grid.
type block struct{ image, images, row, rows int }

func (b *blocks) block(i int) block {
	image, row := i/b.perImage*b.images, i%b.perImage*b.rows
	return block{image, min(b.images, b.in.N-image), row, min(b.rows, b.height-row)}
}

// pixels returns a block's place in the grid, counted through all images.
func (b *blocks) pixels(k block) (first, count int) {
	return (k.image*b.height + k.row) * b.width, k.images * k.rows * b.width
}

// memory returns the rows of the input that a block reads. Of a block past the end there are none.
func (b *blocks) memory(index int) []float32 {
	if index >= b.count {
		return nil
	}
	k, in := b.block(index), &b.in
	top := k.row*b.strideY + b.top
	pixel := func(image, y int) int { return (image*in.H + min(max(y, 0), in.H)) * in.W }
	return in.between(pixel(k.image, top), pixel(k.image+k.images-1, top+(k.rows-1)*b.strideY+b.spanY))
}

// input returns the memory that the tables address for a block.
func (b *blocks) input(w *worker, index int) []float32 {
	k, in := b.block(index), &b.in
	top := k.row*b.strideY + b.top
	if !b.copied {
		return in.data[((k.image*in.H+top)*in.W+b.left)*in.stride:]
	}
	if w.holds == index {
		return w.scratch
	}
	w.holds = index
	if b.flat {
		b.convert(w, rowsOf(w.scratch, b.band.stride), in.from(top), k.rows)
		return w.scratch
	}
	for n := range k.images {
		image := in.strip(k.image + n)
		b.fill(w, w.scratch[n*b.band.H*b.band.W*b.band.stride:], &image, k.row, k.rows)
	}
	return w.scratch
}

// fill copies what some rows of the grid read into an image of the band.
func (b *blocks) fill(w *worker, band []float32, in *strip, row, rows int) {
	line := b.band.W * b.band.stride
	for y := range (rows-1)*b.strideY + b.spanY {
		b.fillLine(w, band[y*line:][:line], in, row*b.strideY+b.top+y)
	}
}

func (b *blocks) fillLine(w *worker, line []float32, in *strip, y int) {
	first, end, stride := max(-b.left, 0), min(b.in.W-b.left, b.band.W), b.band.stride
	if uint(y) >= uint(b.in.H) || first >= end {
		b.blank(line)
		return
	}
	b.blank(line[:first*stride])
	b.blank(line[end*stride:])
	b.convert(w, rowsOf(line[first*stride:], stride), in.from(y, b.left+first), end-first)
}

// convert copies pixels into the band, in its type.
func (b *blocks) convert(w *worker, to, from operand, pixels int) {
	m := &w.mapping
	m.Operands[0], m.Operands[1], m.Rows, m.Count = to, from, pixels, b.band.C
	switch {
	case b.levels != nil:
		m.Operands[2], m.Operands[3], m.Count = everyRow(b.levels.gains), everyRow(b.levels.zeros), quad*b.band.C
		w.Level(m)
	case b.pairs:
		w.RoundPairs(m)
	default:
		w.apply(w.Copy, pixels, b.in.C, to, from)
	}
}

// blank fills pixels of the band with zeros, in its type.
func (b *blocks) blank(pixels []float32) {
	if b.levels == nil {
		clear(pixels)
		return
	}
	for ; len(pixels) > 0; pixels = pixels[b.band.stride:] {
		copy(pixels, b.levels.blank)
	}
}
