package suites

import (
	"context"
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// hang is a request whose tht call a fault has caught, for 4.2.
type hang struct {
	routeCall
	fault   *thoth.Fault
	request *thoth.Pending
	child   int
	// sent is from before the fault caught the call, and since from after.
	sent, since time.Time
}

func (c routeCall) disturb(ctx context.Context, how string, rule probe.Rule) hang {
	h, route := hang{routeCall: c}, c.operation(ctx)
	When(fmt.Sprintf("the tht call behind %s %s", c.name, how), func() {
		rule.Caller, rule.Args = probe.ByBackend, c.words
		h.fault, h.sent = c.app.Inject(ctx, rule), time.Now()
		if c.own() {
			h.request, h.child = h.fault.Provoke(ctx, route)
		} else {
			h.request = route.Begin(ctx)
			h.awaitCall(ctx)
		}
		h.since = time.Now()
	})
	return h
}

// awaitCall is for a call that the route need not make each time. A target may run only so many calls at once.
func (h *hang) awaitCall(ctx context.Context) {
	limits := h.app.Profile.Timeouts
	h.app.Within(ctx, limits.Longest()+limits.Step.Duration, func() bool { return h.request.Done() || h.fault.Fired(ctx) })
	h.fault.Disarm(ctx)
	h.child, _ = h.fault.Victim(ctx)
	if h.child == 0 {
		h.fault.Withdraw(ctx)
		thoth.ProveOfTarget(h.request.Done(), "the request was neither answered nor got as far as that call")
		NotApplicable("the route did not make that call this time, as one with a cache does")
	}
}

func (h hang) deadline() time.Time {
	return h.since.Add(h.limit + h.app.Profile.Timeouts.Grace.Duration + h.otherWork)
}

// inDoubt reports whether a call that hung once, beside others, was ended and yet its route seems wrong. The route may
// have met another's fault, or tried the call again.
func (h hang) inDoubt(ctx context.Context) bool {
	if !h.request.EndsBy(ctx, h.deadline()) {
		return !h.app.Alive(ctx, h.child)
	}
	return h.own() && h.request.Reply(ctx).OK
}

func (h hang) expectAnswer(ctx context.Context) thoth.Reply {
	inTime := h.request.EndsBy(ctx, h.deadline())
	if !inTime {
		h.app.Trail.FailedAt(h.since) // Other hangs have begun since.
	}
	Then("the route answers within its limit plus grace", func() {
		Expect(inTime).To(BeTrue(),
			Observed("no answer within %s plus %s while `tht %s` hung", h.limit, h.app.Profile.Timeouts.Grace, strings.Join(h.words, " ")))
		Expect(h.request.Reply(ctx).Crashed()).To(BeFalse(), Observed("%s", h.request.Reply(ctx)))
	})
	return h.request.Reply(ctx)
}

func (h hang) expectEnded(ctx context.Context) {
	defer h.fault.Lift(ctx)
	reply := h.expectAnswer(ctx)
	if h.own() && (!reply.OK || !h.isOptional(ctx)) {
		Then("a timeout is not reported as success", func() { Expect(reply).To(thoth.BeRefused()) })
	}
	// A route that does not wait for its call answers early, and the call still has its whole limit.
	settled := h.request.Ended().Add(h.app.Profile.Timeouts.Settle.Duration)
	h.app.Within(ctx, max(time.Until(h.deadline()), time.Until(settled)), func() bool { return !h.app.Alive(ctx, h.child) })
	Then("the hung tht process is dead", func() {
		Expect(h.app.Living(ctx, []int{h.child})).To(BeEmpty(), Observed("it is still alive after the route answered"))
	})
}

func (h hang) expectRecovered(ctx context.Context) {
	When("the same request is sent again, and tht works", func() { h.request, h.since = h.operation(ctx).Begin(ctx), time.Now() })
	Then("a timeout leaves the route working", func() {
		Expect(h.request.EndsBy(ctx, h.deadline())).To(BeTrue(),
			Observed("no answer within %s plus %s to the request after the one that timed out", h.limit, h.app.Profile.Timeouts.Grace))
	})
}

func (h hang) expectServed(ctx context.Context, other routeCall) {
	request := other.operation(ctx).Begin(ctx)
	Then("other requests are served while one hangs", func() {
		Expect(request.EndsBy(ctx, h.since.Add(h.limit*3/4))).To(BeTrue(), Observed("%s waited behind the hanging %s", other.name, h.name))
	})
	request.Reply(ctx).Must()
}
