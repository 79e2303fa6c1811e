package plan

import (
	"math"

	"github.com/pluckd/pluckd/actuator"
	"github.com/pluckd/pluckd/actuator/serial"
	"github.com/pluckd/pluckd/pipeline/pose"
)

// Why a chili is left, besides the reasons of its pose and of the tool.
const (
	reasonUnwanted = "its class is not picked"
	reasonOutsize  = "outside the sizes to pick"
	reasonInferred = "the point to cut is hidden"
)

// unwanted returns why a fruit is not to be taken, by any tool.
func (p *Picker) unwanted(t *chili) string {
	want := &p.config.Pick
	switch {
	case !p.wanted[t.Class]:
		return reasonUnwanted
	case t.Flaw != "":
		return t.Flaw
	case t.Length < want.MinLength.MM() || t.Length > want.MaxLength.MM() || t.Diameter < want.MinDiameter.MM() || t.Diameter > want.MaxDiameter.MM():
		return reasonOutsize
	case t.Confidence() < want.MinConfidence:
		return pose.SkipUnsure
	}
	return ""
}

// judge records whether a fruit is to be taken. A later look may overturn that, but only the first skip is announced.
func (p *Picker) judge(t *chili, reason string) (take bool) {
	if reason == "" {
		t.Note.fate = surplus
		return true
	}
	first := t.Note.reason == ""
	if t.Note.fate, t.Note.reason = spared, reason; first {
		p.report(t)
	}
	return false
}

// workArm sends the arm to the fruit with the clearest way in.
func (p *Picker) workArm() {
	var best *chili
	for i := range p.chilies.Tracks {
		t := &p.chilies.Tracks[i]
		if t.Note.fate > surplus || t.Sightings < minSightings || t.Missed > 0 {
			continue
		}
		reason := p.unwanted(t)
		if target := p.target(t); reason == "" && p.arm.Cuts && !p.arm.CutInferred && !target.CutSeen {
			reason = reasonInferred
		} else if reason == "" {
			reason = p.arm.refuse(target)
		}
		cost := func(t *chili) float64 { return float64(t.Note.failures) + t.Blocked + t.Centre.Distance(p.eye)/2000 }
		if p.judge(t, reason) && (best == nil || cost(t) < cost(best)) {
			best = t
		}
	}
	if best != nil && p.armed {
		best.Note.fate = sent
		p.send(best.ID, p.target(best))
	}
}

// target has the tool come in square to the fruit's axis, from the side that the camera sees.
func (p *Picker) target(t *chili) serial.Target {
	return serial.Target{
		Centre: t.Centre, Axis: t.Axis, Approach: t.Centre.Sub(p.eye).Across(t.Axis).Unit(), Cut: t.Cut,
		Length: t.Length, Diameter: t.Diameter, CutSeen: t.CutSeen > 0.6,
	}
}

// workGripper pulses a lane when a wanted fruit is in it, and no unwanted one.
func (p *Picker) workGripper() {
	p.others = p.others[:0]
	for i := range p.chilies.Tracks {
		t := &p.chilies.Tracks[i]
		if t.Note.fate <= surplus && (t.Sightings < minSightings || !p.judge(t, p.unwanted(t))) {
			p.others = append(p.others, body{centre: t.Centre, radius: t.Length / 2})
		}
	}
	for i := range p.chilies.Tracks {
		t := &p.chilies.Tracks[i]
		if t.Note.fate != surplus || !p.armed {
			continue
		}
		shot, due, reason := p.aim(body{centre: t.Centre, radius: t.Diameter / 2}, p.others, math.Inf(1))
		if reason != "" {
			p.judge(t, reason)
			continue
		}
		if lane := &p.config.Lanes[shot.Lane]; math.Abs(p.fix.Motion.Speed) < standstill {
			// Standing still, the fruit comes no nearer: it is taken if it is between the jaws.
			due, shot.At = math.Abs(p.ahead(t.Centre.X, lane.Action)) <= lane.Length.MM()/2, p.fix.Motion.Distance
			shot.Room -= math.Abs(p.ahead(t.Centre.X, lane.Action))
		}
		if due {
			t.Note.fate = sent
			p.Order(actuator.Order{Kind: actuator.Shoot, Fruit: t.ID, Shot: shot})
		}
	}
}
