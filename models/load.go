package models

import (
	"fmt"
	"os"

	"github.com/pluckd/pluckd/accel"
	"github.com/pluckd/pluckd/models/weights"
)

const maxModelBytes = 1 << 30

// load reads a model file or, if file is empty, the named shipped model in the precision that suits the provider.
func load(shipped, file string, provider accel.Provider) (*accel.Model, error) {
	if file == "" {
		name := shipped + ".onnx"
		if provider.Resolve("/") == accel.CPU {
			name = shipped + ".int8.onnx"
		}
		data, ok := weights.Shipped[name]
		if !ok {
			return nil, fmt.Errorf("no %s model is built in: name a model file", shipped)
		}
		return accel.ParseModel("built-in "+name, data)
	}
	if info, err := os.Stat(file); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > maxModelBytes {
		return nil, fmt.Errorf("%s: expected an ONNX file of at most 1 GiB", file)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return accel.ParseModel(file, data)
}
