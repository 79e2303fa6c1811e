// Package models gives the networks their meaning: frames go in, and fruit comes out.
package models

import (
	"errors"
	"fmt"

	"github.com/pluckd/pluckd/accel"
	"github.com/pluckd/pluckd/camera"
	"github.com/pluckd/pluckd/models/fruit"
)

// The crops that pluckd ships a detector for.
const (
	Peach = "peach"
	Chili = "chili"
)

// Spec chooses the networks. An empty file name means the shipped model.
type Spec struct {
	Crop      string
	Detector  string
	Segmenter string
	BoxesOnly bool // no masks are wanted, even for chilies
	Accel     accel.Options
}

// Networks are a detector and, for chilies, the segmenter. They are for one goroutine at a time.
type Networks struct {
	*detector
	segmenter *segmenter
}

// Open loads the networks.
func Open(spec Spec) (*Networks, error) {
	d, err := openDetector(spec.Crop, spec.Detector, spec.Accel)
	if err != nil {
		return nil, err
	}
	n := &Networks{detector: d}
	if spec.Crop == Chili && !spec.BoxesOnly {
		if n.segmenter, err = openSegmenter(spec.Segmenter, spec.Accel); err != nil {
			return nil, errors.Join(err, d.session.Close())
		}
	}
	return n, nil
}

// Find replaces what found holds with the fruit that reach minScore, surest first. Once found has grown to the
// work, it does not allocate.
func (n *Networks) Find(f *camera.Frame, minScore float64, found *fruit.Found) (err error) {
	if found.Detections, err = n.detect(f, minScore, found.Detections[:0]); err != nil {
		return fmt.Errorf("%s: %w", n.name, err)
	}
	if found.SetMasks(0); n.segmenter != nil {
		if err := n.segmenter.segment(n.segmenter.session, f, found); err != nil {
			return fmt.Errorf("%s: %w", n.segmenter.name, err)
		}
	}
	return nil
}

// Close frees the networks.
func (n *Networks) Close() error {
	err := n.session.Close()
	if n.segmenter != nil {
		err = errors.Join(err, n.segmenter.session.Close())
	}
	return err
}
