package suites

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var noTimeout = Define(About{
	ID: "4.2", Severity: Medium, Title: "tht calls have no timeout",
	Harm:   "A tht call that hangs, as one does when the VPN drops, holds its HTTP request open for ever and leaves its process behind.",
	Where:  "backend/src/tht/tht-runner.ts",
	Method: "The shim hangs the tht call behind each bound route, those that store something included. The route must answer within the profile's limit plus grace, the child must be dead, and the same request must then be answered again. The answer must not be a success, unless the route rightly does without the call, as start_session may without a search. A slow call inside its limit must still succeed. The waits overlap.",
	Blind:  "Routes that the profile does not bind, all but one of a route's calls, a second route that makes the same call as a bound one, and the gate extension's own tht calls.",
	Fix:    "Give every call a default limit and the slow ones their own, and kill the child when it runs out.",
	Caveat: "Killing the child is not enough if the call ends only when its pipes close: a grandchild, such as an ssh tunnel, keeps them open. The two grandchild hardening checks show it.",
}, Needs{toReachAPhase, thtShim, op.Ping, op.ListSessions, op.Preview, op.Search, op.Ollama, op.StartSession, op.Prompt, op.SaveSetting, op.Archive,
	Key("calls.ping"), Key("calls.list_sessions"), Key("calls.preview"), Key("calls.search")},

	Required("hung-call-ends", "each route answers in time when its tht call hangs, and others are served meanwhile",
		func(ctx context.Context, app *thoth.App) {
			further := furtherRoutes(ctx, app)
			routes := limitedRoutes(ctx, app)
			first := routes[0].disturb(ctx, "hangs", probe.Rule{Hang: true})
			hangs := []hang{first}
			if len(routes) > 1 {
				Row("meanwhile", func() { first.expectServed(ctx, routes[len(routes)-1]) })
			}
			for _, route := range routes[1:] {
				Row(route.name, func() { hangs = append(hangs, route.disturb(ctx, "hangs", probe.Rule{Hang: true})) })
			}
			// These come last, since a target may run only so many calls at once.
			for _, route := range further {
				Row(route.name, func() { hangs = append(hangs, route.disturb(ctx, "hangs", probe.Rule{Hang: true})) })
			}
			slices.SortFunc(hangs, func(a, b hang) int { return a.deadline().Compare(b.deadline()) })
			for _, hung := range hangs {
				Row(hung.name, func() {
					if hung.expectEnded(ctx); !hung.tolerant {
						hung.expectRecovered(ctx)
					}
				})
			}
		}).Slow(),

	Required("slow-call-succeeds", "a slow preview or search succeeds inside its own limit",
		func(ctx context.Context, app *thoth.App) {
			var calls []hang
			for _, route := range limitedRoutes(ctx, app) {
				if (route.call.Name == op.Preview || route.call.Name == op.Search) && !route.tolerant {
					// Half way from the default limit to its own, so that one short limit for all cuts it off.
					delay := (min(app.Profile.Timeouts.Default.Duration, route.limit/2) + route.limit) / 2
					calls = append(calls, route.disturb(ctx, fmt.Sprint("takes ", delay), probe.Rule{Delay: delay}))
				}
			}
			Prove(len(calls) > 0, "operations.preview", "the profile binds neither preview nor search")
			for _, call := range calls {
				Row(call.name, func() {
					thoth.ProveOfTarget(call.request.EndsBy(ctx, call.deadline()), "%s did not answer within its limit, though its tht call did", call.name)
					reply := call.request.Reply(ctx)
					Prove(reply.OK || reply.Took < call.limit, call.limitKey(), "the delayed call ran past its limit of %s", call.limit)
					Then("a call that ends inside its limit succeeds", func() {
						Expect(reply).To(thoth.BeServed(), Observed("it was cut off after %s of its %s: %s", reply.Took.Truncate(time.Second), call.limit, reply))
					})
				})
			}
		}).Slow(),

	Required("dripping-call-ends", "a hanging call that keeps printing is ended too",
		func(ctx context.Context, app *thoth.App) {
			var hangs []hang
			for _, route := range limitedRoutes(ctx, app) {
				Row(route.name, func() {
					hangs = append(hangs, route.disturb(ctx, "hangs, printing as it does", probe.Rule{Hang: true, Drip: route.limit / 10}))
				})
			}
			for _, hung := range slices.Backward(hangs) {
				Row(hung.name, func() { hung.expectEnded(ctx) })
			}
		}).Slow(),

	Hardening("grandchild-after-timeout", "a timed-out call ends though its child holds the pipes",
		func(ctx context.Context, app *thoth.App) {
			quickestRoute(ctx, app).disturb(ctx, "hangs with a child on its pipes", probe.Rule{Hang: true, Grandchild: true}).expectEnded(ctx)
		}).Slow(),

	Hardening("grandchild-after-exit", "a call that exits 0 succeeds though its child holds the pipes",
		func(ctx context.Context, app *thoth.App) {
			call := quickestRoute(ctx, app).disturb(ctx, "succeeds, and leaves a child on its pipes", probe.Rule{Grandchild: true})
			Given("the call itself ends well inside its limit", func() {
				Prove(app.Within(ctx, call.limit*3/4, func() bool { return !app.Alive(ctx, call.child) }), call.limitKey(),
					"tht itself took most of its limit of %s", call.limit)
			})
			reply := call.expectAnswer(ctx)
			Then("the route reports the call's success", func() { Expect(reply).To(thoth.BeServed()) })
		}).Slow(),

	Hardening("sigterm-ignored", "a hanging call that ignores SIGTERM is ended too",
		func(ctx context.Context, app *thoth.App) {
			quickestRoute(ctx, app).disturb(ctx, "hangs and ignores SIGTERM", probe.Rule{Hang: true, IgnoreTerm: true}).expectEnded(ctx)
		}).Slow(),
)

