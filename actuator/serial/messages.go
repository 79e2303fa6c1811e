package serial

import (
	"fmt"
	"math"
	"strings"

	"github.com/pluckd/pluckd/camera/geom"
)

// Target is a fruit to take, in the robot's base frame.
type Target struct {
	Centre           geom.Vec
	Axis             geom.Vec // from cap to tip; zero for round fruit
	Approach         geom.Vec // the way that the tool moves in, square to the axis
	Cut              geom.Vec
	Length, Diameter float64
	CutSeen          bool
}

func (t Target) format() string {
	cut := "inferred"
	if t.CutSeen {
		cut = "seen"
	}
	return fmt.Sprintf("%s %s %s %s %.1f %.1f %s", point(t.Centre), direction(t.Axis), direction(t.Approach), point(t.Cut), t.Length, t.Diameter, cut)
}

func (f *fields) target() Target {
	return Target{f.vec(), f.vec(), f.vec(), f.vec(), f.number(), f.number(), f.word() == "seen"}
}

// State is the controller's heartbeat.
type State struct {
	Boot                  uint32 // differs at each start of the controller
	Tick                  uint32 // counts State lines
	Next                  uint32 // the one sequence number that it will act on
	BaseMoves             uint32 // counts the times that the base began to move
	ArmMoving, BaseMoving bool
	Enabled, Stopped      bool     // the operator's switch and the emergency stop
	Position, Degrees     geom.Vec // of the tool: its origin, and roll, pitch and yaw
}

// Tool returns the tool's frame within the base's.
func (s State) Tool() geom.Rigid { return geom.RollPitchYaw(s.Position, s.Degrees.Scale(math.Pi/180)) }

const flagLetters = "ABEX"

func (s *State) flags() [len(flagLetters)]*bool {
	return [...]*bool{&s.ArmMoving, &s.BaseMoving, &s.Enabled, &s.Stopped}
}

func (s State) format() string {
	flags := []byte("----")
	for i, set := range s.flags() {
		if *set {
			flags[i] = flagLetters[i]
		}
	}
	return fmt.Sprintf("%d %d %d %d %s %s %s", s.Boot, s.Tick, s.Next, s.BaseMoves, flags, point(s.Position), direction(s.Degrees))
}

func (f *fields) state() State {
	s := State{Boot: f.count(), Tick: f.count(), Next: f.count(), BaseMoves: f.count()}
	flags := f.word()
	if strings.Trim(flags, flagLetters+"-") != "" {
		f.err = errField
	}
	for i, set := range s.flags() {
		*set = strings.IndexByte(flags, flagLetters[i]) >= 0
	}
	s.Position, s.Degrees = f.vec(), f.vec()
	return s
}

// Lamp is the gate's state, for the controller to show its operator.
type Lamp string

// The states.
const (
	NotReady Lamp = "fault"
	Ready    Lamp = "ready" // all is well, and the enable switch must go from off to on
	Armed    Lamp = "armed"
)
