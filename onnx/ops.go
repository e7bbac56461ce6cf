package onnx

import (
	"math"
	"reflect"
	"slices"

	"github.com/darknet/darknet/compute"
)

// translate adds the nodes of one op of an inference pass.
func (t *translator) translate(op compute.Op) {
	switch op := op.(type) {
	case *compute.Conv:
		t.conv(op)
	case *compute.ConvBackward:
		t.deconv(op)
	case *compute.Local:
		t.local(op)
	case *compute.Fold:
		t.fold(op)
	case *compute.Normalize:
		t.normalize(op)
	case *compute.MaxPool:
		t.write(op.Out, t.slide("MaxPool", op.Window, op.In.Shape, op.Out.Shape, []string{t.read(op.In)}), false)
	case *compute.AveragePool:
		t.write(op.Out, t.averagePool(op.Window, op.In, op.Out.Shape), false)
	case *compute.Downsample:
		mean := t.averagePool(block(op.Factor), op.In, op.Out.Shape)
		t.write(op.Out, t.affine(mean, op.Scale*float32(op.Factor*op.Factor), 0), op.Accumulate)
	case *compute.Upsample:
		scales := t.floats([]float32{1, 1, float32(op.Factor), float32(op.Factor)}, 4)
		value := t.with("Resize", []string{t.read(op.In), "", scales}, textAttribute("mode", "nearest"),
			textAttribute("coordinate_transformation_mode", "asymmetric"), textAttribute("nearest_mode", "floor"))
		t.write(op.Out, t.affine(value, op.Scale, 0), op.Accumulate)
	case *compute.Copy:
		value := t.affine(t.read(op.In), op.Scale, 0)
		if op.Keep != 0 {
			value = t.op("Add", value, t.affine(t.read(op.Out), op.Keep, 0))
		}
		t.write(op.Out, value, false)
	case *compute.Fill:
		t.write(op.Out, t.spread(t.scalar(op.Value), op.Out.Shape), false)
	case *compute.Gather:
		t.write(op.Out, t.affine(t.rearranged(op.In, op.Table, op.Out.Shape), op.Scale, 0), op.Accumulate)
	case *compute.Multiply:
		if op.In.Present() {
			t.write(op.Out, t.op("Mul", t.read(op.In), t.read(op.Factor)), op.Accumulate)
		} else {
			t.write(op.Out, t.spread(t.read(op.Factor), op.Out.Shape), op.Accumulate)
		}
	case *compute.Crop:
		cut := t.slice(t.slice(t.read(op.In), 2, (op.In.H-op.Out.H)/2, op.Out.H), 3, (op.In.W-op.Out.W)/2, op.Out.W)
		t.write(op.Out, t.affine(cut, op.Scale, op.Bias), false)
	case *compute.Softmax:
		s := op.In.Shape
		runs := t.reshape(t.affine(t.read(op.In), 1/op.Temperature, 0), op.Groups, s.C/op.Groups, s.H*s.W)
		t.write(op.Out, t.reshape(t.softmax(runs, 2), s.C, s.H, s.W), false)
	case *compute.ChannelNorm:
		t.write(op.Out, t.channelNorm(t.read(op.In), op.Norm), false)
	case *compute.ResponseNorm:
		t.responseNorm(op)
	case *compute.Detect:
		t.detect(op)
	case *compute.TreeSoftmax:
		t.failf("a tree of classes cannot be exported")
	default:
		t.failf("%s cannot be exported", reflect.TypeOf(op).Elem().Name())
	}
}

func (t *translator) fold(op *compute.Fold) {
	scale, bias, mean := t.constant(op.Scale), t.constant(op.Bias), t.constant(op.Mean)
	for c, variance := range t.constant(op.Variance) {
		scale[c] /= float32(math.Sqrt(float64(variance + compute.Epsilon)))
		bias[c] -= mean[c] * scale[c]
	}
	t.parameters[op.OutScale.Buffer], t.parameters[op.OutBias.Buffer] = scale, bias
}

func (t *translator) normalize(op *compute.Normalize) {
	value := t.read(op.In)
	if op.Mean.Present() {
		value = t.op("Div", t.op("Sub", value, t.read(op.Mean)), t.op("Sqrt", t.affine(t.read(op.Variance), 1, compute.Epsilon)))
	}
	if op.Scale.Present() {
		value = t.op("Mul", value, t.read(op.Scale))
	}
	if op.Bias.Present() {
		value = t.op("Add", value, t.read(op.Bias))
	}
	value = t.epilogue(value, op.Activation, op.Residual, op.After)
	if op.Pool {
		value = t.slide("MaxPool", block(2), op.In.Shape, op.Out.Shape, []string{value})
	}
	t.write(op.Out, value, false)
}

// rearranged applies the table of a compute.Gather. Darknet's flattening comes out as a mere Reshape.
func (t *translator) rearranged(in compute.Tensor, table []int32, out compute.Shape) string {
	size := in.H * in.W * in.C
	places, unmoved := make([]int, len(table)), len(table) == size
	for i, from := range table {
		to := firstPlace(i, out)
		if places[to] = size; from >= 0 {
			places[to] = firstPlace(int(from), in.Shape)
		}
		unmoved = unmoved && places[to] == to
	}
	value := t.read(in)
	if !unmoved {
		if value = t.reshape(value, size); slices.Contains(places, size) {
			value = t.op("Pad", value, t.ints(0, 0, 0, 1))
		}
		value = t.gather(value, 1, places...)
	}
	return t.reshape(value, out.C, out.H, out.W)
}

func (t *translator) channelNorm(x string, norm compute.Norm) string {
	channels := intsAttribute("axes", 1)
	switch norm {
	case compute.UnitLength:
		return t.op("Div", x, t.op("Max", t.with("ReduceL2", []string{x}, channels), t.scalar(1e-30)))
	case compute.PositiveShare:
		x = t.op("Relu", x)
	case compute.ShiftedShare:
		x = t.op("Exp", t.op("Sub", x, t.with("ReduceMax", []string{x}, channels)))
	default:
		x = t.op("Exp", x)
	}
	return t.op("Div", x, t.affine(t.op("ReduceSum", x, t.ints(1)), 1, compute.ShareEpsilon))
}

// responseNorm sums the squares by a 1x1 convolution, since Darknet's sum is not that of ONNX's LRN.
func (t *translator) responseNorm(op *compute.ResponseNorm) {
	channels := op.In.C
	band := make([]float32, channels*channels)
	for c := range channels {
		for j := max(c-(op.Size-1)/2, 0); j <= min(c+op.Size/2, channels-1); j++ {
			band[c*channels+j] = 1
		}
		if op.Size/2 < channels {
			band[c*channels+op.Size/2]--
		}
	}
	x := t.read(op.In)
	sums := t.op("Conv", t.op("Mul", x, x), t.floats(band, channels, channels, 1, 1))
	t.write(op.Out, t.op("Mul", x, t.op("Pow", t.affine(sums, op.Alpha, op.Kappa), t.scalar(-op.Beta))), false)
}
