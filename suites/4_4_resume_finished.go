package suites

import (
	"context"
	"net/http"
	"time"

	. "github.com/onsi/gomega"

	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var _ = Finding(About{
	ID: "4.4", Severity: Medium, Title: "A finished session resumes while its runtime lingers",
	Harm:   "Resume looks for a running runtime before it looks at the session's status, so a finalized or archived session can be picked up as if it were live.",
	Where:  "backend/src/routes/sessions.ts",
	Method: "The scripted model holds its reply, which keeps Pi running, while the session is finished from outside the backend. Resume must then answer 409 and start no Pi. The same goes with no runtime, and an open session must still resume.",
	Blind:  "Other routes that could write to a finished session.",
	Fix:    "Read the manifest and answer 409 first, and take the alreadyActive path only after that.",
}, toRunAnAgent+toReachAPhase+"resume status finalize mark_archived",

	Required("finalized-with-runtime", "refuses to resume a finalized session whose runtime lingers", refusedWithRuntime("finalized")).OnEachStorage(),
	Required("archived-with-runtime", "refuses to resume an archived session whose runtime lingers", refusedWithRuntime("archived")).OnEachStorage(),

	Required("finished-without-runtime", "refuses to resume a finished session that has no runtime, and starts no Pi",
		func(ctx context.Context, app *thoth.App) {
			_, spawning := resumed(ctx, app)
			for _, state := range []string{"finalized", "archived"} {
				Row(state, func() {
					session := app.NewSession(ctx)
					Given("a session with no Pi is "+state, func() { finish(ctx, session, state) })
					expectConflict(ctx, app, session, spawning)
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
			Then("an open session with no runtime resumes", func() { Expect(first.OK).To(BeTrue(), Observed("%s", first)) })
			Given("its agent is running", func() { session.AwaitAgent(ctx, mark, "resume") })

			mark = app.Mark(ctx)
			again := session.Resume(ctx)
			Then("resuming it again answers that it is already active", func() {
				Expect(again.OK).To(BeTrue(), Observed("%s", again))
				app.Quiet(ctx, again.Took)
				Expect(mark.StartedPis(ctx)).To(BeEmpty(), Observed("another Pi was started: %s", again))
				Expect(again.AlreadyActive(first)).To(BeTrue(), Observed("%s", again))
			})
		}).OnEachStorage(),
)

func refusedWithRuntime(state string) func(context.Context, *thoth.App) {
	return func(ctx context.Context, app *thoth.App) {
		session, spawning := resumed(ctx, app)
		Given("the session is "+state+" while its Pi is still alive", func() {
			// A second resume, so that whatever the backend remembers of the session says that it is open.
			session.Resume(ctx)
			finish(ctx, session, state)
			Prove(app.Alive(ctx, session.Pi), app.Key("resume"), "the session's Pi did not linger")
		})
		expectConflict(ctx, app, session, spawning)
	}
}

// resumed proves the route on an open session, and tells how long it took to spawn Pi.
func resumed(ctx context.Context, app *thoth.App) (session *thoth.Session, spawning time.Duration) {
	Given("resume starts the agent of an open session", func() {
		session = app.NewSession(ctx)
		mark := app.Mark(ctx)
		request := app.Begin(ctx, "resume", session.Values(nil))
		spawning = timed(func() { app.Settles(ctx, func() bool { return len(mark.StartedPis(ctx)) > 0 || request.Refused(ctx) }) })
		request.Reply(ctx).Must()
		session.AwaitAgent(ctx, mark, "resume")
	})
	return session, spawning
}

func finish(ctx context.Context, session *thoth.Session, state string) {
	if state == "finalized" {
		session.Finalize(ctx)
	} else {
		session.Change(ctx, "mark_archived", "archived", true)
	}
}

func expectConflict(ctx context.Context, app *thoth.App, session *thoth.Session, spawning time.Duration) {
	mark := app.Mark(ctx)
	reply := session.Resume(ctx)
	Then("resume is refused with 409", func() {
		Expect(reply.Status).To(Equal(http.StatusConflict), Observed("%s", reply))
	})
	Then("no Pi is started for it", func() {
		app.Quiet(ctx, spawning)
		Expect(mark.StartedPis(ctx)).To(BeEmpty(), Observed("Pi was started before the 409"))
	})
}
