package check

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/darknet/darknet/compute"
)

// output is a tensor that a case writes.
type output struct {
	compute.Tensor
	name  string
	bound float64
	// leeway is how far whole numbers may be off. An unread output need not be written at all.
	leeway float32
	unread bool
}

// arithmeticBound is the error that an op's float32 arithmetic may have.
func arithmeticBound(op compute.Op) float64 {
	switch op.(type) {
	case *compute.Fill, *compute.MaxPool:
		return 0
	case *compute.Copy, *compute.Gather, *compute.Upsample, *compute.Downsample, *compute.MaxPoolBackward:
		return 1e-6
	case *compute.Conv, *compute.ConvBackward, *compute.ConvWeightDelta, *compute.Moments, *compute.NormalizeBackward:
		return 1e-4 // long sums, in an order of the device's choice
	case *compute.Warp:
		return 2e-4 // a coordinate's last bit, on a picture of noise
	}
	return 2e-5
}

// roundoff is the largest relative error of storing a value.
func roundoff(t compute.Type) float64 {
	switch t {
	case compute.BFloat16:
		return 0x1p-8
	case compute.Float16:
		return 0x1p-11
	}
	return 0
}

// outputs lists what a case writes. An op inherits the bounds of the results that it reads, and
// where those are rounded the two sides may round to neighbours.
func outputs(b *Builder, c Case) []output {
	var list []output
	for _, op := range b.ops {
		names := map[*compute.Tensor]string{}
		value := reflect.ValueOf(op).Elem()
		eachTensor(value, value.Type().Name(), func(name string, t *compute.Tensor) { names[t] = name })
		bound := arithmeticBound(op)
		if c.Bound != 0 {
			bound = c.Bound
		}
		op.Operands(func(t *compute.Tensor, access compute.Access) {
			for i := range list {
				if earlier := &list[i]; access&compute.Reads != 0 && earlier.Buffer == t.Buffer {
					step := 2 * roundoff(roundedTo(op, *t, b.Format))
					earlier.bound = max(earlier.bound, step+arithmeticBound(op))
					bound = max(bound, earlier.bound)
				}
			}
		})
		op.Operands(func(t *compute.Tensor, access compute.Access) {
			if access&compute.Writes != 0 {
				list = slices.DeleteFunc(list, func(o output) bool { return o.Tensor == *t })
				list = append(list, output{Tensor: *t, name: names[t], bound: bound + roundoff(t.Type)})
			}
		})
		if op, is := op.(*compute.Quantize); is {
			if from := slices.IndexFunc(list, func(o output) bool { return o.Tensor == op.In }); from >= 0 {
				list[from].unread, list[len(list)-1].leeway = op.Last, 1
			}
		}
	}
	return list
}

// roundedTo is the type whose precision an op sees one of its inputs in.
func roundedTo(op compute.Op, t compute.Tensor, format compute.Format) compute.Type {
	if !isHalf(t.Type) && slices.Contains(factors(op), t) {
		return format.Arithmetic
	}
	return t.Type
}

// compare returns the largest error of an output: a difference over the sum of the expected value's
// size and the tensor's root mean square. Integers must be within the leeway.
func compare(o output, got, want []byte, wantType compute.Type, outliers float64) (float64, error) {
	gotSize, wantSize := o.Type.Size(), wantType.Size()
	var squares float64
	eachElement(o.Tensor, func(_, at int) {
		if w := float64(wantType.Get(want[at*wantSize:])); math.Abs(w) < math.MaxFloat32 {
			squares += w * w
		}
	})
	typical := math.Sqrt(squares/float64(max(o.Len(), 1))) + 1e-30
	whole := o.Type == compute.Uint8 || o.Type == compute.Int32

	var largest float64
	var misses, worst, worstAt int
	eachElement(o.Tensor, func(i, at int) {
		g, w := o.Type.Get(got[at*gotSize:]), wantType.Get(want[at*wantSize:])
		if g == w || o.unread || max(g-w, w-g) <= o.leeway || math.IsInf(float64(g), 0) && g == rounded(w, o.Type) {
			return
		}
		e := math.Abs(float64(g)-float64(w)) / (math.Abs(float64(w)) + typical)
		if whole {
			e = 1
		} else if math.IsNaN(e) {
			e = math.Inf(1)
		}
		if e > o.bound {
			misses++
		}
		if e > largest {
			largest, worst, worstAt = e, i, at
		}
	})
	if float64(misses) <= outliers*float64(o.Len()) && !math.IsInf(largest, 1) {
		return min(largest, o.bound), nil
	}
	pixel := worst / o.C
	return largest, fmt.Errorf("%s (%v %v): %d of %d elements miss the bound %.2g; image %d, row %d, column %d, channel %d is %g, not %g",
		o.name, o.Shape, o.Type, misses, o.Len(), o.bound, pixel/o.W/o.H, pixel/o.W%o.H, pixel%o.W, worst%o.C,
		o.Type.Get(got[worstAt*gotSize:]), wantType.Get(want[worstAt*wantSize:]))
}

// strayWrite reports the first change to an array outside the outputs.
func strayWrite(a *array, written []output, before, after []byte) error {
	size := a.whole.Type.Size()
	allowed, name := before, fmt.Sprintf("tensor %d, an input,", a.id)
	for _, o := range written {
		if arrayOf(o.Tensor) != a {
			continue
		}
		allowed, name = slices.Clone(allowed), o.name
		for pixel := range o.Pixels() {
			start := (o.Offset + pixel*o.Stride) * size
			copy(allowed[start:start+o.C*size], after[start:])
		}
	}
	if bytes.Equal(allowed, after) {
		return nil
	}
	at := 0
	for allowed[at] == after[at] {
		at++
	}
	return fmt.Errorf("stray write: %s changed %d elements from its start (%v, stride %d)",
		name, at/size-a.whole.Offset, a.whole.Shape, a.whole.Stride)
}
