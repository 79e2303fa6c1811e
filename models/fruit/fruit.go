// Package fruit holds what the networks say about a frame. It needs no C library.
package fruit

import (
	"cmp"
	"slices"

	"github.com/pluckd/pluckd/camera/geom"
)

// MaxDetections is the most fruit that one frame can give. Beyond it the lowest scores are left out.
const MaxDetections = 1000

// Detection is one box, in the pixels of the original image.
type Detection struct {
	Box   geom.Box
	Score float64
	Class int
}

// SortByScore puts the surest first, and keeps the order of equals.
func SortByScore(found []Detection) {
	slices.SortStableFunc(found, func(a, b Detection) int { return cmp.Compare(b.Score, a.Score) })
}

// Suppress is non-maximum suppression on detections sorted by score. It drops, in place, each that overlaps a
// surer one of its class by more than maxIoU.
func Suppress(sorted []Detection, maxIoU float64) []Detection {
	kept := sorted[:0]
next:
	for _, d := range sorted {
		for i := range kept {
			if kept[i].Class == d.Class && kept[i].Box.IoU(d.Box) > maxIoU {
				continue next
			}
		}
		if kept = append(kept, d); len(kept) == MaxDetections {
			break
		}
	}
	return kept
}
