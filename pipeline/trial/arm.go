package trial

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"github.com/pluckd/pluckd/actuator/serial"
	"github.com/pluckd/pluckd/config/unit"
	"github.com/pluckd/pluckd/pipeline/console"
)

// Arm is a simulated arm controller on a pseudo-terminal, for rigs.
type Arm struct {
	Takes unit.Duration `default:"1500ms" help:"How long a pick takes."`
	Fails unit.Share    `default:"0%" help:"The share of picks that are reported as failed."`
	Seed  uint64        `default:"1" help:"Which picks those are."`
}

// Run implements the command. It prints the terminal's path, and serves until it is stopped.
func (a *Arm) Run(ctx context.Context, out console.Console) error {
	terminal, err := serial.OpenTerminal()
	if err != nil {
		return err
	}
	luck := rand.New(rand.NewPCG(a.Seed, 0))
	terminal.Duration, terminal.Act = a.Takes.Time(), func(_ time.Duration, t serial.Target) bool {
		succeeds := luck.Float64() >= float64(a.Fails)
		slog.Info("picking", "centre", t.Centre, "axis", t.Axis, "succeeds", succeeds)
		return succeeds
	}
	_, err = fmt.Fprintln(out.Out, terminal.Path)
	return errors.Join(err, terminal.Serve(ctx))
}
