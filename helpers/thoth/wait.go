package thoth

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/probe"
)

// The harness's own time limits. The target's are in the profile.
const (
	// A wait looks for a change that no record announces every pollEvery. A long one looks less often, so that it is late
	// by at most one part in pollFactor, until its deadline is near.
	pollEvery  = 200 * time.Millisecond
	pollFactor = 20
	// promptAnswer is the longest that a healthy stack takes to list its processes.
	promptAnswer = time.Second
	// A quiet window is quietFactor times as long as its control took, and at least shortestQuiet.
	quietFactor   = 4
	shortestQuiet = 400 * time.Millisecond
)

// Within reports whether the condition comes true in time. A missed deadline means something only if
// the stack was answering promptly meanwhile; when it was not, Within raises a StackError.
func (a *App) Within(ctx context.Context, limit time.Duration, condition func() bool) bool {
	began := time.Now()
	deadline := began.Add(limit)
	var slowest time.Duration
	silent := stillness(a.silence, func() int { return len(a.seen()) })
	for {
		changed, late := must(a.lease.Journal.Changed()), time.Now().After(deadline) || silent()
		if condition() {
			return true
		}
		if late {
			break
		}
		paused, poll := time.Now(), max(pollEvery, min(time.Since(began)/pollFactor, time.Until(deadline)))
		select {
		case <-ctx.Done():
			raise(ctx.Err())
		case <-changed:
		case <-time.After(poll):
			must(a.probe().Processes(ctx))
		}
		slowest = max(slowest, time.Since(paused)-poll)
	}
	if slowest > max(promptAnswer, limit/4) {
		raise(fmt.Errorf("a deadline of %s was missed while the whole stack stalled for %s; run with fewer --jobs",
			limit.Round(time.Millisecond), slowest.Round(time.Millisecond)))
	}
	return false
}

// Settles reports whether the condition comes true in the time that the target has for background work.
func (a *App) Settles(ctx context.Context, condition func() bool) bool {
	return a.Within(ctx, a.Profile.Timeouts.Settle.Duration, condition)
}

// Allow gives the target that long to keep a rule, and reports whether it did. The history then has the deadline at
// which the rule is judged.
func (a *App) Allow(ctx context.Context, rule history.Rule, limit time.Duration) bool {
	return a.allow(ctx, rule, history.Deadline{Rule: rule.ID, After: limit})
}

// Allow is the same for a rule about the session.
func (s *Session) Allow(ctx context.Context, rule history.Rule, limit time.Duration) bool {
	return s.app.allow(ctx, rule, history.Deadline{Rule: rule.ID, Session: s.Name, After: limit})
}

func (a *App) allow(ctx context.Context, rule history.Rule, deadline history.Deadline) bool {
	a.History(ctx)
	kept := a.Within(ctx, deadline.After, func() bool { return a.lease.Journal.Record(deadline, rule.KeptAtEnd) })
	if !kept {
		a.Trail.Failed()
		a.Record(deadline)
	}
	return kept
}

// stillTime is how long a page or a stream must stay as it is for a wait on a hasty site to end. On any other it is 0.
func (a *App) stillTime() time.Duration {
	if a.lease.Site().Hasty() {
		return 2 * time.Second
	}
	return 0
}

// settlesOrStills is Settles, which for a hasty site also ends when the sign of activity has not changed for stillTime.
func (a *App) settlesOrStills(ctx context.Context, sign func() int, condition func() bool) (holds bool) {
	still := stillness(a.stillTime(), sign)
	a.Settles(ctx, func() bool {
		holds = condition()
		return holds || still()
	})
	return holds
}

// stillness returns a condition that holds once the sign has been the same for that long, and with no length never.
func stillness(length time.Duration, sign func() int) func() bool {
	last, since := -1, time.Now()
	return func() bool {
		if length == 0 {
			return false
		}
		if now := sign(); now != last {
			last, since = now, time.Now()
		}
		return time.Since(since) > length
	}
}

// LetSettle waits out all the time that the target has for background work.
func (a *App) LetSettle(ctx context.Context) {
	a.watch(ctx, a.Profile.Timeouts.Settle.Duration)
}

// Await waits for something that the scene needs, and blames the profile's key when it does not come.
func (a *App) Await(ctx context.Context, key, what string, condition func() bool) {
	came, limit := a.withinStep(ctx, condition)
	Prove(came, key, "waited %s in vain for %s", limit, what)
}

func (a *App) withinStep(ctx context.Context, condition func() bool) (came bool, limit time.Duration) {
	patience, step := a.lease.Patience, a.Profile.Timeouts.Step.Duration
	limit = patience.Limit(step, &patience.StartedPi)
	came = a.Within(ctx, limit, condition)
	if longer := patience.Limit(step, &patience.StartedPi); !came && longer > limit {
		limit, came = longer, a.Within(ctx, longer, condition)
	}
	if !came {
		patience.TimedOut()
	}
	return came, limit
}

// Quiet gives something that should not happen the time to happen, where no later event can show that it did not. The
// window is scaled from how long the same thing took in a control. With no control it is all the time to settle.
func (a *App) Quiet(ctx context.Context, control time.Duration) {
	if control == 0 {
		a.LetSettle(ctx)
		return
	}
	scaled := quietFactor * max(control, a.lease.Journal.Reaction())
	a.watch(ctx, min(max(scaled, shortestQuiet), a.Profile.Timeouts.Settle.Duration))
}

// watch waits in parts, and has the backend answer a request after each. However long the machine or the backend
// stands still, that uses up only one part of the window.
func (a *App) watch(ctx context.Context, window time.Duration) {
	step := a.Profile.Timeouts.Step.Duration
	for range quietFactor {
		pause(ctx, window/quietFactor)
		limited, cancel := context.WithTimeout(ctx, step)
		a.lease.Ping(limited)
		stalled := limited.Err() != nil
		cancel()
		if stalled {
			raise(ctx.Err())
			raise(fmt.Errorf("the backend answered nothing for %s, so what did not happen meanwhile shows nothing", step))
		}
	}
}

// AwaitIdle waits until the backend has gone a quiet window without a tht call. Its control is the longest that the
// backend has taken, in this check, to act on a request.
func (a *App) AwaitIdle(ctx context.Context) {
	// A backend that polls tht may never be idle, and then has had all its time to settle.
	a.Settles(ctx, func() bool {
		mark := a.Mark(ctx)
		if slices.ContainsFunc(must(a.probe().Processes(ctx)), func(p probe.Process) bool { return p.Program == probe.Tht }) {
			return false
		}
		a.Quiet(ctx, a.lease.Journal.Reaction())
		return len(mark.Calls(ctx, probe.ByBackend)) == 0
	})
}

// AwaitNewSecond returns as the wall clock's next second begins.
func (a *App) AwaitNewSecond(ctx context.Context) {
	pause(ctx, time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
		raise(ctx.Err())
	case <-time.After(length):
	}
}
