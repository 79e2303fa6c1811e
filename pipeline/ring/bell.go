// Package ring has the lock-free hand-offs between stages. Each has one producer and one consumer.
package ring

import "sync/atomic"

// Bell lets one goroutine sleep until others have news for it. Ringing costs one atomic load while it is awake,
// and never blocks.
type Bell struct {
	listening atomic.Bool
	wake      chan struct{}
}

// NewBell returns a bell that nobody listens to yet.
func NewBell() *Bell { return &Bell{wake: make(chan struct{}, 1)} }

// Ring wakes the listener, if there is one. Publish the news first.
func (b *Bell) Ring() {
	if b.listening.Load() && b.listening.Swap(false) {
		select {
		case b.wake <- struct{}{}:
		default:
		}
	}
}

// Listen returns a channel that the next Ring signals, and that may signal without cause. Look for news after
// Listen and before sleeping, or a Ring in between is lost.
func (b *Bell) Listen() <-chan struct{} {
	b.listening.Store(true)
	return b.wake
}

// Await sleeps until ready returns true, and returns false if stop closes first.
func (b *Bell) Await(stop <-chan struct{}, ready func() bool) bool {
	for !ready() {
		wake := b.Listen()
		if ready() {
			break
		}
		select {
		case <-wake:
		case <-stop:
			return false
		}
	}
	return true
}
