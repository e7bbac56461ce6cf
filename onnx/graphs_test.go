package onnx_test

import (
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"google.golang.org/protobuf/proto"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/onnx"
	"github.com/darknet/darknet/onnx/internal/onnxpb"
)

// graphOf builds a model from statements with semicolons between them:
//
//	opset 11               17 without it
//	in x 1,3,8,8           an input; 0 is a free size
//	out y z                the outputs; the last node's without it
//	meta key value
//	y,z = Operator inputs... key=value...
//
// An input is a name, _ for none, w(2,3) for random weights, p(2,3) for positive ones, [1,2] for
// integers, (1.5,2) for floats, or one number. A value that is a list has a comma.
func graphOf(text string) *onnxpb.Model {
	g := &onnxpb.Graph{Name: new("test")}
	model := &onnxpb.Model{IrVersion: new(int64(8)), Graph: g, OpsetImport: []*onnxpb.OperatorSet{{Version: new(int64(17))}}}
	var outputs []string
	for statement := range strings.SplitSeq(text, ";") {
		switch words := strings.Fields(statement); words[0] {
		case "opset":
			model.OpsetImport[0].Version = &numbers[int64](words[1])[0]
		case "in":
			g.Input = append(g.Input, port(words[1], numbers[int64](words[2])))
		case "out":
			outputs = words[1:]
		case "meta":
			model.Metadata = append(model.Metadata, &onnxpb.Entry{Key: &words[1], Value: new(strings.Join(words[2:], " "))})
		default:
			node := &onnxpb.Node{Output: strings.Split(words[0], ","), OpType: &words[2]}
			for _, word := range words[3:] {
				if key, value, is := strings.Cut(word, "="); is {
					node.Attribute = append(node.Attribute, attribute(key, value))
				} else {
					node.Input = append(node.Input, operand(g, word))
				}
			}
			g.Node, outputs = append(g.Node, node), node.Output
		}
	}
	for _, name := range outputs {
		g.Output = append(g.Output, port(name, nil))
	}
	return model
}

func numbers[T int64 | float32](list string) (values []T) {
	for word := range strings.FieldsSeq(strings.NewReplacer(",", " ", "(", " ", ")", " ", "[", " ", "]", " ").Replace(list)) {
		value, err := strconv.ParseFloat(word, 64)
		if err != nil {
			return nil
		}
		number := T(value)
		if whole, err := strconv.ParseInt(word, 10, 64); err == nil {
			number = T(whole) // float64 rounds the largest
		}
		values = append(values, number)
	}
	return values
}

func port(name string, dims []int64) *onnxpb.Port {
	tensor := &onnxpb.TensorType{Element: onnxpb.Element_FLOAT.Enum()}
	for _, size := range dims {
		if tensor.Shape == nil {
			tensor.Shape = &onnxpb.Shape{}
		}
		dimension := &onnxpb.Dimension{}
		if size > 0 {
			dimension.Value = &size
		}
		tensor.Shape.Dim = append(tensor.Shape.Dim, dimension)
	}
	return &onnxpb.Port{Name: &name, Type: &onnxpb.Type{Tensor: tensor}}
}

func attribute(key, value string) *onnxpb.Attribute {
	a := &onnxpb.Attribute{Name: &key}
	switch ints := numbers[int64](value); {
	case ints == nil:
		a.Kind, a.S = onnxpb.Attribute_STRING.Enum(), []byte(value)
	case strings.Contains(value, ","):
		a.Kind, a.Ints = onnxpb.Attribute_INTS.Enum(), ints
	case strings.Contains(value, "."):
		a.Kind, a.F = onnxpb.Attribute_FLOAT.Enum(), &numbers[float32](value)[0]
	default:
		a.Kind, a.I = onnxpb.Attribute_INT.Enum(), &ints[0]
	}
	return a
}

