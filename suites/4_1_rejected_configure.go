package suites

import (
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
	ID: "4.1", Severity: Medium, Title: "A rejected configure leaks Pi and its runtime",
	Harm:   "When Pi refuses its model or thinking level, the start fails but the child lives on and stays registered. The session can then never be started again.",
	Where:  "backend/src/pi/pi-process-manager.ts",
	Method: "The shim rewrites real Pi's answer to a configure command into a refusal. Once the start has failed, no Pi may remain, and the same session must start.",
	Blind:  "A target that carries on after the refusal has no failed start to judge. Setting configure.fault to silence may give it one.",
	Fix:    "Catch the rejection where the runtime is spawned, tear down that very runtime, and rethrow.",
}, toRunAnAgent+"configure.model configure.thinking",

	Required("model-refused", "a refused model leaves no Pi, and the session can start again",
		func(ctx context.Context, app *thoth.App) {
			expectCleanFailure(ctx, app, "configure.model", probe.Rule{RPC: app.Profile.Configure.Model, Silence: app.Profile.Configure.Fault == "silence"})
		}),

	Required("thinking-refused", "a refused thinking level leaves no Pi, and the session can start again",
		func(ctx context.Context, app *thoth.App) {
			expectCleanFailure(ctx, app, "configure.thinking", probe.Rule{RPC: app.Profile.Configure.Thinking, Silence: app.Profile.Configure.Fault == "silence"})
		}),

	Hardening("configure-never-answers", "a configure command that is never answered leaves no Pi",
		func(ctx context.Context, app *thoth.App) {
			expectCleanFailure(ctx, app, "configure.model", probe.Rule{RPC: app.Profile.Configure.Model, Silence: true})
		}).Slow(),

	Hardening("pi-ignores-sigterm", "a Pi that ignores SIGTERM is ended all the same",
		func(ctx context.Context, app *thoth.App) {
			expectCleanFailure(ctx, app, "configure.model", stubbornRefusal(app))
		}),

	Hardening("late-exit-spares-successor", "the failed Pi's late exit leaves the next one alone",
		func(ctx context.Context, app *thoth.App) {
			failed := failStart(ctx, app, "configure.model", stubbornRefusal(app))
			session := failed.session
			failed.fault.Lift(ctx)
			app.Within(ctx, failed.limit, failed.start.Done)
			app.Quiet(ctx, 0)
			mark := app.Mark(ctx)
			When("the session is started again, and only then does the old Pi exit", func() {
				next := app.Begin(ctx, "start_runtime", session.Values(nil))
				overlapped := app.Settles(ctx, func() bool { return len(mark.StartedPis(ctx)) > 0 || next.Refused(ctx) }) && len(mark.StartedPis(ctx)) > 0
				app.Kill(ctx, failed.pi)
				if next.Reply(ctx); !overlapped {
					app.Trail.Note("the target starts no successor while the old Pi lives")
					app.Quiet(ctx, 0)
					session.Do(ctx, "start_runtime", nil)
				}
				app.Await(ctx, app.Key("start_runtime"), "the next Pi to run or go", func() bool {
					return mark.AgentRan(ctx) || (len(mark.StartedPis(ctx)) > 0 && len(mark.LivePis(ctx)) == 0)
				})
			})
			successor := mark.StartedPis(ctx)[:1]
			When("the session is asked to start once more", func() { app.Quiet(ctx, session.Try(ctx, "start_runtime", nil).Took) })
			Then("the successor is still the session's one Pi", func() {
				Expect(mark.LivePis(ctx)).To(Equal(successor), Observed("%d more were started, and %d are alive", len(mark.StartedPis(ctx))-1, len(mark.LivePis(ctx))))
			})
		}),
)

func stubbornRefusal(app *thoth.App) probe.Rule {
	return probe.Rule{RPC: app.Profile.Configure.Model, Silence: app.Profile.Configure.Fault == "silence", Freeze: true}
}

// failedStart is a start whose configure has just gone wrong.
type failedStart struct {
	session *thoth.Session
	since   thoth.Mark
	start   *thoth.Pending
	fault   *thoth.Fault
	pi      int
	// limit is how long the target has to clear up.
	limit time.Duration
}

func failStart(ctx context.Context, app *thoth.App, key string, rule probe.Rule) failedStart {
	failed := failedStart{session: app.NewSession(ctx), since: app.Mark(ctx), limit: app.Profile.Timeouts.Settle.Duration}
	how := "refuses"
	if rule.Silence {
		how = "never answers"
		failed.limit += app.Profile.Timeouts.Configure.Duration
	}
	When(fmt.Sprintf("a session is started, and Pi %s %s", how, rule.RPC), func() {
		failed.fault = app.Inject(ctx, rule)
		failed.start = app.Begin(ctx, "start_runtime", failed.session.Values(nil))
		app.Await(ctx, key, "the backend to send Pi "+rule.RPC, func() bool {
			return failed.fault.Fired(ctx) || failed.start.Refused(ctx) || failed.since.AgentRan(ctx)
		})
		if failed.pi, _ = failed.fault.Victim(ctx); failed.pi == 0 {
			failed.start.Reply(ctx).Must()
			Prove(false, key, "the backend never sent Pi %s, only %q", rule.RPC, failed.since.Commands(ctx))
		}
	})
	return failed
}

func expectCleanFailure(ctx context.Context, app *thoth.App, key string, rule probe.Rule) {
	failed := failStart(ctx, app, key, rule)
	carriedOn := func() bool {
		return failed.since.AgentRan(ctx) || slices.Contains(failed.since.Commands(ctx), "prompt")
	}
	app.Within(ctx, failed.limit, func() bool { return carriedOn() || (failed.start.Done() && len(failed.since.LivePis(ctx)) == 0) })
	Prove(!carriedOn(), "configure.fault", "the target carried on after the fault, so no start failed")
	left, answered := failed.since.LivePis(ctx), failed.start.Done()
	failed.fault.Lift(ctx)
	if len(left) > 0 && answered && failed.start.Reply(ctx).OK {
		Given("a healthy start sets an agent running, so this one has failed", func() { app.NewSession(ctx).Start(ctx) })
	}
	Then("no Pi process remains once the start has failed", func() {
		Expect(left).To(BeEmpty(), Observed("Pi is still alive %s later", failed.limit))
		Expect(answered).To(BeTrue(), Observed("the start was still unanswered %s later", failed.limit))
	})

	app.AwaitIdle(ctx, 0)
	mark := app.Mark(ctx)
	var reply thoth.Reply
	When("the same session is started again", func() { reply = failed.session.Try(ctx, "start_runtime", nil) })
	Then("the next start of that session works", func() {
		Expect(reply.OK).To(BeTrue(), Observed("%s", reply))
		spawned := app.Settles(ctx, func() bool { return len(mark.StartedPis(ctx)) > 0 })
		Expect(spawned).To(BeTrue(), Observed("no Pi was started: %s", reply))
		failed.session.AwaitAgent(ctx, mark, "start_runtime")
	})
}
