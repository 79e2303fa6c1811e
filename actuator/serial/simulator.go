package serial

import (
	"time"
)

const stateEvery = 50 * time.Millisecond

// Simulator is an arm's controller without the arm, and the protocol's reference. The exported fields are set by
// its owner, between Steps.
type Simulator struct {
	State    State         // Tick, Next and ArmMoving are the simulator's to change
	Duration time.Duration // of one pick
	// Act is called once for each command that is acted on, as the arm sets off. It returns whether that will succeed.
	Act func(now time.Duration, t Target) bool

	port            Port
	reader          lineReader
	heardAt, toldAt time.Duration
	stoppedAt       time.Duration
	seq             uint32 // of the last command acted on
	last            *Target
	result          string // the word that answers that command now
	succeeds        bool
	endsAt          time.Duration
}

// NewSimulator returns an idle controller whose picks take 1.5 s and succeed. Boot must not be 0.
func NewSimulator(port Port, boot uint32) *Simulator {
	return &Simulator{
		State: State{Boot: boot, Next: 1}, Duration: 1500 * time.Millisecond,
		Act: func(time.Duration, Target) bool { return true }, port: port, toldAt: -time.Hour,
	}
}

// Step reads what has arrived and sends what is due.
func (s *Simulator) Step(now time.Duration) error {
	data, err := s.port.Poll()
	s.reader.feed(data, func(f *fields) { s.receive(now, f) })
	switch {
	case !s.State.ArmMoving:
	case now-s.heardAt > silence || s.State.Stopped:
		s.end(wordStopped)
	case now >= s.endsAt && s.succeeds:
		s.end(wordDone)
	case now >= s.endsAt:
		s.end(wordFailed)
	}
	if now-s.toldAt >= stateEvery {
		s.toldAt = now
		s.State.Tick++
		send(s.port, "%s %s", wordState, s.State.format())
	}
	return err
}

func (s *Simulator) end(result string) {
	s.State.ArmMoving, s.result = false, result
	s.answer(result, s.seq)
}

func (s *Simulator) answer(word string, seq uint32) {
	detail := ""
	if word == wordFailed {
		detail = " missed"
	} else if word == wordStopped && s.last != nil {
		detail = " " + point(s.last.Centre)
	}
	send(s.port, "%s %d %d%s", word, s.State.Boot, seq, detail)
}

func (s *Simulator) receive(now time.Duration, f *fields) {
	s.heardAt = now
	word, boot, seq := f.word(), f.count(), f.count()
	if word == wordStop && s.State.ArmMoving {
		s.end(wordStopped)
	}
	if f.err != nil || boot != s.State.Boot {
		return
	}
	switch target := f.target(); {
	case word == wordStop:
		s.stoppedAt = now
		s.State.Next = max(s.State.Next, seq+1)
		s.answer(wordStopped, seq)
	case word != wordPick || f.err != nil:
	case seq == s.seq && s.last != nil:
		s.answer(s.result, seq)
	case seq != s.State.Next || s.State.ArmMoving || s.State.BaseMoving || s.State.Stopped:
		s.State.Next = max(s.State.Next, seq+1)
		s.answer(wordStopped, seq)
	default:
		s.State.Next++
		s.seq, s.last, s.result, s.State.ArmMoving = seq, &target, wordAck, true
		s.succeeds, s.endsAt = s.Act(now, target), now+s.Duration
		s.answer(wordAck, seq)
	}
}

// pipe is one end of a connection in memory.
type pipe struct {
	in, out *[]byte
	polled  []byte
}

func (p *pipe) Write(line []byte) { *p.out = append(*p.out, line...) }

func (p *pipe) Poll() ([]byte, error) {
	p.polled, *p.in = *p.in, p.polled[:0]
	return p.polled, nil
}

// stepped is a port that runs the controller at its far end whenever it is polled.
type stepped struct {
	Port
	step func() error
}

func (p stepped) Poll() ([]byte, error) {
	if err := p.step(); err != nil {
		return nil, err
	}
	return p.Port.Poll()
}

// Simulated returns a port with a simulator behind it, which runs within Poll at the time that now gives.
func Simulated(now func() time.Duration) (Port, *Simulator) {
	var there, back []byte
	s := NewSimulator(&pipe{in: &there, out: &back}, 1)
	return stepped{&pipe{in: &back, out: &there}, func() error { return s.Step(now()) }}, s
}
