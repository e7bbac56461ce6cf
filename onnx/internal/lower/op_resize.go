package lower

import (
	"math"
	"slices"

	"github.com/darknet/darknet/compute"
)

func init() { operators["Resize"], operators["Upsample"] = (*node).resizeOp, (*node).resizeOp }

// resizeTargets returns the factor and the new size of each axis.
func (n *node) resizeTargets(old bool) (scales []float32, sizes []int) {
	dims, axes := n.in(0).dims(), n.list("axes", noInput)
	if len(axes) == 0 {
		axes = axesFrom(0, len(dims))
	}
	factors, wanted, input := n.attribute("scales").GetFloats(), n.list("", 3), 2
	if old {
		input = 1
	}
	if v := n.optional(input); v != nil {
		factors = n.floats(v)
	}
	if len(wanted) != len(axes) && len(factors) != len(axes) {
		failf("it needs a scale or a size for each of %d axes", len(axes))
	}
	scales, sizes = slices.Repeat([]float32{1}, len(dims)), slices.Clone(dims)
	for i, at := range axes {
		if at = wrapped(at, len(dims)); len(wanted) == len(axes) {
			scales[at], sizes[at] = float32(wanted[i])/float32(dims[at]), wanted[i]
		} else if size := factors[i] * float32(dims[at]); size >= 0 && size <= maxElements {
			scales[at], sizes[at] = factors[i], int(size)
		} else {
			failf("an axis of %d cannot be scaled by %g", dims[at], factors[i])
		}
	}
	if elementCount(checked(sizes)) == 0 {
		failf("its output of %v would be empty", sizes)
	}
	return scales, sizes
}

// resizeOp works on one axis at a time. Like ONNX Runtime it finds the places in float32.
func (n *node) resizeOp() *value {
	x, old := n.ranked(0, 1, maxRank), n.opset < 11
	linear := n.choice("mode", "nearest", "linear") == "linear"
	mapping := n.choice("coordinate_transformation_mode", "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn")
	rounding := n.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
	if n.choice("keep_aspect_ratio_policy", "stretch"); n.int("antialias", 0) != 0 {
		failf("antialias is not supported")
	}
	scales, sizes := n.resizeTargets(old)
	if slices.Equal(sizes, x.dims()) { // ONNX Runtime then ignores the scales
		return x
	}
	for at, size := range x.dims() {
		if scales[at] == 1 {
			continue
		}
		if old {
			if mapping, rounding = "asymmetric", "floor"; scales[at] < 1 {
				rounding = "ceil"
			}
		}
		place := func(i int) float64 {
			return float64(min(max(sourcePlace(mapping, float32(i), scales[at], size, sizes[at]), 0), float32(size-1)))
		}
		if !linear {
			x = n.take(x, at, sizes[at], func(i int) int { return rounded(rounding, place(i)) })
			continue
		}
		lower, upper := allocate[float32](n.lowering, sizes[at]), allocate[float32](n.lowering, sizes[at])
		for i := range upper {
			_, share := math.Modf(place(i))
			lower[i], upper[i] = float32(1-share), float32(share)
		}
		x = x.seenAs(x.view)
		x.sole = false
		weighted := func(rounding string, shares []float32) *value {
			taken := n.take(x, at, sizes[at], func(i int) int { return rounded(rounding, place(i)) })
			return n.binary(compute.Product, taken, n.onAxis(floatsValue(shares, len(shares)), at, x.rank()))
		}
		x = n.binary(compute.Sum, weighted("floor", lower), weighted("ceil", upper))
	}
	return x
}

func sourcePlace(mapping string, at, scale float32, from, to int) float32 {
	switch {
	case mapping == "asymmetric":
		return at / scale
	case mapping == "tf_half_pixel_for_nn":
		return (at + 0.5) / scale
	case mapping != "half_pixel" && to == 1:
		return 0
	case mapping == "align_corners":
		return at * float32(from-1) / float32(to-1)
	}
	return (at+0.5)/scale - 0.5
}

func rounded(rounding string, at float64) int {
	switch rounding {
	case "floor":
		return int(at)
	case "ceil":
		return int(math.Ceil(at))
	case "round_prefer_ceil":
		return int(at + 0.5)
	}
	return int(math.Ceil(at - 0.5))
}