func operand(g *onnxpb.Graph, word string) string {
	tensor := &onnxpb.Tensor{Name: new(fmt.Sprint("c", len(g.Initializer))), Element: onnxpb.Element_FLOAT.Enum()}
	switch list := numbers[float32](word); {
	case word == "_":
		return ""
	case strings.HasPrefix(word, "w("), strings.HasPrefix(word, "p("):
		tensor.Dims = numbers[int64](word[1:])
		count, low := 1, map[byte]float32{'w': -0.5, 'p': 0.5}[word[0]]
		for _, size := range tensor.Dims {
			count *= int(size)
		}
		tensor.RawData = compute.Bytes(randomValues(tensor.GetName(), count, low, low+1))
	case word[0] == '[', list != nil && !strings.ContainsAny(word, ".("):
		tensor.Element, tensor.Int64Data = onnxpb.Element_INT64.Enum(), numbers[int64](word)
	case list == nil:
		return word
	default:
		tensor.FloatData = list
	}
	if word[0] == '[' || word[0] == '(' {
		tensor.Dims = []int64{int64(len(tensor.Int64Data) + len(tensor.FloatData))}
	}
	g.Initializer = append(g.Initializer, tensor)
	return tensor.GetName()
}

func randomValues(name string, count int, low, high float32) []float32 {
	values, stream := make([]float32, count), compute.NewStream(uint64(crc32.ChecksumIEEE([]byte(name))), 0, 0)
	for i := range values {
		values[i] = low + (high-low)*stream.Uniform(uint32(i))
	}
	return values
}

func encoded(t *testing.T, model *onnxpb.Model) []byte { return must(proto.Marshal(model))(t) }

func openBytes(content []byte) (*onnx.File, error) {
	return onnx.OpenFS(fstest.MapFS{"test.onnx": {Data: content}}, "test.onnx")
}

func opened(t *testing.T, text string) *onnx.File {
	t.Helper()
	return must(openBytes(encoded(t, graphOf(text))))(t)
}

// inputsOf gives free sizes the value 6.
func inputsOf(file *onnx.File) (inputs []onnx.Array) {
	for _, port := range file.Inputs() {
		count := 1
		for i := range port.Shape {
			if port.Shape[i] == 0 {
				port.Shape[i] = 6
			}
			count *= port.Shape[i]
		}
		inputs = append(inputs, onnx.Array{Name: port.Name, Shape: port.Shape, Values: randomValues(port.Name, count, -2, 2)})
	}
	return inputs
}

// stem makes x channels last, as it is inside any network.
const stem = "in image 1,3,6,10; x = Conv image w(8,3,3,3) w(8) pads=1,1,1,1; "

