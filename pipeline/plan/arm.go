package plan

import (
	"time"

	"github.com/pluckd/pluckd/actuator"
	"github.com/pluckd/pluckd/actuator/serial"
	"github.com/pluckd/pluckd/camera/geom"
	"github.com/pluckd/pluckd/config"
)

// Why the arm does not take a fruit.
const (
	reasonWorkspace = "outside the workspace"
	reasonCone      = "outside the approach cone"
	reasonFailed    = "the arm failed too often"
	reasonUnknown   = "the arm's outcome is unknown"
)

const (
	// maxStateGap is the longest silence across which the arm is still believed to have stood still.
	maxStateGap = 250 * time.Millisecond
	// visitRadius is how far, in millimetres, an attempt may have pushed a fruit.
	visitRadius = 25
)

// arm is the planner's picture of the arm.
type arm struct {
	config.Arm
	state      serial.State
	heardAt    time.Duration
	stillSince time.Duration
	heard      bool
	busy       bool       // an order is out
	baseMoved  bool       // since the planner last cleared this
	doubtful   []geom.Vec // where it went with an unknown outcome, in the base's frame
	target     geom.Vec
}

func (a *arm) hear(n actuator.News) {
	switch n.Kind {
	case actuator.ArmState:
		s := n.State
		moved := s.BaseMoving || (a.heard && s.Boot == a.state.Boot && s.BaseMoves != a.state.BaseMoves)
		if moved {
			a.baseMoved, a.doubtful = true, a.doubtful[:0]
		}
		if moved || s.ArmMoving || a.state.ArmMoving || a.state.BaseMoving || !a.heard || n.Time-a.heardAt > maxStateGap ||
			s.Position.Distance(a.state.Position) > 1 || s.Degrees.Distance(a.state.Degrees) > 0.2 {
			a.stillSince = n.Time
		}
		a.state, a.heardAt, a.heard = s, n.Time, true
	case actuator.ArmVisit:
		a.doubtful = append(a.doubtful, n.Place)
	case actuator.ArmResult:
		if a.busy, a.stillSince = false, n.Time; n.Outcome == serial.Unknown {
			a.doubtful = append(a.doubtful, a.target)
		}
	case actuator.Returned:
		a.busy = false
	}
}

// stillAt reports whether, for all that has been heard so far, arm and base had settled by the given time.
func (a *arm) stillAt(at time.Duration) bool {
	return a.heard && !a.busy && at > a.stillSince+a.Settle.Time() && at-a.heardAt < maxStateGap
}

// camera returns the camera's frame within the base's.
func (a *arm) camera() geom.Rigid {
	if a.Mount == config.MountTool {
		return a.state.Tool().Of(a.Camera())
	}
	return a.Camera()
}

// refuse returns why the arm must not go to a target, if there is a reason.
func (a *arm) refuse(t serial.Target) string {
	for _, p := range [...]geom.Vec{t.Centre, t.Cut} {
		low, high := p.Sub(a.WorkspaceMin.Vec()), a.WorkspaceMax.Vec().Sub(p)
		if !(min(low.X, low.Y, low.Z, high.X, high.Y, high.Z) >= 0) {
			return reasonWorkspace
		}
	}
	if t.Approach.Angle(geom.Vec{X: a.Approach[0], Y: a.Approach[1], Z: a.Approach[2]}) > float64(a.ApproachCone) {
		return reasonCone
	}
	for _, place := range a.doubtful {
		if place.Distance(t.Centre) < visitRadius {
			return reasonUnknown
		}
	}
	return ""
}

// send orders the arm to a fruit.
func (d *desk) send(fruit int, t serial.Target) {
	d.arm.busy, d.arm.target = true, t.Centre
	d.Order(actuator.Order{Kind: actuator.Take, Fruit: fruit, Target: t})
}

// errand is a fruit's dealings with the tool.
type errand struct {
	fate     fate
	reason   string // why it was spared or missed
	failures int
}

// settle applies the actuator's news of a fruit that was sent. It reports whether that is a skip to announce.
func (e *errand) settle(n actuator.News, retries int) (skipped bool) {
	switch {
	case n.Kind == actuator.Fired || n.Outcome == serial.Done:
		e.fate = taken
	case n.Kind == actuator.Dropped:
		e.fate, e.reason = missed, n.Reason
	case n.Kind == actuator.Returned:
		e.fate = surplus
	case n.Outcome == serial.Failed && e.failures < retries:
		e.fate, e.failures = surplus, e.failures+1
	case n.Outcome == serial.Failed:
		e.fate, e.reason, skipped = missed, reasonFailed, true
	default:
		e.fate, e.reason, skipped = missed, reasonUnknown, true
	}
	return skipped
}
