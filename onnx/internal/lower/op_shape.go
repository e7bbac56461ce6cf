package lower

import (
	"maps"
	"slices"
)

func init() {
	maps.Copy(operators, map[string]operator{
		"Identity": func(n *node) *value { return n.in(0) }, "Dropout": (*node).dropoutOp,
		"Shape": (*node).shapeOp, "Reshape": (*node).reshapeOp, "Flatten": (*node).flattenOp,
		"Squeeze": (*node).squeezeOp, "Unsqueeze": (*node).unsqueezeOp, "Transpose": (*node).transposeOp,
		"Slice": (*node).sliceOp, "Split": (*node).splitOp, "Tile": (*node).tileOp,
		"DepthToSpace": (*node).depthToSpaceOp, "SpaceToDepth": (*node).spaceToDepthOp,
		"Size":   func(n *node) *value { return intsValue([]int64{int64(n.in(0).len())}) },
		"Expand": func(n *node) *value { return expand(n.in(0), broadcastDims(n.in(0).dims(), checked(n.ints(n.in(1))))) },
	})
}

const inTrainingMode = "it was exported in training mode: export the model after eval()"

func (n *node) dropoutOp() *value {
	isZero := func(v *value) bool { return v != nil && slices.Equal(n.floats(v), []float32{0}) }
	if training := n.optional(2); training != nil && !isZero(training) && !isZero(n.optional(1)) {
		failf(inTrainingMode)
	}
	return n.in(0)
}

// clamped is wrapped for the end of a range, which may lie anywhere.
func clamped(at, count, least, most int) int {
	if at < 0 {
		at += count
	}
	return min(max(at, least), most)
}

func (n *node) shapeOp() *value {
	dims := n.in(0).dims()
	rank := len(dims)
	end := clamped(n.int("end", rank), rank, 0, rank)
	dims = dims[clamped(n.int("start", 0), rank, 0, end):end]
	return intsValue(converted[int64](dims), len(dims))
}

func (n *node) reshapeOp() *value {
	x, dims := n.in(0), n.ints(n.in(1))
	for i, size := range dims {
		if size == 0 && i < x.rank() && n.int("allowzero", 0) == 0 {
			dims[i] = x.axes[i].size()
		}
	}
	if free := slices.Index(dims, -1); free >= 0 {
		dims[free] = 1
		dims[free] = x.len() / max(elementCount(dims), 1)
	}
	return n.reshape(x, dims...)
}

func (n *node) flattenOp() *value {
	x := n.in(0)
	at := clamped(n.int("axis", 1), x.rank(), 0, x.rank())
	return n.reshape(x, elementCount(x.dims()[:at]), elementCount(x.dims()[at:]))
}

func (n *node) squeezeOp() *value {
	x := n.in(0)
	axes := axesOf(n.list("axes", 1), x.rank())
	var dims []int
	for at, size := range x.dims() {
		if size != 1 || len(axes) > 0 && !slices.Contains(axes, at) {
			dims = append(dims, size)
		}
	}
	return n.reshape(x, dims...)
}

func (n *node) unsqueezeOp() *value {
	dims, axes := n.in(0).dims(), n.list("axes", 1)
	for _, at := range axesOf(axes, len(dims)+len(axes)) {
		dims = checked(slices.Insert(dims, min(at, len(dims)), 1))
	}
	return n.reshape(n.in(0), dims...)
}

func (n *node) permutation(rank int) []int {
	axes := n.list("perm", noInput)
	if len(axes) == 0 {
		axes = axesFrom(0, rank)
		slices.Reverse(axes)
	}
	return axes
}

func (n *node) transposeOp() *value { return transpose(n.in(0), n.permutation(n.in(0).rank())...) }

func (n *node) sliceOp() *value {
	x, starts, ends, axes, strides := n.in(0), n.list("starts", 1), n.list("ends", 2), n.list("axes", 3), n.list("steps", 4)
	if len(axes) == 0 {
		axes = axesFrom(0, len(starts))
	}
	if len(strides) == 0 {
		strides = slices.Repeat([]int{1}, len(starts))
	}
	if len(ends) != len(starts) || len(axes) != len(starts) || len(strides) != len(starts) || slices.Contains(strides, 0) {
		failf("it needs a start, an end and a step other than 0 for each axis")
	}
	for i, at := range axes {
		at = wrapped(at, x.rank())
		size, stride := x.axes[at].size(), strides[i]
		first := clamped(starts[i], size, 0, size)
		count := (clamped(ends[i], size, 0, size) - first + stride - 1) / stride
		if stride < 0 {
			if ends[i] == farthest { // ONNX Runtime takes the largest number for "to the end" in either direction
				ends[i] = -farthest
			}
			first = clamped(starts[i], size, 0, size-1)
			count = (clamped(ends[i], size, -1, size-1) - first + stride + 1) / stride
		}
		x = n.slice(x, at, first, max(count, 0), stride)
	}
	return x
}

func (n *node) splitOp() *value {
	x, sizes, parts := n.in(0), n.list("split", 1), len(n.proto.GetOutput())
	at := wrapped(n.int("axis", 0), x.rank())
	size := x.axes[at].size()
	for each, even := (size+parts-1)/parts, len(sizes) == 0; even && len(sizes) < parts; {
		sizes = append(sizes, min(each, size-len(sizes)*each))
	}
	var all []*value
	first := 0
	for _, count := range sizes {
		if count < 0 || count > size-first {
			failf("an axis of %d cannot be split into %v", size, sizes[:min(len(sizes), 16)])
		}
		n.charge(stepElements)
		all, first = append(all, n.slice(x, at, first, count, 1)), first+count
	}
	n.later = all[1:]
	return all[0]
}

func (n *node) tileOp() *value {
	x, repeats := n.in(0), checked(n.ints(n.in(1)))
	if len(repeats) != x.rank() || elementCount([]int{x.len(), elementCount(repeats)}) < 1 {
		failf("a tensor of %v cannot be repeated %v times", x.dims(), repeats)
	}
	for at, count := range repeats {
		x = x.seenAs(x.with(at, append(axis{{size: count}}, x.axes[at]...)))
	}
	return x
}

func (n *node) blocks() (x *value, images, channels, height, width, side int) {
	x, side = n.ranked(0, 4, 4), n.int("blocksize", 0)
	if side < 1 || side > maxWindow {
		failf("blocksize cannot be %d", side)
	}
	dims := x.dims()
	return x, dims[0], dims[1], dims[2], dims[3], side
}

func (n *node) depthToSpaceOp() *value {
	x, images, channels, height, width, side := n.blocks()
	if channels /= side * side; n.choice("mode", "DCR", "CRD") == "DCR" {
		x = transpose(n.reshape(x, images, side, side, channels, height, width), 0, 3, 4, 1, 5, 2)
	} else {
		x = transpose(n.reshape(x, images, channels, side, side, height, width), 0, 1, 4, 2, 5, 3)
	}
	return n.reshape(x, images, channels, height*side, width*side)
}

func (n *node) spaceToDepthOp() *value {
	x, images, channels, height, width, side := n.blocks()
	if x = n.reshape(x, images, channels, height/side, side, width/side, side); n.choice("mode", "DCR", "CRD") == "DCR" {
		x = transpose(x, 0, 3, 5, 1, 2, 4)
	} else {
		x = transpose(x, 0, 1, 3, 5, 2, 4)
	}
	return n.reshape(x, images, channels*side*side, height/side, width/side)
}
