package onnx_test

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/darknet/darknet/compute"
	"github.com/darknet/darknet/nn"
	"github.com/darknet/darknet/onnx"
	"github.com/darknet/darknet/onnx/internal/onnxpb"
)

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func networkOf(content []byte, settings ...string) (*nn.Network, error) {
	file, err := openBytes(content)
	if err != nil {
		return nil, err
	}
	return file.Network(settings...)
}

func TestBadGraphsAreRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		stem + "unused = LSTM x; a = TopK x; b = Less a x; c = TopK b; y = GridSample c":   "not supported: GridSample, Less (except on constants), TopK",
		"opset 6; " + stem + "y = Relu x":                                                  "operator set 6",
		stem + "y = Conv x w(2,5,1,1)":                                                     `test.onnx: the Conv that makes "y": weights of [2 5 1 1]`,
		stem + "y = Add x later; later = Relu x; out y":                                    `nothing before it makes "later"`,
		stem + "y = Dropout x 0.5 1":                                                       "training mode",
		"opset 9; in x 1,2,3; y,a,b,c,d = BatchNormalization x w(2) w(2) w(2) p(2); out y": "training mode",
		stem + "c = Cast (0.5) to=19; y = Add x c":                                         "a cast to the type",
		stem + "y = Reshape x [7,-1]":                                                      "cannot become",
		stem + "y = Resize x _ (1,1,2,2) mode=cubic":                                       `mode="cubic"`,
		stem + "y = Expand x [999999,8,6,10]":                                              "more than 8 axes or 268435456 values",
		stem + "r = Range 0 200000000 1; y = Gather x r":                                   "far more memory than its file",
		stem + "c = ConstantOfShape [20000000,8,1,1]; y = Conv x c":                        "far more memory than its file",
	} {
		_, err := networkOf(encoded(t, graphOf(text)))
		expectError(t, err, want)
	}
}

func TestBadFilesAndSettingsAreRefused(t *testing.T) {
	good, lying := encoded(t, graphOf(graphs["residual block"])), graphOf(graphs["residual block"])
	lying.Graph.Initializer[0].Dims[0] = 1 << 20
	emptyNodes := protowire.AppendBytes([]byte{7<<3 | 2}, bytes.Repeat([]byte{1<<3 | 2, 0}, 3<<20))
	for want, content := range map[string][]byte{
		"not an ONNX model": []byte("<html>"), "cut short": good[:len(good)/2], "216 values, but its shape": encoded(t, lying), "more than 2097152 nodes": emptyNodes,
		"git lfs pull": []byte("version https://git-lfs.github.com/spec/v1\n"),
	} {
		_, err := networkOf(content)
		expectError(t, err, want)
	}
	for setting, want := range map[string]string{
		"width=11": "test.onnx: the model's width is fixed at 10", "classes=3": "a key of an ONNX model", "input_std=0": "cannot be 0", "input_mean=1,2": "3 channels",
	} {
		_, err := networkOf(good, setting)
		expectError(t, err, want)
	}
	expectError(t, must(opened(t, graphs["convnext"]).Network())(t).Unusable(), "neither classes nor boxes")
	expectError(t, must(opened(t, graphs["arithmetic"]).Network())(t).Unusable(), "does not take one picture")
	_, err := modelOf(t, must(openBytes(good))(t), openHost(t)).Weights()
	expectError(t, err, "is an ONNX model")
}

func TestATensorThatNothingReadsMayHaveAnyType(t *testing.T) {
	model := graphOf("in x 2; in spare 1; s = Shape w(3); y = Add x (1,2); out y s")
	model.Graph.Initializer = append(model.Graph.Initializer, &onnxpb.Tensor{Name: new("spare"), Element: onnxpb.Element_STRING.Enum()})
	outputs := run(t, must(openBytes(encoded(t, model)))(t), openHost(t), []onnx.Array{{Shape: []int{2}, Values: []float32{10, 20}}})
	expectClose(t, "y and s", slices.Concat(outputs[0].Values, outputs[1].Values), []float32{11, 22, 3})
}

func TestExternalDataStaysInItsFolder(t *testing.T) {
	outer := t.TempDir()
	folder, data := filepath.Join(outer, "model"), compute.Bytes([]float32{9, 1, 2})
	check(t, os.Mkdir(folder, 0o700))
	check(t, os.WriteFile(filepath.Join(outer, "outside"), data, 0o600))
	check(t, os.WriteFile(filepath.Join(folder, "inside"), data, 0o600))
	check(t, os.WriteFile(filepath.Join(folder, "short"), data[:8], 0o600))
	check(t, os.Symlink("../outside", filepath.Join(folder, "link")))
	for location, want := range map[string]string{
		"./inside": "", "../outside": "outside the model's folder", filepath.Join(outer, "outside"): "outside the model's folder",
		"link": "must lie in the model's folder", "short": "cut short", "absent": "no such file",
	} {
		model, path := graphOf("in x 2; y = Add x w(2)"), filepath.Join(folder, "model.onnx")
		tensor := model.Graph.Initializer[0]
		tensor.RawData, tensor.ExternalData = nil, []*onnxpb.Entry{{Key: new("location"), Value: &location}, {Key: new("offset"), Value: new("4")}}
		check(t, os.WriteFile(path, encoded(t, model), 0o600))
		file, err := onnx.Open(path)
		if want != "" {
			expectError(t, err, want)
			continue
		}
		check(t, err)
		expectClose(t, "y", run(t, file, openHost(t), []onnx.Array{{Shape: []int{2}, Values: []float32{10, 20}}})[0].Values, []float32{11, 22})
	}
}

