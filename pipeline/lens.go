package pipeline

import (
	"github.com/pluckd/pluckd/camera"
	"github.com/pluckd/pluckd/config"
)

// lensKeeper gives a lens to frames that come without one: the configured calibration, or else an ideal lens.
type lensKeeper struct {
	settings   config.Camera
	calibrated camera.Lens
}

func newLensKeeper(settings config.Camera) (k lensKeeper, err error) {
	if k.settings = settings; settings.Calibration != "" {
		k.calibrated, err = camera.ReadLens(settings.Calibration)
	}
	return k, err
}

func (k *lensKeeper) apply(f *camera.Frame) error {
	switch {
	case f.Lens.Known():
	case k.calibrated.Known():
		if err := k.calibrated.Fits(f.Width, f.Height); err != nil {
			return config.Invalidf("%s: %w", k.settings.Calibration, err)
		}
		f.Lens = k.calibrated
	default:
		f.Lens = camera.IdealLens(f.Width, f.Height, float64(k.settings.FieldOfView))
	}
	return nil
}
