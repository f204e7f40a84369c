package suites

import (
	"cmp"
	"context"
	"fmt"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
)

var rejectedConfigure = Define(About{
	ID: "4.1", Severity: Medium, Title: "A rejected configure leaks Pi and its runtime",
	Harm:   "When Pi refuses its model or thinking level, the start fails but the child lives on and stays registered. The session can then never be started again.",
	Where:  "backend/src/pi/pi-process-manager.ts",
	Method: "The shim rewrites real Pi's answer to a configure command into a refusal, or drops it. Once the start has failed, neither the Pi that refused nor any other of that session may remain, and the same session must then start. A spare Pi is no leak.",
	Blind:  "A target that carries on after the refusal has no failed start to judge; setting configure.fault to silence may give it one. A leaked Pi that was never configured, and was not told its session, looks like a spare.",
	Fix:    "Catch the rejection where the runtime is spawned, tear down that very runtime, and rethrow.",
}, Needs{toRunAnAgent, Key("configure")},

	Required("model-refused", "a refused model leaves no Pi, and the session can start again", startFails(refusal("configure.model"))).
		Under(vary.Axis{vary.Stored, vary.Created, vary.PiReplaced}, vary.Company, vary.Repeat,
			vary.Axis{vary.Lasting, vary.Crashing, vary.Hanging}).
		Slow(),

	Required("thinking-refused", "a refused thinking level leaves no Pi, and the session can start again",
		startFails(refusal("configure.thinking"))).Under(vary.Axis{vary.Stored, vary.Created}),

	Hardening("configure-never-answers", "a configure command that is never answered leaves no Pi",
		startFails(configureFault{key: "configure.model", Rule: probe.Rule{Silence: true}})).Slow(),

	Hardening("pi-ignores-sigterm", "a Pi that ignores SIGTERM is ended all the same", startFails(stubbornRefusal)),

	Hardening("late-exit-spares-successor", "the failed Pi's late exit leaves the next one alone",
		Story(func(ctx context.Context, s *vary.Scene) {
			app, starts := s.App, failStarts(ctx, s, stubbornRefusal)
			When("the session is started, and Pi refuses and stays", func() { starts.fail(ctx) })
			var successors func() []int
			When("the session is started again, and only then does the old Pi exit", func() { successors = starts.overlap(ctx) })
			first := cmp.Or(starts.session.Agent().Pi, successors()[0])
			When("the session is asked to start once more", func() {
				app.Quiet(ctx, starts.session.Op(op.StartRuntime).AnyStepMayFail().Try(ctx).Took)
			})
			Then("the successor is still the session's one Pi", func() {
				alive := app.Living(ctx, successors())
				Expect(alive).To(ConsistOf(first), Observed("%d more were started, and %d are alive", len(successors())-1, len(alive)))
			})
		})),
)

func startFails(fault configureFault) func(context.Context, *thoth.App) {
	return Story(func(ctx context.Context, s *vary.Scene) {
		starts := failStarts(ctx, s, fault)
		for range s.Times() {
			When(fmt.Sprintf("%s is sent, and Pi's %s fails", starts.way, starts.RPC), func() {
				starts.fail(ctx)
				starts.awaitCleanUp(ctx)
			})
			Then("no Pi process remains once the start has failed", upholds(ctx, s.App, history.FailedStartEndsPi))
		}
		starts.fault.Lift(ctx)
		expectNeighbourSpared(ctx, s)
		if starts.session.ID == "" {
			return // The failed request gave no session to start again.
		}
		When("the fault is lifted, and the same session is started again", func() { starts.succeed(ctx) })
		Then("the next start of that session works", upholds(ctx, s.App, history.NextStartWorks))
		Given("its agent runs", func() { starts.session.AwaitRun(ctx, starts.since, op.StartRuntime) })
	})
}
