package host

import "github.com/darknet/darknet/compute"

func init() { accelerate(fastWarp) }

func fastWarp(d *device, op *compute.Warp) (string, kernel) { return d.alone(d.warpRows(op)) }

func (d *device) warpRows(op *compute.Warp) *rowOp {
	pixels, patches := elements[uint8](op.Pixels), patchesOf(op)
	d.needScratch((1 + 2*mostShrinking) * op.Out.W * op.Out.C)
	return &rowOp{output: op.Out, work: 8 * mapWork, build: simply("warp", func(w *worker, at *strips, y, end int) {
		for ; y < end; y++ {
			w.paintRow(op, patches[at.image*op.PatchesPerImage:][:op.PatchesPerImage], pixels, &at.out, y)
		}
	})}
}

func (w *worker) paintRow(op *compute.Warp, patches []compute.Patch, pixels []uint8, out *strip, y int) {
	channels := op.Out.C
	w.with(0).apply(w.Fill, op.Out.W, channels, out.from(y, 0))
	for i := range patches {
		patch := &patches[i]
		left, right := max(int(patch.Left), 0), min(int(patch.Right), op.Out.W)
		if y < int(patch.Top) || y >= int(patch.Bottom) || left >= right {
			continue
		}
		to, colours := out.from(y, left), w.scratch[:(right-left)*channels]
		if patch.Width == 0 {
			w.with(patch.Fill).apply(w.Fill, 1, len(colours), everyRow(colours))
		} else {
			pixels := shifted(op, patch, pixels)
			if patch.Encoding != compute.Interleaved && channels == 3 {
				planarRow(patch, pixels, left, y, colours)
			} else if !w.uprightRow(patch, pixels, left, y, channels, colours, w.scratch[len(colours):]) {
				sampleRow(patch, pixels, left, y, channels, colours)
			}
			w.distortRow(patch, channels, colours, w.scratch[len(colours):])
		}
		w.with(1-patch.Transparency, patch.Transparency).apply(w.Blend, right-left, channels, to, rowsOf(colours, channels), to)
	}
}

// distortRow is distort for a row of colours. It needs as much room again.
func (w *worker) distortRow(patch *compute.Patch, channels int, colours, room []float32) {
	count := len(colours) / channels
	switch {
	case !distorts(patch):
	case channels != 3:
		w.with(patch.Exposure).apply(w.Scale, 1, len(colours), everyRow(colours), everyRow(colours))
		w.with(0, 0, 1).apply(w.Bounded, 1, len(colours), everyRow(colours), everyRow(colours))
	default:
		transpose(room, count, colours, 3, count, 3)
		red, green, blue := room[:count], room[count:][:count], room[2*count:][:count]
		w.with(patch.Hue, patch.Saturation, patch.Exposure).apply(w.Distort, 1, count, everyRow(red), everyRow(green), everyRow(blue))
		for x := range red {
			*(*[3]float32)(colours[3*x:]) = [3]float32{red[x], green[x], blue[x]}
		}
	}
}

// mostShrinking is the most source pixels for each output pixel that are worth converting in whole lines.
const mostShrinking = 8

