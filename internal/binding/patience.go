package binding

import (
	"sync/atomic"
	"time"
)

// If waits time out twice on a backend that has never answered, or never started a Pi, later waits for
// that last only shortWait. Otherwise a dead target would cost every check a whole step limit. No such
// wait can end in a fail.
const (
	maxTimeouts = 2
	shortWait   = 3 * time.Second
)

// Patience remembers what one worker has seen the target do. It is safe for concurrent use.
type Patience struct {
	Answered, StartedPi atomic.Bool
	timeouts            atomic.Int32
}

// Limit is how long to wait for something that needs the target to do what seen stands for.
func (p *Patience) Limit(step time.Duration, seen *atomic.Bool) time.Duration {
	if !seen.Load() && p.timeouts.Load() >= maxTimeouts {
		return min(step, shortWait)
	}
	return step
}

// TimedOut counts a wait that ran out.
func (p *Patience) TimedOut() { p.timeouts.Add(1) }
