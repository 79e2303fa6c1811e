package actuator

import (
	"math"
	"time"
)

// maxAcceleration is how fast a platform is taken to change its speed, in mm/s².
const maxAcceleration = 500

// speedSmoothing is the time constant with which speed follows the measured distances.
const speedSmoothing = 30 * time.Millisecond

// Motion is the platform's travel at one instant, in millimetres forward. The zero value is unknown.
type Motion struct {
	Time            time.Duration
	Distance, Speed float64
	Known           bool
	Exact           bool // the speed is a rig's constant, not a measurement
	started         bool
}

// Observe moves on to a newly measured distance. It takes two to know the speed.
func (m *Motion) Observe(at time.Duration, distance float64) {
	if dt := (at - m.Time).Seconds(); m.started && dt > 0 {
		weight := 1.0
		if m.Known {
			weight = 1 - math.Exp(-dt/speedSmoothing.Seconds())
		}
		m.Speed += weight * ((distance-m.Distance)/dt - m.Speed)
		m.Known = true
	}
	m.Time, m.Distance, m.started = at, distance, true
}

// At returns the distance expected at another time.
func (m Motion) At(t time.Duration) float64 { return m.Distance + m.Speed*(t-m.Time).Seconds() }

// Doubt bounds how wrong At can be, so long after the measurement. The smoothed speed is itself a little old.
func (m Motion) Doubt(after time.Duration) float64 {
	if m.Exact {
		return 0
	}
	t := after.Seconds()
	return maxAcceleration * t * (t/2 + speedSmoothing.Seconds())
}

// Sweep returns how far to either side of its aim a pulse can act, if its middle comes so long after the measurement.
func (m Motion) Sweep(pulse, after time.Duration) float64 {
	return math.Abs(m.Speed)*pulse.Seconds()/2 + m.Doubt(after)
}