// graphs has what exporters write, and the operators' rarer attributes.
var graphs = map[string]string{
	"residual block": stem + "a = Relu x; b = Conv a w(8,8,3,3) w(8) pads=1,1,1,1; c = BatchNormalization b w(8) w(8) w(8) p(8) epsilon=0.001; " +
		"d = Add a c; e = Relu d; f = GlobalAveragePool e; g = Flatten f; y = Gemm g w(5,8) w(5) transB=1",
	"squeeze and excite": stem + "s = Sigmoid x; a = Mul x s; m = ReduceMean a axes=2,3; c = Conv m w(8,8,1,1) w(8); " +
		"h = HardSigmoid c alpha=0.16666667; y = Mul h a",
	"convnext": "opset 13; " + stem + "d = Conv x w(8,1,7,7) group=8 pads=3,3,3,3; t = Transpose d perm=0,2,3,1; m = ReduceMean t axes=-1,; " +
		"u = Sub t m; q = Pow u 2.0; v = ReduceMean q axes=-1,; e = Add v 0.000001; r = Sqrt e; n = Div u r; n1 = Mul n p(8); n2 = Add n1 w(8); " +
		"l = MatMul n2 w(8,16); l1 = Add w(16) l; g = Div l1 1.4142135; g1 = Erf g; g2 = Add g1 1.0; g3 = Mul l1 g2; g4 = Mul g3 0.5; " +
		"k = MatMul g4 w(16,8); k1 = Add k w(8); k2 = Transpose k1 perm=0,3,1,2; k3 = Mul p(8,1,1) k2; y = Add k3 x",
	"split and join": stem + "a,b = Split x [4,4] axis=1; c = Conv b w(4,4,3,3) pads=1,1,1,1; d = Add b c; j = Concat a b d axis=1; y = Conv j w(4,12,1,1)",
	"upsample and join": stem + "p = MaxPool x kernel_shape=2,2 strides=2,2; u = Resize p _ (1,1,2,2) coordinate_transformation_mode=asymmetric nearest_mode=floor; " +
		"j = Concat u x axis=1; c = Conv j w(4,16,1,1); y = Conv c w(4,4,3,3)",
	"attention": stem + "r = Reshape x [1,2,4,60]; q,k,v = Split r [1,1,2] axis=2; t = Transpose q perm=0,1,3,2; s = MatMul t k; s1 = Mul s 0.3; " +
		"a = Softmax s1; u = Transpose a perm=0,1,3,2; o = MatMul v u; b = Reshape o [1,4,6,10]; y = Conv b w(3,4,3,3)",
	"box distribution": stem + "p = MaxPool x kernel_shape=2,2 strides=2,2; a = Reshape x [1,8,-1]; b = Reshape p [1,8,-1]; j = Concat a b axis=2; " +
		"r = Reshape j [1,2,4,75]; t = Transpose r perm=0,2,1,3; s = Softmax t axis=1; c = Conv s w(1,4,1,1); d = Reshape c [1,2,75]; " +
		"e = Sub w(1,2,75) d; f = Mul e p(1,75); y = Concat f j axis=1",
	"anchor head": stem + "r = Reshape x [1,2,4,6,10]; t = Transpose r perm=0,1,3,4,2; s = Sigmoid t; a,b = Split s [2,2] axis=4; " +
		"c = Add a w(1,2,6,10,2); d = Pow b 2.0; e = Mul d p(1,2,1,1,2); j = Concat c e axis=4; y = Reshape j [1,-1,4]",
	"shape arithmetic": "in x 0,4,0,0; s = Shape x; n = Gather s 0; h = Gather s -2; half = Div h 2; u = Unsqueeze n [0]; v = Unsqueeze half [0]; " +
		"to = Concat u v [-1] axis=0; r = Reshape x to; g = Range 0 half 1; sums = CumSum g 0; f = Cast sums to=1; c = Unsqueeze f [1]; a = Add r c; " +
		"one = Mod to [5]; same = Equal one [4]; w = Where same [1] to; z = ConstantOfShape w; y = Add a z",
	"shuffle":      stem + "r = Reshape x [1,2,4,6,10]; t = Transpose r perm=0,2,1,3,4; s = Reshape t [1,8,6,10]; a = Slice s [1] [6] [1]; y = Conv a w(2,5,1,1)",
	"focus":        "in x 1,3,6,8; a = Slice x [0,0] [99,99] [2,3] [2,2]; b = Slice x [1,-1] [99,-99] [2,3] [2,-2]; j = Concat a b axis=1; y = Conv j w(4,6,3,3)",
	"same padding": stem + "p = Pad x [0,0,0,1,0,0,1,2]; a = Conv p w(4,8,3,3) strides=2,2; b = Conv x w(4,4,2,3) group=2 strides=2,3 auto_pad=SAME_LOWER; out a b p",
	"pads":         stem + "a = Pad x [0,0,2,1,0,0,1,3] mode=reflect; b = Pad x [0,1,-1,0,0,0,2,1] mode=edge; c = Pad x [0,2,1,0,0,1,0,-2] 1.5; out a b c",
	"pools": stem + "a = MaxPool x kernel_shape=3,3 strides=2,2 ceil_mode=1; b = AveragePool x kernel_shape=3,2 pads=1,1,1,0 strides=2,2 count_include_pad=1; " +
		"c = AveragePool x kernel_shape=3,3 pads=1,1,1,1 strides=2,2 ceil_mode=1; d = GlobalMaxPool x; e = MaxPool x kernel_shape=2,2 dilations=2,2; out a b c d e",
	"deconvolution": stem + "a = ConvTranspose x w(8,3,3,3) w(6) group=2 strides=2,2 pads=1,1,1,1 output_padding=1,1; b = ConvTranspose x w(8,4,2,2) strides=2,2; out a b",
	"one axis":      "in x 2,3,11; a = Conv x w(4,3,3) w(4) dilations=2, pads=1,2; b = MaxPool a kernel_shape=2,; y = InstanceNormalization b w(4) w(4)",
	"resizes": stem + "a = Resize x _ (1,1,2,2) coordinate_transformation_mode=asymmetric nearest_mode=floor; b = Resize x _ _ [1,8,9,7]; " +
		"c = Resize x _ _ [1,8,13,4] mode=linear; d = Resize x _ (1,1,2,1.5) mode=linear coordinate_transformation_mode=align_corners; out a b c d",
	"old operators": "opset 9; " + stem + "a = Upsample x (1,1,2,3); b = Slice x starts=1, ends=4, axes=3,; c = Softmax b axis=2; d = Clip x min=-0.5 max=1.0; out a c d",
	"reductions": stem + "a = ReduceSum x [1] keepdims=0; b = ReduceMax x axes=1,3; c = ReduceL2 x axes=2,3; d = ReduceMin x; e = LogSoftmax x axis=2; " +
		"f = LayerNormalization x p(6,10) w(6,10) axis=2; g = Div x c; h = LRN x size=5 alpha=0.5; out a b d e f g h",
	"activations": "opset 20; " + stem + "a = LeakyRelu x alpha=0.2; b = PRelu x w(8,1,1); c = HardSigmoid x; d = Elu x alpha=0.5; e = Selu x; f = Softplus x; " +
		"g = Gelu x; h = Gelu x approximate=tanh; i = Mish x; j = HardSwish x; k = Clip x 0.0 6.0; l = Tanh f; m = Mul x l; y = Concat a b c d e f g h i j k m axis=1",
	"arithmetic":    "in a 2,3,4; in b 3,1; c = Max a b 0.3; d = Abs a; e = Pow d b; f = Neg b; g = Exp f; h = Div e g; i = Ceil a; j = Reciprocal c; k = Sum h i j; y = Log c; out k y",
	"shared affine": stem + "a = Mul x p(8,1,1); b = Add x w(8,1,1); c = Sub a w(8,1,1); d = Div c 3.0; out x b d",
	"moves": stem + "a = DepthToSpace x blocksize=2; b = DepthToSpace x blocksize=2 mode=CRD; c = SpaceToDepth x blocksize=2; d = Tile x [2,1,1,2]; " +
		"e = Gather x [5,0,-1,0] axis=1; f = Gather x 2 axis=2; g = Expand f [2,1,1,1]; h = Identity image; out a b c d e g h",
	"whole numbers": "opset 18; in x 4; a = Cast [-7,3,300,8] to=2; b = Cast [-7,3,300,8] to=3; c = Pow [2,3,9,17] 0.5; " +
		"d = ReduceProd [1,2,3,4] noop_with_empty_axes=1; i = Cast [-7,3,5,9] to=6; r = Relu i; m = ReduceMean i; e = Div r m; " +
		"af = Cast a to=1; bf = Cast b to=1; cf = Cast c to=1; df = Cast d to=1; ef = Cast e to=1; out af bf cf df ef",
	"chosen end":      "in x 6; same = Equal [1] [1]; end = Where same [9223372036854775807] [2]; a = Slice x [1] end; b = Slice x [4] end [0] [-1]; out a b",
	"norm by place":   "opset 7; in x 1,2,3; y = BatchNormalization x w(2,3) w(2,3) w(2,3) p(2,3) spatial=0",
	"idle attributes": "opset 24; in x 1,2,4,7; a = Resize x _ (1,1,1.1,1) mode=linear; b = Swish x alpha=0.0; out a b",
	"products": "in a 2,3,4; in b 4,5; c = MatMul a b; d = MatMul w(6,3) a; e = MatMul a w(4); f = MatMul w(2,2,3) a; g = Gemm b b w(5) transA=1 alpha=0.5 beta=2.0; " +
		"h = Concat w(2,1,4) a axis=1; out c d e f g h",
}
