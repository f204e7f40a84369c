package suites

import (
	"context"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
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
					app.AwaitIdle(ctx)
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
				app.AwaitIdle(ctx)
			})
			session.Allow(ctx, history.OnePi, app.Profile.Timeouts.Settle.Duration)
			counted := withSurplus(ctx, app, session, mark)
			Then("exactly one of the session's Pis is alive", func() {
				Expect(counted.Living(session.Name)).NotTo(BeEmpty(), Observed("none is"))
				Expect(counted).To(history.Uphold(history.OnePi))
			})
		}),
)

// withSurplus returns the history so far. In it the session also has the Pis that were told no session, but for as many
// as a single start leaves.
func withSurplus(ctx context.Context, app *thoth.App, session *thoth.Session, since thoth.Mark) history.Log {
	var surplus []int
	unclaimed := func(since thoth.Mark) []int {
		_, pis := session.Pis(ctx, since)
		return app.Living(ctx, pis)
	}
	app.Settles(ctx, func() bool {
		surplus = unclaimed(since)
		return len(surplus) == 0
	})
	log := app.History(ctx)
	if len(surplus) == 0 {
		return log
	}
	Given("a single start shows how many spare Pis the target keeps", func() {
		control := app.Mark(ctx)
		app.RestartBackend(ctx)
		session.Start(ctx)
		app.Settles(ctx, func() bool { return len(unclaimed(control)) >= len(surplus) })
		surplus = surplus[min(len(surplus), len(unclaimed(control))):]
	})
	for _, pi := range surplus {
		log = append(log, history.Claim{Session: session.Name, Pi: pi})
	}
	return append(log, history.Deadline{Rule: history.OnePi.ID, Session: session.Name})
}
