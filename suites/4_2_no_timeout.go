package suites

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var _ = Finding(About{
	ID: "4.2", Severity: Medium, Title: "tht calls have no timeout",
	Harm:   "A tht call that hangs, as one does when the VPN drops, holds its HTTP request open for ever and leaves its process behind.",
	Where:  "backend/src/tht/tht-runner.ts",
	Method: "The shim hangs the tht call behind each bound route. The route must answer, and not with success, within the profile's limit plus grace, and the child must be dead. A slow call inside its limit must still succeed. The waits overlap.",
	Blind:  "Routes that the profile does not bind, and the gate's own tht calls.",
	Fix:    "Give every call a default limit and the slow ones their own, and kill the child when it runs out.",
	Caveat: "Killing the child is not enough if the call ends only when its pipes close: a grandchild, such as an ssh tunnel, keeps them open. The two grandchild hardening checks show it.",
}, toReachAPhase+"ping list_sessions preview search calls.ping calls.list_sessions calls.preview calls.search stack.shims.tht",

	Required("hung-call-ends", "each route answers in time when its tht call hangs, and others are served meanwhile",
		func(ctx context.Context, app *thoth.App) {
			routes := limitedRoutes(ctx, app)
			hangs := []hang{routes[0].disturb(ctx, "hangs", probe.Rule{Hang: true})}
			if len(routes) > 1 {
				Row("meanwhile", func() { hangs[0].expectOthersServed(ctx, routes[len(routes)-1]) })
			}
			for _, route := range routes[1:] {
				hangs = append(hangs, route.disturb(ctx, "hangs", probe.Rule{Hang: true}))
			}
			for _, hung := range slices.Backward(hangs) {
				Row(hung.operation, func() { hung.expectEnded(ctx) })
			}
		}).Slow(),

	Required("slow-call-succeeds", "a slow preview or search succeeds inside its own limit",
		func(ctx context.Context, app *thoth.App) {
			var calls []hang
			for _, route := range limitedRoutes(ctx, app) {
				if route.operation == "preview" || route.operation == "search" {
					// Half way from the default limit to its own, so that one short limit for all cuts it off.
					delay := (min(app.Profile.Timeouts.Default.Duration, route.limit/2) + route.limit) / 2
					calls = append(calls, route.disturb(ctx, fmt.Sprint("takes ", delay), probe.Rule{Delay: delay}))
				}
			}
			Prove(len(calls) > 0, "operations.preview", "the profile binds neither preview nor search")
			for _, call := range calls {
				Row(call.operation, func() {
					Prove(call.pending.EndsBy(ctx, call.deadline()), app.Key(call.operation), "the route did not answer within its limit")
					reply := call.pending.Reply(ctx)
					Prove(reply.OK || reply.Took < call.limit, call.limitKey(), "the delayed call ran past its limit of %s", call.limit)
					Then("a call that ends inside its limit succeeds", func() {
						Expect(reply.OK).To(BeTrue(), Observed("it was cut off after %s of its %s: %s", reply.Took.Truncate(time.Second), call.limit, reply))
					})
				})
			}
		}).Slow(),

	Required("dripping-call-ends", "a hanging call that keeps printing is ended too",
		func(ctx context.Context, app *thoth.App) {
			route := quickestRoute(ctx, app)
			route.disturb(ctx, "hangs, printing as it does", probe.Rule{Hang: true, Drip: route.limit / 10}).expectEnded(ctx)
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
			Then("the route reports the call's success", func() { Expect(reply.OK).To(BeTrue(), Observed("%s", reply)) })
		}).Slow(),

	Hardening("sigterm-ignored", "a hanging call that ignores SIGTERM is ended too",
		func(ctx context.Context, app *thoth.App) {
			quickestRoute(ctx, app).disturb(ctx, "hangs and ignores SIGTERM", probe.Rule{Hang: true, IgnoreTerm: true}).expectEnded(ctx)
		}).Slow(),
)

