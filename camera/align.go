package camera

import (
	"image"
	"math"
	"slices"

	"github.com/pluckd/pluckd/camera/geom"
)

// The depths, in millimetres, between which Align looks for what a part of the colour image shows.
const alignNear, alignFar = 70, 10_000

// DepthCamera is a depth imager that sits apart from the colour one.
type DepthCamera struct {
	Lens     Lens
	ToColour geom.Rigid
}

// Unaligned is depth as its own imager saw it.
type Unaligned struct {
	DepthCamera
	Depth []uint16 // empty if the frame's depth is already aligned
}

// Align fills in Depth over one part of the colour image, from the frame's unaligned depth if it has any. Aligning
// a whole frame takes several milliseconds, so callers ask only for what they will read.
func (f *Frame) Align(part geom.Box) {
	u := &f.Unaligned
	if len(u.Depth) == 0 {
		return
	}
	target := image.Rect(int(part.X1), int(part.Y1), int(part.X2)+1, int(part.Y2)+1).Intersect(image.Rect(0, 0, f.Width, f.Height))
	var source image.Rectangle
	for i := range 8 {
		corner := f.Lens.Ray([...]float64{part.X1, part.X2}[i&1], [...]float64{part.Y1, part.Y2}[i>>1&1]).Scale([...]float64{alignNear, alignFar}[i>>2])
		x, y := u.Lens.Project(u.ToColour.Inverse().Point(corner))
		source = source.Union(image.Rect(int(x)-2, int(y)-2, int(x)+3, int(y)+3))
	}
	source = source.Intersect(image.Rect(0, 0, u.Lens.Width, u.Lens.Height))
	half := 0.5*f.Lens.Fx/u.Lens.Fx + 0.1 // of a depth pixel, in colour pixels
	for y := source.Min.Y; y < source.Max.Y; y++ {
		for x := source.Min.X; x < source.Max.X; x++ {
			reading := u.Depth[y*u.Lens.Width+x]
			p := u.ToColour.Point(u.Lens.Ray(float64(x)+0.5, float64(y)+0.5).Scale(float64(reading)))
			if reading == 0 || p.Z < 1 {
				continue
			}
			px, py := f.Lens.Project(p)
			spot := image.Rect(int(math.Round(px-half)), int(math.Round(py-half)), int(math.Round(px+half)), int(math.Round(py+half)))
			f.splat(spot.Intersect(target), uint16(min(p.Z+0.5, math.MaxUint16)))
		}
	}
}

// splat keeps the nearest reading, as that is what the colour camera sees.
func (f *Frame) splat(spot image.Rectangle, z uint16) {
	for y := spot.Min.Y; y < spot.Max.Y; y++ {
		for x := spot.Min.X; x < spot.Max.X; x++ {
			if old := &f.Depth[y*f.Width+x]; *old == 0 || z < *old {
				*old = z
			}
		}
	}
}

// SetUnaligned makes room for a depth camera's image, and leaves Depth empty of readings until Align fills it in.
func (f *Frame) SetUnaligned(c DepthCamera) {
	n := c.Lens.Width * c.Lens.Height
	f.Unaligned = Unaligned{c, slices.Grow(f.Unaligned.Depth[:0], n)[:n]}
	clear(f.Depth)
}
