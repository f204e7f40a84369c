package runner

import "time"

// fewestForEstimate is how many results it takes before their pace says anything.
const fewestForEstimate = 8

// timeLeft estimates what the run still needs: the cases to come at the pace so far, and no less than the rest of
// the target's longest limit while a slow case is open. It is 0 when there is no estimate.
func (r *run) timeLeft(elapsed time.Duration) time.Duration {
	var done, open int
	var wait time.Duration
	for _, c := range r.cases {
		switch _, finished := r.results[c.Index]; {
		case c.Offline && !c.Check.Slow: // These take no time, and would flatter the pace.
		case finished:
			done++
		default:
			open++
			if c.Check.Slow {
				wait = r.plan.longestLimit() - elapsed
			}
		}
	}
	if done < fewestForEstimate || r.began.IsZero() {
		return 0
	}
	return max(elapsed*time.Duration(open)/time.Duration(done), wait)
}
