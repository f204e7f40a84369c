package thoth

import (
	"context"
	"fmt"
	"time"
)

// A machine that stands still for longestStall can make a sound target miss its own limits, or ours.
const (
	longestStall = 2 * time.Second
	stallPoll    = 250 * time.Millisecond
)

// watchStalls notes, until the check ends, the longest that this process was kept from running.
func (a *App) watchStalls(ctx context.Context) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	done := make(chan struct{})
	go func() {
		defer close(done)
		for ctx.Err() == nil {
			paused := time.Now()
			select {
			case <-ctx.Done():
			case <-time.After(stallPoll):
			}
			a.stall = max(a.stall, time.Since(paused)-stallPoll)
		}
	}()
	a.onClose(func() {
		cancel()
		<-done
	})
}

func (a *App) stalled() error {
	if a.stall < longestStall {
		return nil
	}
	return fmt.Errorf("the machine stood still for %s during this check; run with fewer --jobs, or on a quieter one", a.stall.Round(100*time.Millisecond))
}
