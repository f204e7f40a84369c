//go:build linux

package server

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/thothcheck/thothcheck/internal/probed/proc"
)

// What a target may use between two resets, which is one check. Past any of these it is stopped.
const (
	maxJournal   = 64 << 20
	maxPrinted   = 16 << 20
	maxProcesses = 400
)

// limitPoll is how often the processes are counted.
const limitPoll = 500 * time.Millisecond

// enforceLimits ends a target that has passed a limit. A stack that was kept is its user's to watch.
func (s *server) enforceLimits() {
	for range time.Tick(limitPoll) {
		if s.detached.Load() {
			return
		}
		if live, _ := proc.Descendants(os.Getpid()); len(live) > maxProcesses {
			_ = s.log.overrun(fmt.Errorf("the target leaves children behind: it has over %d processes, so it was stopped", maxProcesses))
		}
		if s.log.overrun(nil) != nil {
			ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
			_ = s.killOwned(ctx, func(string) bool { return true }) // What survives is met again at the next tick.
			cancel()
		}
	}
}

// leftBehind says how many processes a service that has ended still owns, or nothing.
func (s *server) leftBehind(name string) string {
	left, _ := s.owned(func(owner string) bool { return owner == name })
	if len(left) == 0 {
		return ""
	}
	return fmt.Sprintf(" It left children behind (%d); its command must stay in the foreground.", len(left))
}
