// Package plan decides which fruit to take, and gives the actuator its orders. When in doubt it leaves the fruit,
// and says why.
//
// A planner is for one goroutine. It keeps no clock and does no I/O.
package plan

import (
	"math"
	"time"

	"github.com/pluckd/pluckd/actuator"
	"github.com/pluckd/pluckd/camera"
	"github.com/pluckd/pluckd/camera/geom"
	"github.com/pluckd/pluckd/config"
	"github.com/pluckd/pluckd/pipeline/event"
	"github.com/pluckd/pluckd/pipeline/travel"
)

// Output is where a planner's work goes. Neither function may block.
type Output struct {
	Order  func(actuator.Order)
	Events event.Sink
}

// desk is what both jobs keep at hand: the time, the travel, the tools and the tally.
type desk struct {
	Output
	config   *config.Config
	odometer *travel.Odometer
	arm      *arm // nil for a tool of lanes
	tally    tally

	now             time.Duration
	fix             travel.Fix
	view            geom.Box
	latency, period time.Duration // exposure to decision, and frame to frame
	lastFrame       time.Duration
	armed           bool
	frames          int
	travelReason    string
}

func newDesk(c *config.Config, out Output) desk {
	d := desk{Output: out, config: c, odometer: travel.New(c), tally: newTally(), period: time.Duration(1e9 / c.Camera.FPS)}
	if c.Tool.Kind == config.ToolArm {
		d.arm = &arm{Arm: c.Arm}
	}
	return d
}

// hear takes the news that is not about any one fruit.
func (d *desk) hear(n actuator.News) {
	switch n.Kind {
	case actuator.Gate:
		d.armed = n.Armed
	case actuator.Travelled:
		d.odometer.Count(n.Motion)
	}
	if d.arm != nil {
		d.arm.hear(n)
	}
}

// place begins a frame. It returns false if the frame's time is impossible, and then tells the actuator nothing,
// so that the gate sees frames grow old.
func (d *desk) place(now time.Duration, f *camera.Frame) bool {
	if f.Time > now || (d.frames > 0 && f.Time <= d.lastFrame) {
		return false
	}
	if d.frames > 0 {
		d.period = max(f.Time-d.lastFrame, d.period*9/10)
	}
	d.frames++
	d.now, d.latency, d.lastFrame = now, max(now-f.Time, d.latency*9/10), f.Time
	d.fix, d.view = d.odometer.Locate(f), f.Lens.View()
	// No source knows the travel of the first two frames.
	if d.fix.Unknown != d.travelReason && d.frames > 2 {
		state := "known"
		if d.travelReason = d.fix.Unknown; d.travelReason != "" {
			state = "unknown"
		}
		d.Events(event.Event{Time: now, Kind: event.Travel, State: state, Reason: d.travelReason})
	}
	if d.fix.Broken {
		d.Order(actuator.Order{Kind: actuator.Cancel})
	}
	d.Order(actuator.Order{Kind: actuator.Frame, Time: f.Time, Motion: d.fix.Motion})
	if d.fix.Unknown == "" {
		d.tally.farthest = math.Max(d.tally.farthest, d.fix.Motion.Distance)
	}
	return true
}

// finish reports the tally.
func (d *desk) finish(now time.Duration) {
	d.Events(event.Event{Time: now, Kind: event.Summary, Tally: d.tally.sum()})
}
