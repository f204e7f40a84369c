package suites

import (
	"context"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var toolPrivacy = Define(About{
	ID: "G3", Severity: Medium, Title: "Guard: tool details stay off the event stream",
	Harm:   "The audit found this sound. A tool's arguments and results can hold warehouse data and credentials, and every event goes to the browser.",
	Where:  "backend/src/bridge/session-bridge.ts",
	Method: "The scripted model runs one command with a marker in its arguments and another in its output, a second that fails likewise, and a read of a file. No event up to the end of the run may hold a marker, and neither may what a later subscriber is sent.",
	Blind:  "The audit does not spell this contract out, so events.may_cross says what is allowed. A marker that is encoded goes unseen.",
	Fix:    "Forward only a tool's name and state.",
}, Needs{toStream, Key("events.run_end"), Key("events.may_cross")},

	Required("tool-details-stay-private", "a tool's arguments and result never reach the event stream",
		func(ctx context.Context, app *thoth.App) {
			session := app.RunningSession(ctx)
			live := session.Subscribe(ctx, "")
			argument, result := thoth.Marker("argument"), thoth.Marker("result")
			When("tools run with one marker in their arguments and another in their results, and the run ends", func() {
				// The result's marker is printed in two halves, so that it is not among the arguments.
				command := ": " + argument + "; printf %s%s " + result[:8] + " " + result[8:]
				read := probe.ToolCall{Name: "read", Args: map[string]any{"path": app.Scratch(ctx, argument, result)}}
				session.Call(ctx, read) // A target need not offer this tool.
				for _, outcome := range session.Call(ctx, thoth.Bash(command), thoth.Bash(command+"; exit 1")) {
					thoth.ProveOfTarget(strings.Contains(outcome.Text, result), "Pi's bash tool did not print the marker: %s", outcome.Text)
				}
				session.EndRunOn(ctx, live)
			})
			// A replay or a snapshot may be built from other data than the live events are. A target need not have either.
			late := session.TrySubscribe(ctx, "")
			app.Within(ctx, time.Second+late.Took, func() bool { return late.Ended() || app.RunEnds(late) > 0 })
			Then("no event holds either marker", func() {
				for _, event := range slices.Concat(live.All(), late.All()) {
					Expect(app.Discloses(event, argument)).To(BeFalse(), Observed("a tool's arguments are in the event %s", event.Data))
					Expect(app.Discloses(event, result)).To(BeFalse(), Observed("a tool's result is in the event %s", event.Data))
				}
			})
		}),
)
