package unit

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestSpellings(t *testing.T) {
	for _, text := range []string{"152.4mm", "6in", " 6 IN ", "15.24\u00a0cm", ".1524 M", "+0.5ft", "1.524e2mm"} {
		var l Length
		require.NoError(t, l.UnmarshalText([]byte(text)), text)
		require.InDelta(t, 152.4, l.MM(), 1e-9, text)
	}
	for text, want := range map[string]string{"150": "has no unit", "1,5m": "has a comma", "40ms": "wrong unit", "mm": "not a number", "1e99mm": "too large"} {
		require.ErrorContains(t, new(Length).UnmarshalText([]byte(text)), want)
	}
}

func TestPrintingThenParsingLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, got := Speed(rapid.IntRange(-5000, 5000).Draw(t, "mm/s")), Speed(0)
		require.NoError(t, got.UnmarshalText([]byte(want.String())))
		require.InDelta(t, float64(want), float64(got), 1e-6)
	})
}
