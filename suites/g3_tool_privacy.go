package suites

import (
	"context"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/events"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/jsonread"
)

var _ = Finding(About{
	ID: "G3", Severity: Medium, Title: "Guard: tool details stay off the event stream",
	Harm:   "The audit found this sound. A tool's arguments and results can hold warehouse data and credentials, and every event goes to the browser.",
	Where:  "backend/src/bridge/session-bridge.ts",
	Method: "The scripted model runs one command with a marker in its arguments and another in its output, and a second that fails likewise. No event up to the end of the run may hold a marker.",
	Blind:  "The audit does not spell this contract out, so events.may_cross says what is allowed. A marker that is encoded goes unseen.",
	Fix:    "Forward only a tool's name and state.",
}, toStream+"events.run_end events.may_cross",

	Required("tool-details-stay-private", "a tool's arguments and result never reach the event stream",
		func(ctx context.Context, app *thoth.App) {
			session, client := publishing(ctx, app, 1)
			argument, result := thoth.Marker("argument"), thoth.Marker("result")
			When("tools run with one marker in their arguments and another in their results, and the run ends", func() {
				// The result's marker is printed in two halves, so that it is not among the arguments.
				command := "printf %s%s " + result[:8] + " " + result[8:] + " # " + argument
				for _, outcome := range session.Call(ctx, thoth.Bash(command), thoth.Bash("trap 'exit 1' EXIT; "+command)) {
					Prove(strings.Contains(outcome.Text, result), "stack.shims.pi", "Pi's bash tool did not print the marker: %s", outcome.Text)
				}
				session.EndRunOn(ctx, client)
			})
			Then("no event holds either marker", func() {
				for _, event := range client.All() {
					Expect(crosses(app, event, argument)).To(BeFalse(), Observed("a tool's arguments are in the event %s", event.Data))
					Expect(crosses(app, event, result)).To(BeFalse(), Observed("a tool's result is in the event %s", event.Data))
				}
			})
		}),
)

// crosses reports whether the event holds the marker anywhere but where the profile allows it.
func crosses(app *thoth.App, event events.Event, marker string) bool {
	document := thoth.Document(event)
	count := strings.Count(jsonread.JSON(document), marker)
	for _, path := range app.Profile.Events.MayCross {
		allowed, _ := jsonread.Read(path, document) // Most events have nothing there.
		count -= strings.Count(jsonread.JSON(allowed), marker)
	}
	return count > 0
}
