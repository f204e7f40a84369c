package suites

import (
	"context"

	. "github.com/onsi/gomega"

	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var _ = Finding(About{
	ID: "G1", Severity: Medium, Title: "Guard: a session has one Pi",
	Harm:   "The audit found this sound. Two Pi processes on one session would both write its ledger, and one of them could never be stopped.",
	Where:  "backend/src/pi/pi-process-manager.ts, backend/src/routes/sessions.ts",
	Method: "Starts and resumes of one stored session are sent all at once, and the stack's Pi processes are counted.",
	Blind:  "A race whose window is much shorter than the time between two requests.",
	Fix:    "Run a session's starts one at a time, and register its runtime before the first await.",
}, toRunAnAgent+"resume",

	Required("one-pi-per-session", "concurrent starts and resumes of one session leave exactly one Pi",
		func(ctx context.Context, app *thoth.App) {
			session, mark := app.NewSession(ctx), app.Mark(ctx)
			When("three starts and three resumes arrive together", func() {
				var requests []*thoth.Pending
				for range 3 {
					requests = append(requests, app.Begin(ctx, "start_runtime", session.Values(nil)), app.Begin(ctx, "resume", session.Values(nil)))
				}
				var accepted thoth.Reply
				for _, request := range requests {
					if reply := request.Reply(ctx); reply.Unrouted() {
						reply.Must()
					} else if !accepted.OK {
						accepted = reply
					}
				}
				accepted.Must()
				session.AwaitAgent(ctx, mark, "start_runtime")
				app.AwaitIdle(ctx, 0)
			})
			app.Settles(ctx, func() bool { return len(mark.LivePis(ctx)) == 1 })
			Then("exactly one Pi is alive", func() {
				Expect(mark.LivePis(ctx)).To(HaveLen(1), Observed("%d are", len(mark.LivePis(ctx))))
			})
		}),
)
