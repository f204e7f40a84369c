package suites

import (
	"cmp"
	"context"
	"fmt"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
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
			model := refusal(app, "configure.model")
			Row("start_runtime", func() { failAndStartAgain(ctx, app, model, op.StartRuntime, op.StartRuntime) })
			Row("start_session", func() { failAndStartAgain(ctx, app, model, op.StartSession) })
		}),

	Required("thinking-refused", "a refused thinking level leaves no Pi, and the session can start again",
		func(ctx context.Context, app *thoth.App) {
			thinking := refusal(app, "configure.thinking")
			Row("start_runtime", func() { failAndStartAgain(ctx, app, thinking, op.StartRuntime) })
			Row("start_session", func() { failAndStartAgain(ctx, app, thinking, op.StartSession) })
		}),

	Hardening("configure-never-answers", "a configure command that is never answered leaves no Pi",
		func(ctx context.Context, app *thoth.App) {
			silence := refusal(app, "configure.model")
			silence.Silence = true
			failAndStartAgain(ctx, app, silence, op.StartRuntime)
		}).Slow(),

	Hardening("pi-ignores-sigterm", "a Pi that ignores SIGTERM is ended all the same",
		func(ctx context.Context, app *thoth.App) {
			failAndStartAgain(ctx, app, stubbornRefusal(app), op.StartRuntime)
		}),

	Hardening("late-exit-spares-successor", "the failed Pi's late exit leaves the next one alone",
		func(ctx context.Context, app *thoth.App) {
			starts := failStarts(ctx, app, stubbornRefusal(app), op.StartRuntime)
			When("the session is started, and Pi refuses and stays", func() { starts.fail(ctx, op.StartRuntime) })
			var successors func() []int
			When("the session is started again, and only then does the old Pi exit", func() { successors = starts.overlap(ctx) })
			first := cmp.Or(starts.session.Agent().Pi, successors()[0])
			When("the session is asked to start once more", func() { app.Quiet(ctx, starts.session.Op(op.StartRuntime).AnyStepMayFail().Try(ctx).Took) })
			Then("the successor is still the session's one Pi", func() {
				alive := app.Living(ctx, successors())
				Expect(alive).To(ConsistOf(first), Observed("%d more were started, and %d are alive", len(successors())-1, len(alive)))
			})
		}),
)

// failAndStartAgain has a session's start fail in each of the ways, and then starts it with no fault.
func failAndStartAgain(ctx context.Context, app *thoth.App, fault configureFault, ways ...op.Name) {
	starts := failStarts(ctx, app, fault, ways[0])
	for _, way := range ways {
		When(fmt.Sprintf("%s is sent, and Pi's %s fails", way, fault.RPC), func() {
			starts.fail(ctx, way)
			starts.awaitCleanUp(ctx)
		})
		Then("no Pi process remains once the start has failed", upholds(ctx, app, history.FailedStartEndsPi))
	}
	if starts.session.ID == "" {
		return // The failed request gave no session to start again.
	}
	When("the fault is lifted, and the same session is started again", func() { starts.succeed(ctx) })
	Then("the next start of that session works", upholds(ctx, app, history.NextStartWorks))
	Given("its agent runs", func() { starts.session.AwaitRun(ctx, starts.since, op.StartRuntime) })
}
