package suites

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/op"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var rejectedConfigure = Define(About{
	ID: "4.1", Severity: Medium, Title: "A rejected configure leaks Pi and its runtime",
	Harm:   "When Pi refuses its model or thinking level, the start fails but the child lives on and stays registered. The session can then never be started again.",
	Where:  "backend/src/pi/pi-process-manager.ts",
	Method: "The shim rewrites real Pi's answer to a configure command into a refusal, on a start of a stored session and on the creation of a new one. Once the start has failed, neither the Pi that refused nor any other of that session may remain, also when it fails twice, and the same session must then start. A spare Pi is no leak.",
	Blind:  "A target that carries on after the refusal has no failed start to judge; setting configure.fault to silence may give it one. A leaked Pi that was never configured, and was not told its session, looks like a spare.",
	Fix:    "Catch the rejection where the runtime is spawned, tear down that very runtime, and rethrow.",
}, Needs{toRunAnAgent, Key("configure")},

	Required("model-refused", "a refused model leaves no Pi, and the session can start again",
		func(ctx context.Context, app *thoth.App) {
			fault := refusal(app, "configure.model")
			fault.Twice = true
			onEachWayToStart(ctx, app, fault)
		}),

	Required("thinking-refused", "a refused thinking level leaves no Pi, and the session can start again",
		func(ctx context.Context, app *thoth.App) {
			onEachWayToStart(ctx, app, refusal(app, "configure.thinking"))
		}),

	Hardening("configure-never-answers", "a configure command that is never answered leaves no Pi",
		func(ctx context.Context, app *thoth.App) {
			fault := refusal(app, "configure.model")
			fault.Silence = true
			expectCleanFailure(ctx, app, fault, op.StartRuntime)
		}).Slow(),

	Hardening("pi-ignores-sigterm", "a Pi that ignores SIGTERM is ended all the same",
		func(ctx context.Context, app *thoth.App) {
			expectCleanFailure(ctx, app, stubbornRefusal(app), op.StartRuntime)
		}),

	Hardening("late-exit-spares-successor", "the failed Pi's late exit leaves the next one alone",
		func(ctx context.Context, app *thoth.App) {
			failed := failStart(ctx, app, stubbornRefusal(app), op.StartRuntime)
			session, start := failed.session, failed.session.Op(op.StartRuntime).AnyStepMayFail()
			app.Within(ctx, failed.limit, failed.request.Done)
			failed.fault.Lift(ctx)
			app.Quiet(ctx, 0)
			old, mark := failed.fault.Victims(ctx), app.Mark(ctx)
			successors := func() []int { return workingPis(ctx, session, mark, old) }
			When("the session is started again, and only then does the old Pi exit", func() {
				next := start.Begin(ctx)
				overlapped := app.Settles(ctx, func() bool { return len(successors()) > 0 || next.Refused(ctx) }) && len(successors()) > 0
				for _, pi := range old {
					app.Kill(ctx, pi)
				}
				if next.Reply(ctx); !overlapped {
					app.Trail.Note("the target starts no successor while the old Pi lives")
					app.Quiet(ctx, 0)
					start.Do(ctx)
				}
				app.Await(ctx, start.Key(), "the next Pi to run or go", func() bool {
					return session.Running(mark) != 0 || len(successors()) > 0 && len(app.Living(ctx, successors())) == 0
				})
			})
			successor := cmp.Or(session.Running(mark), successors()[0])
			When("the session is asked to start once more", func() { app.Quiet(ctx, start.Try(ctx).Took) })
			Then("the successor is still the session's one Pi", func() {
				alive := app.Living(ctx, successors())
				Expect(alive).To(ConsistOf(successor), Observed("%d more were started, and %d are alive", len(successors())-1, len(alive)))
			})
		}),
)

