package camera

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/pluckd/pluckd/config/text"
)

type matrix struct {
	Rows int       `yaml:"rows"`
	Cols int       `yaml:"cols"`
	Data []float64 `yaml:"data,flow"`
}

type cameraInfo struct {
	Width      int    `yaml:"image_width"`
	Height     int    `yaml:"image_height"`
	Matrix     matrix `yaml:"camera_matrix"`
	Model      string `yaml:"distortion_model"`
	Distortion matrix `yaml:"distortion_coefficients"`
}

// ReadLens reads a ROS camera_info file, or OpenCV's spelling of one.
func ReadLens(path string) (Lens, error) {
	source, err := text.Read(path)
	if err != nil {
		return Lens{}, err
	}
	lens, err := parseLens(source)
	if err != nil {
		return Lens{}, fmt.Errorf("%s: %w", path, err)
	}
	return lens, nil
}

func parseLens(source string) (Lens, error) {
	var info cameraInfo
	// OpenCV opens its files with a directive that is not valid YAML.
	if err := yaml.Unmarshal([]byte(strings.Replace(source, "%YAML:", "#", 1)), &info); err != nil {
		return Lens{}, err
	}
	k, d := info.Matrix.Data, info.Distortion.Data
	sum := 0.0
	for _, value := range append(k[:len(k):len(k)], d...) {
		sum += value
	}
	switch {
	case info.Width <= 0 || info.Height <= 0:
		return Lens{}, errors.New("image_width and image_height are needed")
	case len(k) != 9 || k[0] <= 0 || k[4] <= 0:
		return Lens{}, errors.New("camera_matrix needs nine numbers under data, with positive focal lengths")
	case math.IsNaN(sum) || math.IsInf(sum, 0):
		return Lens{}, errors.New("the camera matrix and the distortion must be finite")
	case len(d) > 8 || (info.Model != "" && info.Model != "plumb_bob" && info.Model != "rational_polynomial"):
		return Lens{}, fmt.Errorf("distortion_model %q with %d coefficients is not supported: calibrate as plumb_bob or rational_polynomial", info.Model, len(d))
	}
	lens := Lens{Width: info.Width, Height: info.Height, Fx: k[0], Cx: k[2], Fy: k[4], Cy: k[5]}
	copy(lens.Distortion[:], d)
	return lens, nil
}

// WriteLens writes a ROS camera_info file.
func WriteLens(path string, l Lens) error {
	info := cameraInfo{
		Width: l.Width, Height: l.Height,
		Matrix: matrix{3, 3, []float64{l.Fx, 0, l.Cx, 0, l.Fy, l.Cy, 0, 0, 1}},
		Model:  "plumb_bob", Distortion: matrix{1, 5, l.Distortion[:5]},
	}
	if [3]float64(l.Distortion[5:]) != [3]float64{} {
		info.Model, info.Distortion = "rational_polynomial", matrix{1, 8, l.Distortion[:]}
	}
	data, err := yaml.Marshal(info)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o666)
}
