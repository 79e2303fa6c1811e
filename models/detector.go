package models

import (
	"fmt"
	"slices"

	"github.com/pluckd/pluckd/accel"
	"github.com/pluckd/pluckd/camera"
	"github.com/pluckd/pluckd/models/fruit"
)

// detector finds fruit in frames.
type detector struct {
	name       string
	layout     layout
	session    *accel.Session
	letterbox  *letterbox
	candidates []fruit.Detection
}

func loadDetector(crop, file string, provider accel.Provider) (*accel.Model, layout, error) {
	m, err := load(crop, file, provider)
	if err != nil {
		return nil, layout{}, err
	}
	l, err := readLayout(m)
	if err != nil {
		err = fmt.Errorf("%s: %w", m.Name, err)
	}
	return m, l, err
}

// Classes vets a detector's file and returns its class names, without starting the runtime.
func Classes(crop, file string) ([]string, error) {
	_, l, err := loadDetector(crop, file, accel.CPU)
	return l.classes, err
}

// openDetector loads an ONNX file or, if file is empty, the shipped detector for the crop.
func openDetector(crop, file string, o accel.Options) (*detector, error) {
	m, l, err := loadDetector(crop, file, o.Provider)
	if err != nil {
		return nil, err
	}
	session, err := accel.Open(m, o, l.selfCheck)
	if err != nil {
		return nil, err
	}
	return &detector{m.Name, l, session, newLetterbox(&l, session), make([]fruit.Detection, 0, l.count)}, nil
}

// Name returns the detector's file name.
func (d *detector) Name() string { return d.name }

// Classes returns the class names, by index.
func (d *detector) Classes() []string { return d.layout.classes }

// MinScore returns the threshold that the model comes with.
func (d *detector) MinScore() float64 { return d.layout.minScore }

// detect appends the fruit that reach minScore, surest first. It does not allocate.
func (d *detector) detect(f *camera.Frame, minScore float64, found []fruit.Detection) ([]fruit.Detection, error) {
	candidates, err := d.layout.infer(d.session, d.letterbox, f, minScore, d.candidates)
	if err != nil {
		return found, err
	}
	if !d.layout.final {
		candidates = fruit.Suppress(candidates, nmsIoU)
	}
	found = slices.Grow(found, fruit.MaxDetections)
	for _, c := range candidates[:min(len(candidates), fruit.MaxDetections)] {
		if c.Box = d.letterbox.toFrame(c.Box); c.Box.Area() > 0 {
			found = append(found, c)
		}
	}
	return found, nil
}

func (l *layout) infer(s *accel.Session, b *letterbox, f *camera.Frame, minScore float64, into []fruit.Detection) ([]fruit.Detection, error) {
	if err := b.fill(f); err != nil {
		return nil, err
	}
	if err := s.Run(); err != nil {
		return nil, err
	}
	return l.decode(s.Output, minScore, into)
}
