package camera

import (
	"time"

	"golang.org/x/sys/unix"
)

// SystemClock reads CLOCK_MONOTONIC, which is what V4L2 stamps its buffers with.
func SystemClock() Clock {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail for this clock
	start := time.Now()
	return func() time.Duration { return time.Duration(now.Nano()) + time.Since(start) }
}
