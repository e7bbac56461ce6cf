// Package lower turns the graph of an ONNX file into a graph for the planner, for inputs of known
// shapes. What depends on shapes and constants alone is computed here. Reshapes, transpositions and
// slices only change how a tensor is looked at, so most cost nothing when the model runs.
//
// The graph that comes out takes a batch of any size: each of its images is one run of the file.
package lower

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/darknet/darknet/internal/memory"
	"github.com/darknet/darknet/onnx/internal/onnxpb"
)

// Limits on what a file may ask for.
const (
	maxFileBytes = math.MaxInt32 // of a protocol buffer
	maxEntries   = 1 << 21       // nodes, attributes, names and other parts of the file
	maxElements  = 1 << 28       // in one tensor of one run
	maxRank      = 8
	// Constants that are computed or laid out anew may hold this many values, beside a multiple of the file's own.
	spareElements, fileMultiple = 1 << 27, 4
)

// The operator sets that are read.
const (
	oldestOpset = 7
	newestOpset = 29
)

// Port is an input or output. A dimension that the file leaves free is 0.
type Port struct {
	Name  string
	Shape []int
}

// File is a parsed ONNX file. It does not change, so goroutines may share it.
type File struct {
	Name            string
	Producer        string
	Metadata        map[string]string
	Inputs, Outputs []Port

	opset     int
	nodes     []*onnxpb.Node
	constants map[string]*constant
	elements  int // of the constants
	producers map[string]*onnxpb.Node
	readers   map[string]int // how many nodes and outputs read a name's values; it has every name in use
}

