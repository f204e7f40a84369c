package suites

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var silentFailSession = Define(About{
	ID: "6.4", Severity: Low, Title: "A failure to mark a session failed is silent",
	Harm:   "When Pi crashes while storage is down, the backend cannot mark the session failed and says nothing. The session looks open, and the outage leaves no trace in the log.",
	Where:  "backend/src/routes/sessions.ts",
	Method: "The shim fails only the tht call that marks a session failed, with a unique marker, and Pi is killed. The backend's output must hold the marker or the profile's pattern, which the same kill with healthy storage must not print, and the backend must keep serving. A second session must be logged too.",
	Blind:  "A log that goes anywhere but the backend's standard output and error, and a call that hangs until its time limit instead of failing.",
	Fix:    "Keep the catch, and log the error in it.",
}, Needs{op.StartSession, op.Prompt, op.ListSessions, Key("calls.fail_session"), Key("logs.fail_session"), thtShim, Key("stack.shims.pi")},

	Required("failure-is-logged", "the backend logs the failure, and keeps serving",
		func(ctx context.Context, app *thoth.App) {
			marker := thoth.Marker("outage")
			tells := func(line string) bool {
				pattern := app.Profile.Logs.FailSession
				return pattern != "" && regexp.MustCompile(pattern).MatchString(line)
			}
			app.Op(op.ListSessions).Do(ctx)
			unavailable := probe.Rule{Reply: &probe.Output{Exit: 1, Stderr: "storage is unavailable: " + marker + "\n"}}
			mark := crashPi(ctx, app, unavailable)
			marked := func() bool { return strings.Contains(strings.Join(mark.Output(ctx), "\n"), marker) }
			told := func() bool { return marked() || slices.ContainsFunc(mark.Output(ctx), tells) }
			logged := app.Settles(ctx, told)
			printed := distinctLines(app, mark.Output(ctx))
			if !logged {
				app.Trail.FailedAt(time.Now())
			}
			app.AwaitIdle(ctx)
			expectBackendAlive(ctx, app)
			Then("the backend keeps serving", func() { Expect(app.Op(op.ListSessions).Try(ctx)).To(thoth.BeServed()) })
			// The marker cannot be printed without the failure, so it needs no control.
			var healthy []string
			if !marked() && len(printed) > 0 {
				control := crashPi(ctx, app, probe.Rule{Tap: true})
				if app.AwaitIdle(ctx); !logged {
					app.LetSettle(ctx) // As long as the failure was watched, so that a periodic line shows in both.
				}
				healthy = control.Output(ctx)
				Prove(app.Profile.Logs.FailSession != "" || len(printed) <= len(distinctLines(app, healthy)), "logs.fail_session",
					"the backend prints more when the call fails, but not tht's error, and the profile has no pattern to know its message by: %s", app.Trail.Clip(history.Few(printed)))
			}
			instead := fmt.Sprintf("only %q", printed)
			if len(printed) == 0 {
				instead = "since the backend printed nothing at all"
			}
			Then("the backend's output tells that the session could not be marked failed", func() {
				Expect(logged).To(BeTrue(), Observed("it has neither tht's error nor a line that matches logs.fail_session, %s", instead))
			})
			Then("the same crash with healthy storage prints no such line", func() {
				Expect(healthy).NotTo(ContainElement(Satisfy(tells)), Observed("it is printed either way: %q", healthy))
			})
			Row("another session, with the same error", func() {
				mark = crashPi(ctx, app, unavailable)
				Then("the backend's output tells of that session too", func() {
					Expect(app.Settles(ctx, told)).To(BeTrue(), Observed("only the first failure was logged"))
				})
			})
		}),

	Hardening("no-password-in-log", "that log line holds no database password",
		func(ctx context.Context, app *thoth.App) {
			password := app.Render("stack", "{{db.password}}", nil)
			mark := crashPi(ctx, app, probe.Rule{Reply: &probe.Output{Exit: 1, Stderr: app.Render("stack", "could not connect to {{db.url}}\n", nil)}})
			app.AwaitIdle(ctx)
			leaks := slices.DeleteFunc(mark.Output(ctx), func(line string) bool { return !strings.Contains(line, password) })
			Then("the backend's output does not hold the password", func() { Expect(leaks).To(BeEmpty(), Observed("the password is in: %s", history.Few(leaks))) })
		}).TriedByDoctor(Trial{Name: "calls.fail_session", After: []string{"start_session"}}),
)

// distinctLines keeps one of the lines that differ only in their numbers, and none that logs our own readiness requests.
func distinctLines(app *thoth.App, lines []string) (distinct []string) {
	seen, ready := map[string]bool{}, app.Profile.Stack.Ready
	for _, line := range lines {
		if shape := digits.ReplaceAllString(app.Trail.Stable(line), ""); !seen[shape] && (len(ready) < 2 || !strings.Contains(line, ready)) {
			seen[shape], distinct = true, append(distinct, line)
		}
	}
	return distinct
}

// crashPi kills a running session's Pi, and returns once the call that marks it failed has met the rule. The rule
// stays in force, since the backend may try again.
func crashPi(ctx context.Context, app *thoth.App, rule probe.Rule) (since thoth.Mark) {
	how := "fails"
	if rule.Reply == nil {
		how = "works"
	}
	before := app.Mark(ctx)
	session := app.StartSession(ctx)
	When("Pi is killed, and the call that marks its session failed "+how, func() {
		rule.Caller, rule.Args = probe.ByBackend, app.Op("fail_session").ThtWords()
		fault := app.Inject(ctx, rule)
		since = app.Mark(ctx)
		app.Kill(ctx, session.Pi)
		app.Settles(ctx, func() bool { return fault.Fired(ctx) })
		made := since.Calls(ctx, probe.ByBackend)
		Prove(len(before.Calls(ctx, probe.ByBackend)) > 0, "stack.shims.tht", "the backend made no tht call through the shim")
		thoth.ProveOfTarget(len(made) > 0, "after Pi was killed the backend made no tht call, so it does not mark the session failed")
		Prove(fault.Fired(ctx), "calls.fail_session", "after Pi was killed the backend made no tht call with the words %q, only %q", rule.Args, made)
	})
	return since
}
