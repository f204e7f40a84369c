package suites

import (
	"context"
	"net/http"
	"slices"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var resumeFinished = Define(About{
	ID: "4.4", Severity: Medium, Title: "A finished session resumes while its runtime lingers",
	Harm:   "Resume looks for a running runtime before it looks at the session's status, so a finalized or archived session can be picked up as if it were live.",
	Where:  "backend/src/routes/sessions.ts",
	Method: "The session is finished from outside the backend while its Pi lives: in the middle of a run, after one, and at a dialog. Resume must then answer 409 and start no Pi. The same goes with no runtime, and an open session must still resume.",
	Blind:  "Other routes that could write to a finished session. A target that ends a finished session's Pi before resume is called has no lingering runtime to judge.",
	Fix:    "Read the manifest and answer 409 first, and take the alreadyActive path only after that.",
}, Needs{toAnswer, toReachAPhase, op.ReviewerSelect, Key("stack.state"), op.Resume, op.Status, op.Finalize, op.MarkArchived},

	Required("finalized-with-runtime", "refuses to resume a finalized session whose runtime lingers", refusedWithRuntime("finalized")).OnEachStorage(),
	Required("archived-with-runtime", "refuses to resume an archived session whose runtime lingers", refusedWithRuntime("archived")).OnEachStorage(),

	Required("finished-without-runtime", "refuses to resume a finished session that has no runtime, and starts no Pi",
		func(ctx context.Context, app *thoth.App) {
			_, spawning := resumed(ctx, app)
			for _, state := range []string{"finalized", "archived"} {
				Row(state, func() {
					session := app.NewSession(ctx)
					Given("a session with no Pi is "+state, func() { finish(ctx, session, state) })
					reply, pis := resumeAndWatch(ctx, app, session, state, spawning)
					Then("resume is refused", func() { Expect(reply).To(thoth.HaveStatus(http.StatusConflict)) })
					Then("no Pi is started for it", func() { Expect(pis).To(BeEmpty(), Observed("Pi was started before the 409")) })
				})
			}
		}).OnEachStorage(),

	Required("open-session-resumes", "an open session resumes, and is already active the second time",
		func(ctx context.Context, app *thoth.App) {
			session, mark := app.NewSession(ctx), app.Mark(ctx)
			first := session.Resume(ctx)
			if first.Status != http.StatusConflict {
				first.Must()
			}
			Then("an open session with no runtime resumes", func() { Expect(first).To(thoth.BeServed()) })
			Given("its agent is running", func() { session.AwaitRun(ctx, mark, op.Resume) })
			again, pis := resumeAndWatch(ctx, app, session, "open", 0)
			Then("resuming it again answers that it is already active", func() {
				Expect(again).To(thoth.BeServed())
				Expect(pis).To(BeEmpty(), Observed("another Pi was started: %s", again))
				Expect(again.AlreadyActive(first)).To(BeTrue(), Observed("%s", again))
			})
		}).OnEachStorage(),
)

func refusedWithRuntime(state string) func(context.Context, *thoth.App) {
	return func(ctx context.Context, app *thoth.App) {
		session, spawning := resumed(ctx, app)
		open := app.Checkpoint(ctx)
		expectConflict := func() {
			Given("the session is "+state+" from outside, while its Pi is still alive", func() {
				finish(ctx, session, state)
				thoth.ProveOfTarget(app.Alive(ctx, session.Pi), "the target ended the session's Pi as soon as it was %s, so no runtime lingers", state)
			})
			reply, pis := resumeAndWatch(ctx, app, session, state, spawning)
			Then("resume is refused", func() { Expect(reply).To(thoth.HaveStatus(http.StatusConflict)) })
			Then("no Pi is started for it", func() { Expect(pis).To(BeEmpty(), Observed("Pi was started before the 409")) })
		}
		session.Resume(ctx) // Whatever the backend remembers of the session now says that it is open.
		expectConflict()

		RowIfPossible("after the agent's run has ended", func() {
			open.Restore(ctx)
			session.EndRun(ctx)
			app.AwaitIdle(ctx, 0)
			expectConflict()
		})
		RowIfPossible("while a dialog waits", func() {
			open.Restore(ctx)
			session.ReadyFor(ctx, op.ReviewerSelect).Op(op.ReviewerSelect).In(app.Op(op.ReviewerSelect).HomePhase()).OpenDialog(ctx)
			expectConflict()
		})
	}
}

// resumed proves the route on an open session, and tells how long it took to give it a Pi.
func resumed(ctx context.Context, app *thoth.App) (session *thoth.Session, spawning time.Duration) {
	Given("resume starts the agent of an open session", func() {
		session = app.NewSession(ctx)
		mark, request := app.Mark(ctx), session.Op(op.Resume).Begin(ctx)
		spawning = timed(func() {
			app.Settles(ctx, func() bool {
				own, unclaimed := session.Pis(ctx, mark)
				return len(own)+len(unclaimed) > 0 || request.Refused(ctx)
			})
		})
		request.Reply(ctx).Must()
		session.AwaitRun(ctx, mark, op.Resume)
	})
	return session, spawning
}

func finish(ctx context.Context, session *thoth.Session, state string) {
	if state == "finalized" {
		session.Finalize(ctx)
	} else {
		session.Op(op.MarkArchived).Sets(ctx, "archived", true)
	}
}

// resumeAndWatch calls resume, and returns the further Pis that this gave the session. One that was not told its
// session counts only if a second call brings another, since the target may have been replacing a spare.
func resumeAndWatch(ctx context.Context, app *thoth.App, session *thoth.Session, state string, spawning time.Duration) (reply thoth.Reply, pis []int) {
	resume := func() (reply thoth.Reply, own, unclaimed []int) {
		mark := app.Mark(ctx)
		reply = session.Resume(ctx)
		app.Quiet(ctx, max(spawning, reply.Took))
		own, unclaimed = session.Pis(ctx, mark)
		return reply, slices.DeleteFunc(own, func(pi int) bool { return pi == session.Pi }), unclaimed
	}
	When("resume is called on the "+state+" session", func() {
		var unclaimed []int
		if reply, pis, unclaimed = resume(); len(pis) == 0 && len(unclaimed) > 0 {
			_, _, pis = resume()
		}
	})
	return reply, pis
}