// Read reads the file base of a folder, and its external data from within that folder. Errors call it name.
func Read(folder fs.FS, base, name string) (*File, error) {
	f := &File{Name: name, Metadata: map[string]string{}, constants: map[string]*constant{}}
	model, err := parse(folder, base)
	if err == nil {
		err = f.take(model, &externalData{folder: folder})
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return f, nil
}

var errNotONNX = errors.New("it is not an ONNX model, or is damaged or cut short")

func parse(folder fs.FS, base string) (*onnxpb.Model, error) {
	size, err := regularSize(folder, base)
	if err != nil {
		return nil, err
	}
	if size > maxFileBytes {
		return nil, fmt.Errorf("it has %d bytes, but an ONNX file has at most %d", size, maxFileBytes)
	}
	// The file, its messages and their decoded values are all held for a moment.
	if err := memory.Check("reading it", 3*size); err != nil {
		return nil, err
	}
	raw := make([]byte, size)
	if err := readAt(folder, base, 0, raw); err != nil {
		return nil, err
	}
	if bytes.HasPrefix(raw, []byte("version https://git-lfs")) {
		return nil, errors.New("it is a Git LFS pointer: fetch the real file with git lfs pull")
	}
	model := &onnxpb.Model{}
	if countEntries(raw, model.ProtoReflect().Descriptor()) > maxEntries {
		return nil, fmt.Errorf("it has more than %d nodes, attributes and names", maxEntries)
	}
	if err := (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(raw, model); err != nil || len(model.GetGraph().GetOutput()) == 0 {
		return nil, errNotONNX
	}
	return model, nil
}

// countEntries comes before parsing, because two bytes of a file can become a struct of hundreds.
func countEntries(raw []byte, message protoreflect.MessageDescriptor) (count int) {
	for len(raw) > 0 && count <= maxEntries {
		number, kind, length := protowire.ConsumeField(raw)
		if length < 0 {
			break
		}
		if field := message.Fields().ByNumber(number); field != nil && kind == protowire.BytesType {
			if count++; field.Message() != nil {
				_, _, tag := protowire.ConsumeTag(raw)
				content, _ := protowire.ConsumeBytes(raw[tag:])
				count += countEntries(content, field.Message())
			}
		}
		raw = raw[length:]
	}
	return count
}

func regularSize(folder fs.FS, name string) (int64, error) {
	info, err := fs.Stat(folder, name)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return 0, failure.Err
	} else if err != nil {
		return 0, err
	}
	if !info.Mode().IsRegular() {
		return 0, errors.New("it is not a regular file")
	}
	return info.Size(), nil
}

func readAt(folder fs.FS, name string, offset int64, into []byte) error {
	file, err := folder.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if seeker, ok := file.(io.Seeker); ok {
		_, err = seeker.Seek(offset, io.SeekStart)
	} else {
		_, err = io.CopyN(io.Discard, file, offset)
	}
	if err == nil {
		_, err = io.ReadFull(file, into)
	}
	return err
}

func (f *File) take(model *onnxpb.Model, external *externalData) error {
	graph := model.GetGraph()
	f.Producer = model.GetProducerName()
	for _, entry := range model.GetMetadata() {
		f.Metadata[entry.GetKey()] = entry.GetValue()
	}
	for _, set := range model.GetOpsetImport() {
		if isStandard(set.GetDomain()) {
			f.opset = int(set.GetVersion())
		}
	}
	if f.opset < oldestOpset || f.opset > newestOpset {
		return fmt.Errorf("it has operator set %d, but sets %d to %d are supported", f.opset, oldestOpset, newestOpset)
	}
	f.nodes = needed(graph)
	f.index(graph)
	if err := f.checkOperators(graph); err != nil {
		return err
	}
	if err := f.decodeConstants(graph, external); err != nil {
		return err
	}
	for _, port := range graph.GetInput() {
		if f.constants[port.GetName()] == nil {
			f.Inputs = append(f.Inputs, portOf(port))
		}
	}
	for _, port := range graph.GetOutput() {
		f.Outputs = append(f.Outputs, portOf(port))
	}
	if len(f.Inputs) == 0 {
		return errors.New("it has no input")
	}
	return nil
}

func isStandard(domain string) bool { return domain == "" || domain == "ai.onnx" }

func portOf(port *onnxpb.Port) Port {
	p := Port{Name: port.GetName()}
	for _, dimension := range port.GetType().GetTensor().GetShape().GetDim() {
		p.Shape = append(p.Shape, int(min(max(dimension.GetValue(), 0), math.MaxInt32)))
	}
	return p
}

// needed returns the nodes that an output depends on.
func needed(graph *onnxpb.Graph) (nodes []*onnxpb.Node) {
	read := map[string]bool{}
	for _, port := range graph.GetOutput() {
		read[port.GetName()] = true
	}
	for _, node := range slices.Backward(graph.GetNode()) {
		if slices.ContainsFunc(node.GetOutput(), func(name string) bool { return name != "" && read[name] }) {
			nodes = append(nodes, node)
			for _, name := range node.GetInput() {
				read[name] = true
			}
		}
	}
	slices.Reverse(nodes)
	return nodes
}

func readsOnlyShape(node *onnxpb.Node) bool {
	return node.GetOpType() == "Shape" || node.GetOpType() == "Size"
}

func (f *File) index(graph *onnxpb.Graph) {
	f.producers, f.readers = map[string]*onnxpb.Node{}, map[string]int{}
	for _, port := range graph.GetOutput() {
		f.readers[port.GetName()]++
	}
	for _, node := range f.nodes {
		for _, name := range node.GetOutput() {
			f.producers[name] = node
		}
		for _, name := range node.GetInput() {
			reads := 1
			if readsOnlyShape(node) {
				reads = 0
			}
			f.readers[name] += reads
		}
	}
}

// checkOperators names all that the file needs and this package lacks.
func (f *File) checkOperators(graph *onnxpb.Graph) error {
	varies := map[string]bool{} // with the input's values
	for _, port := range graph.GetInput() {
		varies[port.GetName()] = true
	}
	for _, tensor := range graph.GetInitializer() {
		delete(varies, tensor.GetName())
	}
	var lacking []string
	for _, node := range f.nodes {
		name := fmt.Sprintf("%.60s", strings.ToValidUTF8(node.GetOpType(), "?"))
		computed := !readsOnlyShape(node) && slices.ContainsFunc(node.GetInput(), func(name string) bool { return varies[name] })
		switch {
		case !isStandard(node.GetDomain()):
			lacking = append(lacking, fmt.Sprintf("%.60s.%s", node.GetDomain(), name))
		case operators[name] != nil:
		case constantOperators[name] == nil:
			lacking = append(lacking, cmp.Or(name, `""`))
		case computed:
			lacking = append(lacking, name+" (except on constants)")
		}
		for _, output := range node.GetOutput() {
			varies[output] = computed && output != ""
		}
	}
	if slices.Sort(lacking); len(lacking) > 0 {
		return fmt.Errorf("these operators are not supported: %s", strings.Join(slices.Compact(lacking), ", "))
	}
	return nil
}

// decodeConstants takes the initialisers, and the Constant nodes that hold a tensor.
func (f *File) decodeConstants(graph *onnxpb.Graph, external *externalData) error {
	add := func(name string, tensor *onnxpb.Tensor) error {
		c, err := decode(tensor, external)
		if err != nil {
			return fmt.Errorf("the tensor %.100q: %w", name, err)
		}
		f.constants[name], f.elements = c, f.elements+c.len()
		proto.Reset(tensor) // frees its bytes
		return nil
	}
	for _, tensor := range graph.GetInitializer() {
		if _, used := f.readers[tensor.GetName()]; !used {
			f.constants[tensor.GetName()] = &constant{} // of any type, and still no input
		} else if err := add(tensor.GetName(), tensor); err != nil {
			return err
		}
	}
	for _, node := range f.nodes {
		for _, a := range node.GetAttribute() {
			if a.GetT() != nil && node.GetOpType() == "Constant" {
				if err := add(node.GetOutput()[0], a.GetT()); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
