package suites

import (
	"context"
	"fmt"
	"slices"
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
	Method: "Each bound route is used once to learn its tht calls, and the shim then hangs each of those calls in turn. The route must answer within the profile's limit plus grace, and the child must be dead. Where the route exists to make that call, the answer must not be a success, and the same request must then be answered again. A slow preview or search must get its whole limit, behind whichever route. The waits overlap.",
	Blind:  "Routes that the profile does not bind, and the gate extension's own tht calls. A call that the profile gives no limit for is allowed the longest one.",
	Fix:    "Give every call a default limit and the slow ones their own, and kill the child when it runs out.",
	Caveat: "Killing the child is not enough if the call ends only when its pipes close: a grandchild, such as an ssh tunnel, keeps them open. The two grandchild hardening checks show it.",
}, Needs{toReachAPhase, thtShim, op.Ping, op.ListSessions, op.Preview, op.Search, op.Ollama, op.StartSession, op.Prompt, op.SaveSetting,
	op.Archive, op.Resume, Key("calls.ping"), Key("calls.list_sessions"), Key("calls.preview"), Key("calls.search")},

	Required("hung-call-ends", "each route answers in time when its tht call hangs, and others are served meanwhile",
		func(ctx context.Context, app *thoth.App) {
			calls := routeCalls(ctx, app, append(slices.Clone(limitedCalls), op.StartSession, op.Resume, op.Archive, op.SaveSetting)...)
			proveAllMade(app, calls, limitedCalls...)
			once := probe.Rule{Hang: true, Times: 1}
			hangs := []hang{calls[0].disturb(ctx, "hangs", once)}
			if other := slices.IndexFunc(calls[1:], func(c routeCall) bool { return c.own() && c.kind != op.Ollama }); other >= 0 {
				Row("meanwhile", func() { hangs[0].expectServed(ctx, calls[1+other]) })
			}
			for _, call := range calls[1:] {
				Row(call.name, func() { hangs = append(hangs, call.disturb(ctx, "hangs", once)) })
			}
			slices.SortFunc(hangs, func(a, b hang) int { return a.deadline().Compare(b.deadline()) })
			failing := false
			for _, hung := range hangs {
				Row(hung.name, func() {
					if hung.inDoubt(ctx) {
						thoth.ProveOfTarget(!failing, "it was not tried by itself, which takes long, since another call has failed")
						failing = true
						hung = hung.disturb(ctx, "hangs, by itself and each time", probe.Rule{Hang: true})
						hung.expectEnded(ctx)
						failing = false
					} else {
						hung.expectEnded(ctx)
					}
					if hung.own() {
						hung.expectRecovered(ctx)
					}
				})
			}
		}).Slow(),

	Required("slow-call-succeeds", "a slow preview or search succeeds inside its own limit",
		func(ctx context.Context, app *thoth.App) {
			routes := []op.Name{op.Preview, op.Search}
			if !app.Op(op.Search).Bound() {
				routes = append(routes, op.StartSession)
			}
			var slow []hang
			for _, call := range routeCalls(ctx, app, routes...) {
				if call.kind == op.Preview || call.kind == op.Search {
					Row(call.name, func() {
						slow = append(slow, call.disturb(ctx, fmt.Sprint("takes ", call.delay()), probe.Rule{Delay: call.delay(), Times: 1}))
					})
				}
			}
			cut := cutShort(ctx, app, slow)
			for _, call := range slow {
				Row(call.name, func() {
					thoth.ProveOfTarget(call.request.EndsBy(ctx, call.deadline()),
						"%s did not answer within its limit, though its tht call did", call.name)
					reply := call.request.Reply(ctx)
					Prove(reply.OK || reply.Took < call.limit, call.limitKey(), "the delayed call ran past its limit of %s", call.limit)
					Then("a call that ends inside its limit succeeds", func() {
						Expect(reply.OK && !cut[call.name]).To(BeTrue(),
							Observed("it was cut off after less than %s of its %s: %s", call.delay(), call.limit, reply))
					})
				})
			}
		}).Slow(),

	Required("dripping-call-ends", "a hanging call that keeps printing is ended too",
		func(ctx context.Context, app *thoth.App) {
			var hangs []hang
			for _, call := range ownCalls(ctx, app) {
				Row(call.name, func() {
					hangs = append(hangs, call.disturb(ctx, "hangs, printing as it does", probe.Rule{Hang: true, Drip: call.limit / 10}))
				})
			}
			for _, hung := range slices.Backward(hangs) {
				Row(hung.name, func() { hung.expectEnded(ctx) })
			}
		}).Slow(),

	Hardening("grandchild-after-timeout", "a timed-out call ends though its child holds the pipes",
		func(ctx context.Context, app *thoth.App) {
			quickestCall(ctx, app).disturb(ctx, "hangs with a child on its pipes", probe.Rule{Hang: true, Grandchild: true}).expectEnded(ctx)
		}).Slow(),

	Hardening("grandchild-after-exit", "a call that exits 0 succeeds though its child holds the pipes",
		func(ctx context.Context, app *thoth.App) {
			call := quickestCall(ctx, app).disturb(ctx, "succeeds, and leaves a child on its pipes", probe.Rule{Grandchild: true})
			Given("the call itself ends well inside its limit", func() {
				Prove(app.Within(ctx, call.limit*3/4, func() bool { return !app.Alive(ctx, call.child) }), call.limitKey(),
					"tht itself took most of its limit of %s", call.limit)
			})
			reply := call.expectAnswer(ctx)
			Then("the route reports the call's success", func() { Expect(reply).To(thoth.BeServed()) })
		}).Slow(),

	Hardening("sigterm-ignored", "a hanging call that ignores SIGTERM is ended too",
		func(ctx context.Context, app *thoth.App) {
			quickestCall(ctx, app).disturb(ctx, "hangs and ignores SIGTERM", probe.Rule{Hang: true, IgnoreTerm: true}).expectEnded(ctx)
		}).Slow(),
)

// delay is half way from the default limit to the call's own, so that one short limit for all cuts it off.
func (c routeCall) delay() time.Duration {
	return (min(c.app.Profile.Timeouts.Default.Duration, c.limit/2) + c.limit) / 2
}

// cutShort watches delayed calls, and names those whose process ends before its delay has. The route may not show it.
func cutShort(ctx context.Context, app *thoth.App, calls []hang) map[string]bool {
	cut := map[string]bool{}
	app.Within(ctx, app.Profile.Timeouts.Longest(), func() (over bool) {
		over = true
		for _, call := range calls {
			alive := app.Alive(ctx, call.child)
			due := time.Since(call.sent) >= call.delay()
			cut[call.name] = cut[call.name] || !alive && !due
			over = over && (due || !alive)
		}
		return over
	})
	return cut
}
