package trial

import (
	"context"
	"math"
	"time"

	"github.com/pluckd/pluckd/actuator"
	"github.com/pluckd/pluckd/camera/sim"
	"github.com/pluckd/pluckd/config"
	"github.com/pluckd/pluckd/pipeline"
	"github.com/pluckd/pluckd/pipeline/event"
)

// drive runs the pipeline down a row, and returns the tool with what it struck. Source gives the row's frames.
func drive(ctx context.Context, c *config.Config, row *sim.Row, source pipeline.Source, eyes pipeline.Eyes, events event.Sink) (*striker, error) {
	tool := newStriker(row, c.Lanes)
	wiring := actuator.Wiring{Write: tool.write}
	if c.Travel.Source == config.TravelEncoder {
		wiring.Encoder = func(now time.Duration) (float64, bool) { return counted(row, c.Travel, now), true }
	}
	_, err := pipeline.Run(ctx, pipeline.Options{Config: c, Source: source, Eyes: eyes, Wiring: wiring, Events: events})
	return tool, err
}

// counted is what a wheel encoder shows, in millimetres.
func counted(row *sim.Row, travel config.Travel, at time.Duration) float64 {
	step := travel.PerCount.MM()
	return math.Floor((row.Camera(at).X+sim.RunIn)/step) * step
}
