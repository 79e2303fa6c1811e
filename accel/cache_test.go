package accel

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// builder acts as ONNX Runtime's TensorRT provider does: it trusts whatever engine it finds, and fails on a bad one.
type builder struct {
	builds, reports int
	broken          error
}

func (b *builder) create(c *engineCache) (*Session, error) {
	path := filepath.Join(c.options()["trt_engine_cache_path"], "model.engine")
	engine, err := os.ReadFile(path)
	switch {
	case b.broken != nil:
		return nil, b.broken
	case err == nil && string(engine) != "whole":
		return nil, errors.New("TensorRT EP could not deserialize engine from cache")
	case err == nil:
		return &Session{}, nil
	}
	b.builds++
	return &Session{}, os.WriteFile(path, []byte("whole"), 0o666)
}

func (b *builder) open(c *engineCache) error {
	_, err := c.open(b.create, func(time.Duration) { b.reports++ })
	return err
}

func cacheFor(t *testing.T, root string, weight float32, versions string) *engineCache {
	m := tiny
	m.Values = []float32{weight}
	c, err := newEngineCache(root, parsed(t, m), versions)
	require.NoError(t, err)
	return c
}

func TestEnginesAreKeyedByContentAndVersions(t *testing.T) {
	root, b := t.TempDir(), &builder{}
	for _, step := range []struct {
		weight   float32
		versions string
		builds   int
	}{{1, "10.3", 1}, {1, "10.3", 1}, {2, "10.3", 2}, {2, "10.16", 3}, {1, "10.3", 3}} {
		require.NoError(t, b.open(cacheFor(t, root, step.weight, step.versions)))
		require.Equal(t, step.builds, b.builds)
	}
	require.GreaterOrEqual(t, b.reports, b.builds)
}

func TestABadEngineIsRebuiltOnce(t *testing.T) {
	for _, markedReady := range []bool{true, false} {
		c, b := cacheFor(t, t.TempDir(), 1, ""), &builder{}
		require.NoError(t, b.open(c))
		require.NoError(t, os.WriteFile(filepath.Join(c.engine, "model.engine"), []byte("wh"), 0o666))
		if !markedReady {
			require.NoError(t, os.Remove(filepath.Join(c.engine, readyMarker)))
		}
		require.NoError(t, b.open(c))
		require.Equal(t, 2, b.builds)

		b.broken = errors.New("failed its self-check")
		require.ErrorIs(t, b.open(c), b.broken)
		require.NoDirExists(t, c.engine)
	}
}

func TestAMissingProviderLeavesTheEngineAlone(t *testing.T) {
	c, b := cacheFor(t, t.TempDir(), 1, ""), &builder{}
	require.NoError(t, b.open(c))
	b.broken = errUnavailable
	require.ErrorIs(t, b.open(c), errUnavailable)
	require.FileExists(t, filepath.Join(c.engine, readyMarker))
}
