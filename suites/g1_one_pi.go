package suites

import (
	"context"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var onePi = Define(About{
	ID: "G1", Severity: Medium, Title: "Guard: a session has one Pi",
	Harm:   "The audit found this sound. Two Pi processes on one session would both write its ledger, and one of them could never be stopped.",
	Where:  "backend/src/pi/pi-process-manager.ts, backend/src/routes/sessions.ts",
	Method: "Starts and resumes of one stored session are sent all at once, and its Pi processes are counted. A Pi that was not told its session counts too, unless a single start leaves as many such spares.",
	Blind:  "A race whose window is much shorter than the time between two requests.",
	Fix:    "Run a session's starts one at a time, and register its runtime before the first await.",
}, Needs{toRunAnAgent, op.Resume},

	Required("one-pi-per-session", "concurrent starts and resumes of one session leave exactly one Pi",
		func(ctx context.Context, app *thoth.App) {
			var session *thoth.Session
			Given("a session has no Pi", func() {
				// Without tht, only the backend can create one, and that starts its Pi.
				before := app.Mark(ctx)
				if thoth.Catch(func() { session = app.NewSession(ctx) }) != nil {
					session = app.RunningSession(ctx)
				}
				if own, _ := session.Pis(ctx, before); len(own) > 0 {
					session.AwaitRun(ctx, before, op.CreateSession)
					app.Kill(ctx, session.Pi)
					app.AwaitIdle(ctx, 0)
				}
			})
			mark := app.Mark(ctx)
			When("three starts and three resumes arrive together", func() {
				var requests []*thoth.Pending
				for _, name := range slices.Repeat([]op.Name{op.StartRuntime, op.Resume}, 3) {
					if start := session.Op(name); start.Bound() {
						requests = append(requests, start.AnyStepMayFail().Begin(ctx))
					}
				}
				Prove(len(requests) > 0, "operations.start_runtime", "the profile binds neither start_runtime nor resume")
				var accepted thoth.Reply
				for _, request := range requests {
					if reply := request.Reply(ctx); reply.Unrouted() {
						reply.Must()
					} else if !accepted.OK {
						accepted = reply
					}
				}
				accepted.Must()
				session.AwaitRun(ctx, mark, op.StartRuntime)
				app.AwaitIdle(ctx, 0)
			})
			live := func(since thoth.Mark) (own, unclaimed int) {
				named, others := session.Pis(ctx, since)
				return len(app.Living(ctx, named)), len(app.Living(ctx, others))
			}
			var own, unclaimed, spares int
			app.Settles(ctx, func() bool { own, unclaimed = live(mark); return own == 1 })
			if own == 1 && unclaimed > 0 {
				app.Settles(ctx, func() bool { own, unclaimed = live(mark); return unclaimed == 0 })
				Given("a single start shows how many spare Pis the target keeps", func() {
					control := app.Mark(ctx)
					app.RestartBackend(ctx)
					session.Start(ctx)
					app.Settles(ctx, func() bool { _, spares = live(control); return spares >= unclaimed })
				})
			}
			Then("exactly one of the session's Pis is alive", func() {
				alive := own + max(unclaimed-spares, 0)
				Expect(alive).To(Equal(1), Observed("%d are", alive))
			})
		}),
)
