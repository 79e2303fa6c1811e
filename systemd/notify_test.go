package systemd

import (
	"net"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestABuildExtendsTheStartButNotForEver(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	socket, err := net.ListenPacket("unixgram", path)
	require.NoError(t, err)
	defer socket.Close()
	t.Setenv("NOTIFY_SOCKET", path)
	Building("building\nREADY=1", time.Minute)
	Building("building", 2*maxBuild)
	Ready()
	for _, want := range []string{"STATUS=building READY=1\nEXTEND_TIMEOUT_USEC=30000000", "READY=1"} {
		message := make([]byte, 256)
		n, _, err := socket.ReadFrom(message)
		require.NoError(t, err)
		require.Equal(t, want, string(message[:n]))
	}
}
