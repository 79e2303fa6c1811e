package fruit

import "slices"

// Found is all that the networks say about one frame. Its buffers are reused.
type Found struct {
	Detections []Detection
	Masks      []Mask // one for each detection, or none
}

// Part is what a mask shows at one place.
type Part uint8

// The parts.
const (
	Nothing Part = iota
	Peel
	Cap
)

// Mask is a grid laid over one chili.
type Mask struct {
	X, Y          float64 // the grid's top-left corner, in the image's pixels
	Step          float64 // the side of a cell, in pixels
	Width, Height int
	Parts         []Part // row by row

	// HintX and HintY are the network's own view of the way from cap to tip in the image. Their length is how sure
	// it is, up to 1.
	HintX, HintY float64
}

// Reset lays out an empty grid, and allocates only if the mask has never been this large.
func (m *Mask) Reset(x, y, step float64, width, height int) {
	*m = Mask{X: x, Y: y, Step: step, Width: width, Height: height, Parts: slices.Grow(m.Parts[:0], width*height)[:width*height]}
	clear(m.Parts)
}

// At returns the part at a point of the image.
func (m *Mask) At(x, y float64) Part {
	column, row := (x-m.X)/m.Step, (y-m.Y)/m.Step
	if !(column >= 0 && row >= 0 && column < float64(m.Width) && row < float64(m.Height)) {
		return Nothing
	}
	return m.Parts[int(row)*m.Width+int(column)]
}

// SetMasks makes room for n masks, keeping their buffers.
func (f *Found) SetMasks(n int) { f.Masks = slices.Grow(f.Masks[:0], n)[:n] }
