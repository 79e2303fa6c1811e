// Package weights embeds the shipped models. docs/models.md says how each was made.
package weights

import _ "embed"

var (
	//go:embed peach.onnx
	peach []byte
	//go:embed peach.int8.onnx
	peachInt8 []byte
	//go:embed chili.onnx
	chili []byte
	//go:embed chili.int8.onnx
	chiliInt8 []byte
	//go:embed parts.onnx
	parts []byte
	//go:embed parts.int8.onnx
	partsInt8 []byte

	// KnownFrame is a rendered JPEG with fruit in it, on which a GPU's results are compared with the CPU's.
	//
	//go:embed known.jpg
	KnownFrame []byte
)

// Shipped holds the models by file name. The bytes must not be changed.
var Shipped = map[string][]byte{
	"peach.onnx":      peach,
	"peach.int8.onnx": peachInt8,
	"chili.onnx":      chili,
	"chili.int8.onnx": chiliInt8,
	"parts.onnx":      parts,
	"parts.int8.onnx": partsInt8,
}