// limitedRoute is a route, and the target's limit on the tht call behind it.
type limitedRoute struct {
	app       *thoth.App
	operation string
	with      thoth.With
	limit     time.Duration
}

// limitedRoutes lists the bound routes, longest limit first, once each is shown to tell success from failure.
func limitedRoutes(ctx context.Context, app *thoth.App) (routes []limitedRoute) {
	limits, with := app.Profile.Timeouts, app.SessionFor(ctx, "preview").Values(nil)
	Given("each route succeeds when its tht call does, and fails when it fails", func() {
		for _, route := range []limitedRoute{
			{app, "preview", with, limits.Preview.Duration}, {app, "search", with, limits.Search.Duration},
			{app, "list_sessions", with, limits.Default.Duration}, {app, "ping", with, limits.Ping.Duration},
		} {
			if !app.Binds(route.operation) {
				continue
			}
			if reply := app.TryAnswered(ctx, route.operation, with, outage); reply.OK {
				reply.Blame("the profile takes this for a success though tht failed; say under ok what success is")
			}
			app.Do(ctx, route.operation, with)
			routes = append(routes, route)
		}
		Prove(len(routes) > 0, "operations.preview", "the profile binds none of the routes")
		// A backend may remember a healthy answer, and would then make no call to disturb.
		app.RestartBackend(ctx)
	})
	slices.SortStableFunc(routes, func(a, b limitedRoute) int { return cmp.Compare(b.limit, a.limit) })
	return routes
}

func (r limitedRoute) limitKey() string {
	if r.operation == "list_sessions" {
		return "timeouts.default"
	}
	return "timeouts." + r.operation
}

func quickestRoute(ctx context.Context, app *thoth.App) limitedRoute {
	routes := limitedRoutes(ctx, app)
	return routes[len(routes)-1]
}

// hang is a request whose tht call a fault has caught.
type hang struct {
	limitedRoute
	pending *thoth.Pending
	child   int
	since   time.Time
}

func (r limitedRoute) disturb(ctx context.Context, how string, rule probe.Rule) hang {
	hung := hang{limitedRoute: r}
	When(fmt.Sprintf("the tht call behind %s %s", r.operation, how), func() {
		rule.Caller, rule.Args = probe.ByBackend, r.app.CallOf(r.operation)
		fault := r.app.Inject(ctx, rule)
		hung.pending = r.app.Begin(ctx, r.operation, r.with)
		hung.child, hung.since = fault.Catches(ctx, r.operation, hung.pending), time.Now()
	})
	return hung
}

func (h hang) deadline() time.Time {
	return h.since.Add(h.limit + h.app.Profile.Timeouts.Grace.Duration)
}

func (h hang) expectAnswer(ctx context.Context) thoth.Reply {
	Then("the route answers within its limit plus grace", func() {
		Expect(h.pending.EndsBy(ctx, h.deadline())).To(BeTrue(), Observed("no answer within %s plus %s", h.limit, h.app.Profile.Timeouts.Grace))
		Expect(h.pending.Reply(ctx).Status).NotTo(BeZero(), Observed("%s", h.pending.Reply(ctx)))
	})
	return h.pending.Reply(ctx)
}

func (h hang) expectEnded(ctx context.Context) {
	reply := h.expectAnswer(ctx)
	Then("a timeout is not reported as success", func() { Expect(reply.OK).To(BeFalse(), Observed("%s", reply)) })
	Then("the hung tht process is dead", func() {
		dead := h.app.Settles(ctx, func() bool { return !h.app.Alive(ctx, h.child) })
		Expect(dead).To(BeTrue(), Observed("it is still alive after the route answered"))
	})
}

func (h hang) expectOthersServed(ctx context.Context, other limitedRoute) {
	request := h.app.Begin(ctx, other.operation, other.with)
	Then("other requests are served while one hangs", func() {
		Expect(request.EndsBy(ctx, h.since.Add(h.limit*3/4))).To(BeTrue(), Observed("%s waited behind the hanging %s", other.operation, h.operation))
	})
	request.Reply(ctx).Must()
}