// The model and its data are both links into a folder of files that are named by their checksums.
func TestAModelOpensFromHuggingFacesCache(t *testing.T) {
	t.Chdir(t.TempDir())
	model := graphOf("in x 2; y = Add x w(2)")
	tensor := model.Graph.Initializer[0]
	tensor.RawData, tensor.ExternalData = nil, []*onnxpb.Entry{{Key: new("location"), Value: new("model.onnx_data")}}
	check(t, os.MkdirAll("snapshots/1", 0o700))
	check(t, os.Mkdir("blobs", 0o700))
	check(t, os.WriteFile("blobs/a", encoded(t, model), 0o600))
	check(t, os.WriteFile("blobs/b", compute.Bytes([]float32{1, 2}), 0o600))
	check(t, os.Symlink("../../blobs/a", "snapshots/1/model.onnx"))
	check(t, os.Symlink(must(filepath.Abs("blobs/b"))(t), "snapshots/1/model.onnx_data"))
	file := must(onnx.Open("snapshots/1/model.onnx"))(t)
	expectClose(t, "y", run(t, file, openHost(t), []onnx.Array{{Shape: []int{2}, Values: []float32{10, 20}}})[0].Values, []float32{11, 22})
	if in, out := file.Inputs(), file.Outputs(); len(in) != 1 || in[0].Name != "x" || len(out) != 1 || out[0].Name != "y" {
		t.Errorf("it takes %v and gives %v", in, out)
	}
}

// damagedGraphRuns wants a damaged graph to be refused or read, and reports whether it then ran.
func damagedGraphRuns(t *testing.T, random *rand.Rand, device compute.Device) bool {
	names := slices.Sorted(maps.Keys(graphs))
	model := graphOf(graphs[names[random.IntN(len(names))]])
	for range 1 + random.IntN(3) {
		damage(random, model.Graph, graphOf(graphs[names[random.IntN(len(names))]]).Graph)
	}
	network, err := networkOf(encoded(t, model), "input_mean=0")
	if err != nil || network.Input.Len() > 1000 || network.Layers[len(network.Layers)-1].Output.Len() >= 1e5 {
		return false
	}
	m := must(nn.NewModel(network, device, nn.ModelOptions{}))(t)
	_, err = m.Forward(nn.Input{Images: 2, Values: make([]float32, 2*network.Input.Len())})
	check(t, m.Close())
	return err == nil
}

func TestDamagedGraphsNeverPanic(t *testing.T) {
	device, ran := openHost(t), 0
	const trials = 2000
	for seed := range uint64(trials) {
		if damagedGraphRuns(t, rand.New(rand.NewPCG(seed, 1)), device) {
			ran++
		}
	}
	if ran < trials/20 {
		t.Errorf("only %d graphs ran", ran)
	}
}

// Changed bytes rarely leave a valid file, so this changes whole nodes.
func FuzzGraph(f *testing.F) {
	f.Add(uint64(0), uint64(2))
	f.Fuzz(func(t *testing.T, a, b uint64) { damagedGraphRuns(t, rand.New(rand.NewPCG(a, b)), padded{openHost(t)}) })
}

func damage(random *rand.Rand, g, other *onnxpb.Graph) {
	node, foreign := g.Node[random.IntN(len(g.Node))], other.Node[random.IntN(len(other.Node))]
	change := func(values []int64) {
		if len(values) > 0 {
			values[random.IntN(len(values))] = []int64{0, 0, 1, -1, 2, 3, -3, 7, 1 << 40, -1 << 63}[random.IntN(10)]
		}
	}
	switch kind := random.IntN(8); {
	case kind == 0:
		node.OpType = foreign.OpType
	case kind == 1:
		node.OpType, node.Attribute = foreign.OpType, foreign.Attribute
	case kind == 2:
		node.Input = node.Input[:random.IntN(len(node.Input)+1)]
	case kind == 3 && len(node.Input) > 0:
		node.Input[random.IntN(len(node.Input))] = g.Node[random.IntN(len(g.Node))].Output[0]
	case kind == 4 && len(node.Input) > 0:
		node.Input[random.IntN(len(node.Input))] = operand(g, []string{"[]", "0", "2.0", "w(0,3)", "[1,0]", "w(1,8,6,10)", "w(8)"}[random.IntN(7)])
	case kind == 5 && len(g.Initializer) > 0:
		change(g.Initializer[random.IntN(len(g.Initializer))].Int64Data)
	case len(node.Attribute) > 0:
		a := node.Attribute[random.IntN(len(node.Attribute))]
		one := []int64{0}
		change(one)
		change(a.Ints)
		a.I = &one[0]
	}
}

func FuzzFile(f *testing.F) {
	for _, name := range slices.Sorted(maps.Keys(graphs)) {
		content, err := proto.Marshal(graphOf(graphs[name]))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if network, err := networkOf(content, "input_mean=0"); err == nil && (network.Input.Len() <= 0 || len(network.Layers) == 0) {
			t.Errorf("a network of %d layers, for an input of %v", len(network.Layers), network.Input)
		}
	})
}