// uprightRow is sampleRow for a row of three colours that is not turned, and reports whether it is
// one. It blends two lines of the picture in room, and then goes along the result.
func (w *worker) uprightRow(patch *compute.Patch, pixels []uint8, left, y, channels int, colours, room []float32) bool {
	m, count, line := &patch.Matrix, len(colours)/channels, int(patch.Width)*channels
	across, v, lastX := m[1]*float32(y), m[4]*float32(y)+m[5], float32(patch.Width-1)
	from, to := m[0]*float32(left)+across+m[2], m[0]*float32(left+count-1)+across+m[2]
	from, to = max(min(from, to), 0), min(max(from, to)+1, lastX)
	inside := from < to && v >= 0 && v < float32(patch.Height-1) && int(patch.Offset)+int(patch.Height)*line <= len(pixels)
	if channels != 3 || m[3] != 0 || !inside || to-from+2 > float32(mostShrinking*count) {
		return false
	}
	first, row := int(from), int(v)
	size, start, lower := 3*(int(to)+1-first), int(patch.Offset)+row*line+3*first, v-float32(row)
	blend, below := everyRow(room), everyRow(room[size:])
	w.with(1).apply(w.Widen, 1, size, blend, bytesFrom(&pixels[start]))
	w.apply(w.Widen, 1, size, below, bytesFrom(&pixels[start+line]))
	w.with((1-lower)/255, lower/255).apply(w.Blend, 1, size, blend, blend, below)
	least, limit := float32(first), float32(int(to))
	for i := range count {
		colour, u := (*[3]float32)(colours[3*i:]), m[0]*float32(left+i)+across+m[2]
		if u < least || u >= limit {
			sampleRow(patch, pixels, left+i, y, channels, colour[:])
			continue
		}
		pair, right := (*[6]float32)(room[3*(int(u)-first):]), u-float32(int(u))
		colour[0], colour[1], colour[2] = pair[0]+right*(pair[3]-pair[0]), pair[1]+right*(pair[4]-pair[1]), pair[2]+right*(pair[5]-pair[2])
	}
	return true
}

// byteLevels spares a conversion and a division for each byte.
var byteLevels = func() (levels [256]float32) {
	for i := range levels {
		levels[i] = float32(i) / 255
	}
	return levels
}()

// sampleRow is sample for the pixels of a row from left on. It hands those at the picture's edge to sample.
func sampleRow(patch *compute.Patch, pixels []uint8, left, y, channels int, colours []float32) {
	m, line := &patch.Matrix, int(patch.Width)*channels
	lastX, lastY := float32(patch.Width-1), float32(patch.Height-1)
	whole := int(patch.Offset)+int(patch.Height)*line <= len(pixels)
	for x := left; len(colours) > 0; x, colours = x+1, colours[channels:] {
		colour := colours[:channels]
		u, v := m[0]*float32(x)+m[1]*float32(y)+m[2], m[3]*float32(x)+m[4]*float32(y)+m[5]
		if inside := whole && u >= 0 && v >= 0 && u <= lastX && v <= lastY; !inside {
			if patch.Border == compute.BorderFill && (u <= -1 || v <= -1 || u >= lastX+1 || v >= lastY+1) {
				for c := range colour {
					colour[c] = patch.Fill
				}
			} else {
				sample(patch, pixels, x, y, colour)
			}
			continue
		}
		column, row := int(u), int(v)
		right, lower := u-float32(column), v-float32(row)
		start := int(patch.Offset) + row*line + column*channels
		switch {
		case right == 0 && lower == 0:
			for c, level := range pixels[start:][:len(colour)] {
				colour[c] = byteLevels[level]
			}
		case u == lastX || v == lastY:
			sample(patch, pixels, x, y, colour)
		case channels == 3:
			above, below := (*[6]uint8)(pixels[start:]), (*[6]uint8)(pixels[start+line:])
			d := right * lower
			b, c := right-d, lower-d
			a, rgb := 1-right-c, (*[3]float32)(colour)
			rgb[0] = a*byteLevels[above[0]] + b*byteLevels[above[3]] + (c*byteLevels[below[0]] + d*byteLevels[below[3]])
			rgb[1] = a*byteLevels[above[1]] + b*byteLevels[above[4]] + (c*byteLevels[below[1]] + d*byteLevels[below[4]])
			rgb[2] = a*byteLevels[above[2]] + b*byteLevels[above[5]] + (c*byteLevels[below[2]] + d*byteLevels[below[5]])
		default:
			above, below := pixels[start:][:2*channels], pixels[start+line:][:2*channels]
			for c := range colour {
				colour[c] = (1-lower)*((1-right)*byteLevels[above[c]]+right*byteLevels[above[channels+c]]) +
					lower*((1-right)*byteLevels[below[c]]+right*byteLevels[below[channels+c]])
			}
		}
	}
}
