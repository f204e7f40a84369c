package suites

import (
	"context"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var _ = Finding(About{
	ID: "6.4", Severity: Low, Title: "A failure to mark a session failed is silent",
	Harm:   "When Pi crashes while storage is down, the backend cannot mark the session failed and says nothing. The session looks open, and the outage leaves no trace in the log.",
	Where:  "backend/src/routes/sessions.ts",
	Method: "The shim fails only the tht call that marks a session failed, with a unique marker, and Pi is killed. The backend's output must hold the marker or the profile's pattern, which the same kill with healthy storage must not print, and the backend must keep serving.",
	Blind:  "A log that goes anywhere but the backend's standard output and error.",
	Fix:    "Keep the catch, and log the error in it.",
}, "start_session list_sessions calls.fail_session logs.fail_session stack.shims.tht stack.shims.pi",

	Required("failure-is-logged", "the backend logs the failure, and keeps serving",
		func(ctx context.Context, app *thoth.App) {
			marker := thoth.Marker("outage")
			tells := func(line string) bool {
				pattern := app.Profile.Logs.FailSession
				return pattern != "" && regexp.MustCompile(pattern).MatchString(line)
			}
			app.Do(ctx, "list_sessions", nil)
			mark := crashPi(ctx, app, probe.Rule{Reply: &probe.Output{Exit: 1, Stderr: "storage is unavailable: " + marker + "\n"}})
			marked := func() bool { return strings.Contains(strings.Join(mark.Output(ctx), "\n"), marker) }
			logged := app.Settles(ctx, func() bool { return marked() || slices.ContainsFunc(mark.Output(ctx), tells) })
			printed := mark.Output(ctx)
			Then("the backend keeps serving", func() {
				app.AwaitIdle(ctx, 0)
				Expect(app.BackendRuns(ctx)).To(BeTrue(), Observed("it has exited"))
				reply := app.Try(ctx, "list_sessions", nil)
				Expect(reply.OK).To(BeTrue(), Observed("%s", reply))
			})
			// The marker cannot be printed without the failure, so it needs no control.
			var healthy []string
			if !marked() && len(printed) > 0 {
				control := crashPi(ctx, app, probe.Rule{Tap: true})
				app.AwaitIdle(ctx, 0)
				healthy = control.Output(ctx)
				Prove(app.Profile.Logs.FailSession != "" || len(printed) <= len(healthy), "logs.fail_session",
					"the backend prints more when the call fails, but not tht's error, and the profile has no pattern to know its message by: %s", app.Trail.Clip(few(printed)))
			}
			Then("the backend's output tells of the failure", func() {
				Expect(logged).To(BeTrue(), Observed("it has neither tht's error nor a line that matches logs.fail_session, only %q", printed))
			})
			Then("the same crash with healthy storage prints no such line", func() {
				Expect(slices.ContainsFunc(healthy, tells)).To(BeFalse(), Observed("it is printed either way: %q", healthy))
			})
		}),

	Hardening("no-password-in-log", "that log line holds no database password",
		func(ctx context.Context, app *thoth.App) {
			password := app.Render("stack", "{{db.password}}", nil)
			mark := crashPi(ctx, app, probe.Rule{Reply: &probe.Output{Exit: 1, Stderr: app.Render("stack", "could not connect to {{db.url}}\n", nil)}})
			app.AwaitIdle(ctx, 0)
			Then("the backend's output does not hold the password", func() {
				for _, line := range mark.Output(ctx) {
					Expect(line).NotTo(ContainSubstring(password), Observed("the password is in: %s", line))
				}
			})
		}),
)

// crashPi kills a running session's Pi, and returns once the call that marks it failed has met the rule and ended.
func crashPi(ctx context.Context, app *thoth.App, rule probe.Rule) (since thoth.Mark) {
	how := "fails"
	if rule.Reply == nil {
		how = "works"
	}
	When("Pi is killed, and the call that marks its session failed "+how, func() {
		session := app.StartSession(ctx)
		rule.Caller, rule.Args = probe.ByBackend, app.CallOf("fail_session")
		fault := app.Inject(ctx, rule)
		defer fault.Lift(ctx)
		since = app.Mark(ctx)
		app.Kill(ctx, session.Pi)
		called := app.Settles(ctx, func() bool { return len(since.Calls(ctx, probe.ByBackend, rule.Args...)) > 0 })
		Prove(called, "calls.fail_session", "after Pi was killed the backend made no tht call with the words %q, only %q", rule.Args, since.Calls(ctx, probe.ByBackend))
	})
	return since
}
