package detect

import (
	"fmt"
	"io"
)

// WriteLabels writes detections as a YOLO label file, one `class x y w h` a line, fit to train on:
// boxes are clipped to the image, and a box found under several classes keeps the first, which in
// Resolve's order is the most probable.
func WriteLabels(w io.Writer, detections []Detection) error {
	const smallest = 1e-4 // that four decimals can hold
	var lines []byte
	written := map[Box]bool{}
	for _, d := range detections {
		if b := d.clipped(); b.W >= smallest && b.H >= smallest && !written[d.Box] {
			written[d.Box] = true
			lines = fmt.Appendf(lines, "%d %.4f %.4f %.4f %.4f\n", d.Class, b.X, b.Y, b.W, b.H)
		}
	}
	_, err := w.Write(lines)
	return err
}

// clipped returns the part of a box that lies in the image. Its size is not positive if there is none.
func (b Box) clipped() Box {
	left, right := max(b.X-b.W/2, 0), min(b.X+b.W/2, 1)
	top, bottom := max(b.Y-b.H/2, 0), min(b.Y+b.H/2, 1)
	return Box{(left + right) / 2, (top + bottom) / 2, right - left, bottom - top}
}