// hang is a request whose tht call a fault has caught.
type hang struct {
	limitedRoute
	fault   *thoth.Fault
	request *thoth.Pending
	child   int
	since   time.Time
}

func (r limitedRoute) disturb(ctx context.Context, how string, rule probe.Rule) hang {
	hung := hang{limitedRoute: r}
	When(fmt.Sprintf("the tht call behind %s %s", r.name, how), func() {
		if hung.words == nil {
			hung.words = r.call.ThtWords()
		}
		rule.Caller, rule.Args = probe.ByBackend, hung.words
		hung.fault = r.app.Inject(ctx, rule)
		if r.tolerant {
			defer hung.fault.Lift(ctx) // Its answer is not judged, so a retry may succeed, and other routes may need the call.
		}
		hung.request, hung.child = hung.fault.Provoke(ctx, r.call, r.route)
		hung.since = time.Now()
	})
	return hung
}

func (h hang) deadline() time.Time {
	return h.since.Add(h.limit + h.app.Profile.Timeouts.Grace.Duration + h.otherWork)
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
	if reply := h.expectAnswer(ctx); !h.tolerant {
		Then("a timeout is not reported as success", func() { Expect(reply).To(thoth.BeRefused()) })
	}
	// A route that does not wait for its call answers early, and the call still has its whole limit.
	h.app.Within(ctx, max(time.Until(h.deadline()), h.app.Profile.Timeouts.Settle.Duration), func() bool { return !h.app.Alive(ctx, h.child) })
	Then("the hung tht process is dead", func() {
		Expect(h.app.Living(ctx, []int{h.child})).To(BeEmpty(), Observed("it is still alive after the route answered"))
	})
}

func (h hang) expectRecovered(ctx context.Context) {
	h.fault.Lift(ctx)
	When("the same request is sent again, and tht works", func() { h.request, h.since = h.route.Begin(ctx), time.Now() })
	Then("a timeout leaves the route working", func() {
		Expect(h.request.EndsBy(ctx, h.deadline())).To(BeTrue(), Observed("no answer within %s plus %s to the request after the one that timed out", h.limit, h.app.Profile.Timeouts.Grace))
	})
}

func (h hang) expectServed(ctx context.Context, other limitedRoute) {
	request := other.route.Begin(ctx)
	Then("other requests are served while one hangs", func() {
		Expect(request.EndsBy(ctx, h.since.Add(h.limit*3/4))).To(BeTrue(), Observed("%s waited behind the hanging %s", other.name, h.name))
	})
	request.Reply(ctx).Must()
}
