package thoth

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/thothcheck/thothcheck/helpers/probe"
)

// The harness's own time limits. The target's are in the profile.
const (
	// pollEvery bounds how late a wait notices a change that no record announces.
	pollEvery = 200 * time.Millisecond
	// promptAnswer is the longest that a healthy stack takes to list its processes.
	promptAnswer = time.Second
	// A quiet window is quietFactor times as long as its control took, and at least shortestQuiet.
	quietFactor   = 4
	shortestQuiet = 400 * time.Millisecond
	// concludeTime bounds the look at the stack's health after a check.
	concludeTime = 40 * time.Second
)

// Within reports whether the condition comes true in time. A missed deadline means something only if
// the stack was answering promptly meanwhile; when it was not, Within raises a StackError.
func (a *App) Within(ctx context.Context, limit time.Duration, condition func() bool) bool {
	deadline := time.Now().Add(limit)
	var slowest time.Duration
	for {
		changed, late := a.journal.next(), time.Now().After(deadline)
		if condition() {
			return true
		}
		if late {
			break
		}
		paused := time.Now()
		select {
		case <-ctx.Done():
			raise(ctx.Err())
		case <-changed:
		case <-time.After(pollEvery):
			must(a.probe().Processes(ctx))
			slowest = max(slowest, time.Since(paused)-pollEvery)
		}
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

// LetSettle waits out all the time that the target has for background work.
func (a *App) LetSettle(ctx context.Context) {
	a.Settles(ctx, func() bool { return false })
}

// Await waits for something that the scene needs, and blames the profile's key when it does not come.
func (a *App) Await(ctx context.Context, key, what string, condition func() bool) {
	came, limit := a.withinStep(ctx, condition)
	Prove(came, key, "waited %s in vain for %s", limit, what)
}

func (a *App) withinStep(ctx context.Context, condition func() bool) (came bool, limit time.Duration) {
	limit = a.patience(&a.pool.startedPi)
	came = a.Within(ctx, limit, condition)
	if longer := a.patience(&a.pool.startedPi); !came && longer > limit {
		limit, came = longer, a.Within(ctx, longer, condition)
	}
	return a.inTime(came), limit
}

// Quiet gives something that should not happen the time to happen, where no later event can show that
// it did not. The window is scaled from how long the same thing took in a control.
func (a *App) Quiet(ctx context.Context, control time.Duration) {
	pause(ctx, min(max(quietFactor*control, shortestQuiet), a.Profile.Timeouts.Settle.Duration))
}

// AwaitIdle waits until the backend has gone a quiet window without a tht call.
func (a *App) AwaitIdle(ctx context.Context, control time.Duration) {
	// A backend that polls tht is never idle, and then has had all its time to settle.
	a.Settles(ctx, func() bool {
		mark := a.Mark(ctx)
		if slices.ContainsFunc(must(a.probe().Processes(ctx)), func(p probe.Process) bool { return p.Program == probe.Tht }) {
			return false
		}
		a.Quiet(ctx, control)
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

// Pending is an operation that is under way.
type Pending struct {
	app   *App
	done  chan struct{}
	reply Reply
	err   error
	ended time.Time
}

// Begin starts an operation and does not wait for it. It has no time limit but the check's end.
func (a *App) Begin(ctx context.Context, operation string, with With) *Pending {
	return a.Meanwhile(ctx, func(ctx context.Context) Reply {
		return a.perform(ctx, operation, invocation{with: with, patient: true})
	})
}

// Meanwhile runs verbs beside the check's own.
func (a *App) Meanwhile(ctx context.Context, verbs func(context.Context) Reply) *Pending {
	ctx, cancel := context.WithCancel(ctx)
	pending := &Pending{app: a, done: make(chan struct{})}
	go func() {
		pending.err = Catch(func() { pending.reply = verbs(ctx) })
		pending.ended = time.Now()
		close(pending.done)
		a.journal.wake()
	}()
	a.onClose(func() {
		cancel()
		<-pending.done
	})
	return pending
}

// Done reports whether the operation has ended.
func (p *Pending) Done() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// EndsBy reports whether the operation ends by the deadline.
func (p *Pending) EndsBy(ctx context.Context, deadline time.Time) bool {
	return p.app.Within(ctx, time.Until(deadline), p.Done) && !p.ended.After(deadline)
}

// Reply waits for the operation's answer.
func (p *Pending) Reply(ctx context.Context) Reply {
	p.app.Await(ctx, "timeouts.step", "a request to be answered", p.Done)
	if p.err != nil {
		panic(p.err)
	}
	return p.reply
}

// Refused reports whether the operation has ended, and not with success.
func (p *Pending) Refused(ctx context.Context) bool {
	return p.Done() && !p.Reply(ctx).OK
}
