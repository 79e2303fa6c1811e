// Package onnxtest writes tiny ONNX files for tests. They run on the real runtime, and always give the same output.
package onnxtest

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

// ONNX's numbers for element types.
const Float32, Uint8, Float16 = 1, 2, 10

// Model describes a file. A dimension of -1 is dynamic.
type Model struct {
	InputType     uint64
	Input, Output []int64
	Values        []float32 // the output; zeros if empty
	Metadata      map[string]string
}

type message []byte

func (m message) bytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) text(field protowire.Number, value string) message {
	return m.bytes(field, []byte(value))
}

func (m message) number(field protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), value)
}

func port(name string, element uint64, dimensions []int64) message {
	var shape message
	for _, size := range dimensions {
		if size < 0 {
			shape = shape.bytes(1, message{}.text(2, "any"))
		} else {
			shape = shape.bytes(1, message{}.number(1, uint64(size)))
		}
	}
	return message{}.text(1, name).bytes(2, message{}.bytes(1, message{}.number(1, element).bytes(2, shape)))
}

// Bytes returns the file's content.
func (m Model) Bytes() []byte {
	tensor, count := message{}, int64(1)
	for _, size := range m.Output {
		tensor, count = tensor.number(1, uint64(size)), count*size
	}
	values := make([]float32, count)
	copy(values, m.Values)
	raw, _ := binary.Append(nil, binary.LittleEndian, values) // cannot fail on float32
	tensor = tensor.number(2, Float32).text(8, "values").bytes(9, raw)
	node := message{}.text(1, "values").text(2, "output").text(4, "Identity")
	graph := message{}.bytes(1, node).text(2, "test").bytes(5, tensor).bytes(11, port("input", m.InputType, m.Input)).bytes(12, port("output", Float32, m.Output))
	file := message{}.number(1, 8).bytes(7, graph).bytes(8, message{}.number(2, 17))
	for key, value := range m.Metadata {
		file = file.bytes(14, message{}.text(1, key).text(2, value))
	}
	return file
}

// File writes the model to a temporary file.
func (m Model) File(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "test.onnx")
	if err := os.WriteFile(path, m.Bytes(), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}
