// Package models gives the networks their meaning: frames go in, and fruit comes out.
package models

import (
	"fmt"

	"github.com/pluckd/pluckd/accel"
	"github.com/pluckd/pluckd/camera"
	"github.com/pluckd/pluckd/models/fruit"
)

// Detector finds fruit in frames. It is for one goroutine at a time.
type Detector struct {
	Name       string
	layout     layout
	session    *accel.Session
	letterbox  *letterbox
	candidates []fruit.Detection
}

// OpenDetector loads an ONNX file or, if file is empty, the shipped detector for the crop.
func OpenDetector(crop, file string, o accel.Options) (*Detector, error) {
	m, err := load(crop, file, o.Provider)
	if err != nil {
		return nil, err
	}
	l, err := readLayout(m)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.Name, err)
	}
	session, err := accel.Open(m, o, l.selfCheck)
	if err != nil {
		return nil, err
	}
	return &Detector{m.Name, l, session, newLetterbox(&l, session), make([]fruit.Detection, 0, l.count)}, nil
}

// Classes returns the class names, by index.
func (d *Detector) Classes() []string { return d.layout.classes }

// MinScore returns the threshold that the model comes with.
func (d *Detector) MinScore() float64 { return d.layout.minScore }

// Detect appends the fruit that reach minScore, surest first. It does not allocate.
func (d *Detector) Detect(f *camera.Frame, minScore float64, found []fruit.Detection) ([]fruit.Detection, error) {
	candidates, err := d.layout.infer(d.session, d.letterbox, f, minScore, d.candidates)
	if err != nil {
		return found, fmt.Errorf("%s: %w", d.Name, err)
	}
	if !d.layout.final {
		candidates = fruit.Suppress(candidates, nmsIoU)
	}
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

// Close frees the network.
func (d *Detector) Close() error { return d.session.Close() }