// onEachWayToStart judges the start of a stored session and the creation of a new one. Either is enough for a verdict.
func onEachWayToStart(ctx context.Context, app *thoth.App, fault configureFault) {
	creation := func() { expectCleanFailure(ctx, app, fault, op.StartSession) }
	err := thoth.Catch(func() { expectCleanFailure(ctx, app, fault, op.StartRuntime) })
	unbound, _ := errors.AsType[*thoth.BindingError](err)
	switch {
	case err == nil:
		RowIfPossible("start_session", creation)
	case unbound == nil || !strings.HasPrefix(unbound.Key, app.Op(op.CreateSession).Key()) || thoth.Catch(creation) != nil:
		panic(err)
	default:
		app.Trail.NotJudged("the start of a stored session: %v", err)
	}
}

func expectSecondFailureClean(ctx context.Context, failed failedStart) {
	app, earlier := failed.app, len(failed.fault.Victims(ctx))
	app.AwaitIdle(ctx, 0)
	When("the session is started again, and Pi refuses again", func() {
		request := failed.session.Op(op.StartRuntime).AnyStepMayFail().Begin(ctx)
		app.Await(ctx, "timeouts.step", "the second start to be answered", request.Done)
		request.Reply(ctx)
		thoth.ProveOfTarget(app.Settles(ctx, func() bool { return len(failed.fault.Victims(ctx)) > earlier }), "the second start configured no Pi")
	})
	app.Within(ctx, failed.limit, func() bool { return len(failed.left(ctx)) == 0 })
	Then("no Pi process remains once the start has failed", func() {
		Expect(failed.left(ctx)).To(BeEmpty(), Observed("Pi is still alive %s later", failed.limit))
	})
}

func expectCleanFailure(ctx context.Context, app *thoth.App, fault configureFault, way op.Name) {
	failed := failStart(ctx, app, fault, way)
	session := failed.session
	app.Within(ctx, failed.limit, func() bool { return failed.carriedOn(ctx) || failed.request.Done() && len(failed.left(ctx)) == 0 })
	Prove(!failed.carriedOn(ctx), "configure.fault", "the target carried on after the fault, so no start failed")
	left, answered, lifted := failed.left(ctx), failed.request.Done(), app.Mark(ctx)
	if fault.Twice && way == op.StartRuntime && len(left) == 0 && answered {
		RowIfPossible("a second failed start of the same session", func() { expectSecondFailureClean(ctx, failed) })
		lifted = app.Mark(ctx)
	}
	app.Trail.Saw("of the Pi processes of that start, these are alive: %v", left)
	failed.fault.Lift(ctx)
	if len(left) > 0 && answered && failed.request.Reply(ctx).OK {
		app.Trail.FailedAt(time.Now())
		Given("a healthy start sets an agent running, so this one has failed", func() { app.RunningSession(ctx) })
	}
	Then("no Pi process remains once the start has failed", func() {
		Expect(left).To(BeEmpty(), Observed("Pi is still alive %s later", failed.limit))
		Expect(answered).To(BeTrue(), Observed("the start was still unanswered %s later", failed.limit))
	})
	if session.ID == "" && !session.Adopt(failed.request.Reply(ctx)) {
		return // The failed request gave no session to start again.
	}

	app.AwaitIdle(ctx, 0)
	var again thoth.Reply
	When("the same session is started again", func() { again = session.Op(op.StartRuntime).AnyStepMayFail().Try(ctx) })
	started := again.OK && app.Settles(ctx, func() bool {
		own, unclaimed := session.Pis(ctx, lifted)
		return len(app.Living(ctx, append(own, unclaimed...))) > 0
	})
	if !started {
		app.Trail.FailedAt(time.Now())
		Given("another session starts, so the route works", func() { app.NewSession(ctx).Start(ctx) })
	}
	Then("the next start of that session works", func() {
		Expect(again).To(thoth.BeServed())
		Expect(started).To(BeTrue(), Observed("no Pi was started: %s", again))
		session.AwaitRun(ctx, lifted, op.StartRuntime)
	})
}
