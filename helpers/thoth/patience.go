package thoth

import (
	"sync/atomic"
	"time"
)

// Once maxVain waits have run out on a target that has never shown some sign of life, later waits for
// that sign last only shortWait. Otherwise a dead target would cost every check a whole step limit.
// No such wait can end in a fail.
const (
	maxVain   = 2
	shortWait = 3 * time.Second
)

// vitals are the signs of life that one worker has had from the target.
type vitals struct {
	answered, startedPi atomic.Bool
	vain                atomic.Int32
}

// patience is how long to wait for a step that depends on the sign.
func (a *App) patience(sign *atomic.Bool) time.Duration {
	limit := a.Profile.Timeouts.Step.Duration
	if !sign.Load() && a.pool.vain.Load() >= maxVain {
		return min(limit, shortWait)
	}
	return limit
}

// inTime counts a wait that ran out.
func (a *App) inTime(came bool) bool {
	if !came {
		a.pool.vain.Add(1)
	}
	return came
}
