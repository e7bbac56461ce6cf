package onnx

import (
	"encoding/binary"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

// message is an encoded protocol buffer. The field numbers below are those of onnx.proto.
type message []byte

func (m message) integer(field protowire.Number, value int) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(value))
}

func (m message) bytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) text(field protowire.Number, value string) message {
	return m.bytes(field, []byte(value))
}

// The fields of ModelProto.
const (
	modelIRVersion = 1
	modelProducer  = 2
	modelGraph     = 7
	modelOpset     = 8
	modelMetadata  = 14
)

// The fields of GraphProto.
const (
	graphNode        = 1
	graphName        = 2
	graphInitializer = 5
	graphInput       = 11
	graphOutput      = 12
)

// The element types of TensorProto.
const (
	floatElements = 1
	int64Elements = 7
)

func opsetProto(version int) message {
	const versionField = 2
	return message{}.integer(versionField, version)
}

func entryProto(key, value string) message {
	const keyField, valueField = 1, 2
	return message{}.text(keyField, key).text(valueField, value)
}

func nodeProto(operator, output string, inputs []string, attributes []attribute) (m message) {
	const inputField, outputField, nameField, operatorField, attributeField = 1, 2, 3, 4, 5
	for _, input := range inputs {
		m = m.text(inputField, input)
	}
	m = m.text(outputField, output).text(nameField, output).text(operatorField, operator)
	for _, a := range attributes {
		m = m.bytes(attributeField, a)
	}
	return m
}

// attribute is an AttributeProto.
type attribute = message

func newAttribute(name string, kind int) attribute {
	const nameField, kindField = 1, 20
	return message{}.text(nameField, name).integer(kindField, kind)
}

func floatAttribute(name string, value float32) attribute {
	const kind, field = 1, 2
	return protowire.AppendFixed32(protowire.AppendTag(newAttribute(name, kind), field, protowire.Fixed32Type), math.Float32bits(value))
}

func intAttribute(name string, value int) attribute {
	const kind, field = 2, 3
	return newAttribute(name, kind).integer(field, value)
}

func textAttribute(name, value string) attribute {
	const kind, field = 3, 4
	return newAttribute(name, kind).text(field, value)
}

func intsAttribute(name string, values ...int) attribute {
	const kind, field = 7, 8
	a := newAttribute(name, kind)
	for _, value := range values {
		a = a.integer(field, value)
	}
	return a
}

func tensorProto(name string, elements int, dimensions []int, raw []byte) (m message) {
	const dimensionField, elementsField, nameField, rawField = 1, 2, 8, 9
	for _, dimension := range dimensions {
		m = m.integer(dimensionField, dimension)
	}
	return m.integer(elementsField, elements).text(nameField, name).bytes(rawField, raw)
}

func floatsProto(name string, dimensions []int, values []float32) message {
	raw := make([]byte, 0, 4*len(values))
	for _, value := range values {
		raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(value))
	}
	return tensorProto(name, floatElements, dimensions, raw)
}

func intsProto(name string, values []int) message {
	raw := make([]byte, 0, 8*len(values))
	for _, value := range values {
		raw = binary.LittleEndian.AppendUint64(raw, uint64(value))
	}
	return tensorProto(name, int64Elements, []int{len(values)}, raw)
}

// portProto is the ValueInfoProto of a float input or output: a free batch size, then the dimensions.
func portProto(name string, dimensions ...int) message {
	const (
		nameField, typeField       = 1, 2 // of ValueInfoProto
		tensorField                = 1    // of TypeProto
		elementsField, shapeField  = 1, 2 // of its Tensor
		dimensionField             = 1    // of TensorShapeProto
		valueField, parameterField = 1, 2 // of its Dimension
	)
	shape := message{}.bytes(dimensionField, message{}.text(parameterField, "batch"))
	for _, dimension := range dimensions {
		shape = shape.bytes(dimensionField, message{}.integer(valueField, dimension))
	}
	tensor := message{}.integer(elementsField, floatElements).bytes(shapeField, shape)
	return message{}.text(nameField, name).bytes(typeField, message{}.bytes(tensorField, tensor))
}
