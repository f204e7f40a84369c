package thoth

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// Pending is an operation that is under way.
type Pending struct {
	app   *App
	done  chan struct{}
	reply Reply
	err   error
	ended time.Time
	// broke is set when something other than a verb stopped it, such as a failed expectation. The check must not
	// pass unless Reply has passed that on, which sets collected.
	broke     bool
	collected atomic.Bool
}

// Meanwhile runs verbs beside the check's own. Whatever stops them stops the check when it asks for the reply.
func (a *App) Meanwhile(ctx context.Context, verbs func(context.Context) Reply) *Pending {
	ctx, cancel := context.WithCancel(ctx)
	pending := &Pending{app: a, done: make(chan struct{})}
	a.mu.Lock()
	a.pending = append(a.pending, pending)
	a.mu.Unlock()
	go func() {
		defer func() {
			switch raised := recover().(type) {
			case nil:
			case error:
				pending.broke, pending.err = true, fmt.Errorf("beside the check: %w", raised)
			default:
				pending.broke, pending.err = true, fmt.Errorf("beside the check: %v", raised)
			}
			pending.ended = time.Now()
			close(pending.done)
			a.lease.Journal.Wake()
		}()
		pending.err = Catch(func() { pending.reply = verbs(ctx) })
	}()
	a.lease.OnClose(func() {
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

// Ended is when an operation that is done ended.
func (p *Pending) Ended() time.Time { return p.ended }

// EndsBy reports whether the operation ends by the deadline.
func (p *Pending) EndsBy(ctx context.Context, deadline time.Time) bool {
	return p.app.Within(ctx, time.Until(deadline), p.Done) && !p.ended.After(deadline)
}

// Reply waits for the operation's answer.
func (p *Pending) Reply(ctx context.Context) Reply {
	p.app.Await(ctx, "timeouts.step", "a request to be answered", p.Done)
	p.collected.Store(true)
	if p.err != nil {
		panic(p.err)
	}
	return p.reply
}

// Refused reports whether the operation has ended, and not with success.
func (p *Pending) Refused(ctx context.Context) bool {
	return p.Done() && !p.Reply(ctx).OK
}
