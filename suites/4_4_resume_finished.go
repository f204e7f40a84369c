package suites

import (
	"context"
	"net/http"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
)

var resumeFinished = Define(About{
	ID: "4.4", Severity: Medium, Title: "A finished session resumes while its runtime lingers",
	Harm:   "Resume looks for a running runtime before it looks at the session's status, so a finalized or archived session can be picked up as if it were live.",
	Where:  "backend/src/routes/sessions.ts",
	Method: "The session is finished from outside the backend while its Pi lives. Resume must then answer 409 and start no Pi. A target may end that Pi at once. The same goes with no runtime, and an open session must still resume.",
	Blind:  "Other routes that could write to a finished session.",
	Fix:    "Read the manifest and answer 409 first, and take the alreadyActive path only after that.",
}, Needs{toAnswer, toReachAPhase, op.ReviewerSelect, Key("stack.state"), op.Resume, op.Status, op.Finalize, op.MarkArchived},

	Required("finalized-with-runtime", "refuses to resume a finalized session whose runtime lingers", refusedWithRuntime(finalized)).
		Under(whileItsPiLives...).OnEachStorage(),
	Required("archived-with-runtime", "refuses to resume an archived session whose runtime lingers", refusedWithRuntime(archived)).
		Under(whileItsPiLives...).OnEachStorage(),

	Required("finished-without-runtime", "refuses to resume a finished session that has no runtime, and starts no Pi",
		func(ctx context.Context, app *thoth.App) {
			_, spawning := resumed(ctx, app)
			for _, state := range []finishing{finalized, archived} {
				Row(string(state), func() {
					session := app.NewSession(ctx)
					Given("a session with no Pi is "+string(state), func() { state.apply(ctx, session) })
					When("it is resumed", func() { resumeAndWatch(ctx, app, session, spawning) })
					Then("it is refused, and no Pi starts", upholds(ctx, app, history.FinishedNeverResumes))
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
			var again thoth.Reply
			running := len(app.History(ctx))
			When("it is resumed again", func() { again = resumeAndWatch(ctx, app, session, 0) })
			Then("it is already active, and keeps its Pi", func() {
				Expect(again).To(thoth.BeServed())
				Expect(app.History(ctx).GivenSince(session.Name, running)).To(BeEmpty(), Observed("another Pi was started: %s", again))
				Expect(again.AlreadyActive(first)).To(BeTrue(), Observed("%s", again))
			})
		}).OnEachStorage(),
)

var whileItsPiLives = []vary.Axis{{vary.Running, vary.Idle, vary.AtDialog}, {vary.Stored, vary.Created, vary.PiReplaced}, vary.Company}

func refusedWithRuntime(state finishing) func(context.Context, *thoth.App) {
	return Story(func(ctx context.Context, s *vary.Scene) {
		Given("the session is "+string(state)+" from outside, while its Pi lives", func() {
			s.Begin(ctx)
			s.Session.Resume(ctx) // Whatever the backend remembers of the session now says that it is open.
			s.Rest(ctx)
			if !s.Alive(ctx, s.Session.Agent().Pi) {
				NotApplicable("the target keeps no Pi then")
			}
			state.apply(ctx, s.Session)
		})
		When("it is resumed", func() {
			if resumeAndWatch(ctx, s.App, s.Session, 0).Status != http.StatusConflict {
				s.ProveWorks(ctx, op.Resume)
			}
		})
		Then("it is refused, and no Pi starts", upholds(ctx, s.App, history.FinishedNeverResumes))
		expectNeighbourSpared(ctx, s)
	})
}
