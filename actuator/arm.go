package actuator

import (
	"time"

	"github.com/pluckd/pluckd/actuator/serial"
	"github.com/pluckd/pluckd/pipeline/event"
)

// take sends the arm to a fruit, if the gate and the arm allow it now. An order is never kept for later.
func (a *Actuator) take(now time.Duration, o Order) {
	if !a.gate.armed || a.link == nil || !a.link.Pick(now, o.Target) {
		a.news(News{Kind: Returned, Time: now, Fruit: o.Fruit})
		return
	}
	a.picking = o.Fruit
	a.events(event.Event{Time: now, Kind: event.Pick, Fruit: o.Fruit, Position: o.Target.Centre, Axis: o.Target.Axis, Diameter: o.Target.Diameter})
}

var outcomeEvents = map[serial.Outcome]string{
	serial.Accepted: event.Ack, serial.Done: event.Done, serial.Failed: event.Failed, serial.Unknown: event.Unknown,
}

// armNews passes on what the link has learnt.
func (a *Actuator) armNews(now time.Duration, r serial.Report) {
	switch {
	case r.Outcome != serial.None:
		a.events(event.Event{Time: now, Kind: outcomeEvents[r.Outcome], Fruit: a.picking, Reason: r.Reason})
		if r.Outcome != serial.Accepted {
			a.news(News{Kind: ArmResult, Time: now, Fruit: a.picking, Outcome: r.Outcome})
		}
	case r.Visited:
		a.news(News{Kind: ArmVisit, Time: now, Place: r.Place})
	case a.listened(now):
		state, _ := a.link.State()
		a.news(News{Kind: ArmState, Time: now, State: state})
	}
}
