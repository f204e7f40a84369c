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
	"github.com/thothcheck/thothcheck/helpers/vary"
)

var silentFailSession = Define(About{
	ID: "6.4", Severity: Low, Title: "A failure to mark a session failed is silent",
	Harm:   "When Pi crashes while storage is down, the backend cannot mark the session failed and says nothing. The session looks open, and the outage leaves no trace in the log.",
	Where:  "backend/src/routes/sessions.ts",
	Method: "The shim fails only the tht call that marks a session failed, with a unique marker, and Pi is killed. The backend's output must hold the marker or the profile's pattern, which the same kill with healthy storage must not print, and the backend must keep serving. If the call hangs until its limit, the output must then name the session or the call.",
	Blind:  "A log that goes anywhere but the backend's standard output and error.",
	Fix:    "Keep the catch, and log the error in it.",
}, Needs{toRunAnAgent, op.ListSessions, Key("calls.fail_session"), Key("logs.fail_session"), thtShim, Key("stack.shims.pi")},

	Required("failure-is-logged", "the backend logs the failure, and keeps serving",
		Story(func(ctx context.Context, s *vary.Scene) {
			s.Op(op.ListSessions).Do(ctx)
			marker := thoth.Marker("outage")
			unavailable := s.Fault(probe.Rule{Reply: &probe.Output{Exit: 1, Stderr: "storage is unavailable: " + marker + "\n"}})
			for range s.Times() {
				if mark, fault := crashPi(ctx, s, unavailable, nil); unavailable.Hang {
					expectTimeoutLogged(ctx, s, fault)
				} else {
					expectLogged(ctx, s, mark, marker)
				}
			}
		})).Under(vary.Axis{vary.Created, vary.Stored}, vary.Repeat, vary.Axis{vary.Lasting, vary.Hanging}).Slow(),

	Hardening("no-password-in-log", "what is logged when the storage really fails holds no database password",
		Story(func(ctx context.Context, s *vary.Scene) {
			password := s.Render("stack", "{{db.password}}", nil)
			mark, _ := crashPi(ctx, s, probe.Rule{Tap: true}, s.RefuseWrites)
			s.AwaitIdle(ctx)
			leaks := slices.DeleteFunc(mark.Output(ctx), func(line string) bool { return !strings.Contains(line, password) })
			Then("the backend's output does not hold the password", func() {
				Expect(leaks).To(BeEmpty(), Observed("the password is in: %s", history.Few(leaks)))
			})
		})).Under(vary.Axis{vary.Created}).OnEachStorage().TriedByDoctor(Trial{Name: "calls.fail_session", After: []string{"start_session"}}),
)

// tells reports whether a line is the one that the profile knows the failure by.
func tells(app *thoth.App) func(line string) bool {
	pattern := app.Profile.Logs.FailSession
	return func(line string) bool { return pattern != "" && regexp.MustCompile(pattern).MatchString(line) }
}

func expectLogged(ctx context.Context, s *vary.Scene, since thoth.Mark, marker string) {
	marked := func() bool { return strings.Contains(strings.Join(since.Output(ctx), "\n"), marker) }
	logged := s.Settles(ctx, func() bool { return marked() || slices.ContainsFunc(since.Output(ctx), tells(s.App)) })
	printed := distinctLines(s.App, since.Output(ctx))
	if !logged {
		s.Trail.FailedAt(time.Now())
	}
	s.AwaitIdle(ctx)
	expectBackendAlive(ctx, s.App)
	Then("the backend keeps serving", func() { Expect(s.Op(op.ListSessions).Try(ctx)).To(thoth.BeServed()) })
	// The marker cannot be printed without the failure, so it needs no control.
	var healthy []string
	if !marked() && len(printed) > 0 {
		control, _ := crashPi(ctx, s, probe.Rule{Tap: true}, nil)
		s.AwaitIdle(ctx)
		if !logged {
			s.LetSettle(ctx) // As long as the failure was watched, so that a periodic line shows in both.
		}
		healthy = control.Output(ctx)
		Prove(s.Profile.Logs.FailSession != "" || len(printed) <= len(distinctLines(s.App, healthy)), "logs.fail_session",
			"the backend prints more when the call fails, but not tht's error, and the profile has no pattern to know its message by: %s",
			s.Trail.Clip(history.Few(printed)))
	}
	instead := fmt.Sprintf("only %q", printed)
	if len(printed) == 0 {
		instead = "since the backend printed nothing at all"
	}
	Then("the backend's output tells that the session could not be marked failed", func() {
		Expect(logged).To(BeTrue(), Observed("it has neither tht's error nor a line that matches logs.fail_session, %s", instead))
	})
	Then("the same crash with healthy storage prints no such line", func() {
		Expect(healthy).NotTo(ContainElement(Satisfy(tells(s.App))), Observed("it is printed either way: %q", healthy))
	})
}

// expectTimeoutLogged reads only what is printed once the crash itself is over, since a hanging call has no error of its own.
func expectTimeoutLogged(ctx context.Context, s *vary.Scene, fault *thoth.Fault) {
	limits := s.Profile.Timeouts
	child, call := fault.Victim(ctx)
	s.Quiet(ctx, time.Millisecond)
	mark := s.Mark(ctx)
	thoth.ProveOfTarget(s.Alive(ctx, child), "the hanging call was ended at once")
	if !s.Within(ctx, limits.Default.Duration+limits.Grace.Duration, func() bool { return !s.Alive(ctx, child) }) {
		NotApplicable("the call is not ended at the default limit, which is for 4.2 to judge")
	}
	fault.Lift(ctx)
	names := func(line string) bool {
		return tells(s.App)(line) || s.Session.IsIn(line) || strings.Contains(line, strings.Join(call.Words(), " "))
	}
	retried := func() bool { return len(mark.Calls(ctx, probe.ByBackend, call.Words()...)) > 0 }
	logged := s.Settles(ctx, func() bool { return slices.ContainsFunc(mark.Output(ctx), names) })
	if !logged && retried() {
		NotApplicable("the backend tries the call again")
	}
	printed := distinctLines(s.App, mark.Output(ctx))
	Prove(logged || len(printed) == 0, "logs.fail_session",
		"no pattern says whether this tells of the failure: %s", s.Trail.Clip(history.Few(printed)))
	Then("the backend's output tells that the session could not be marked failed", func() {
		Expect(logged).To(BeTrue(), Observed("it printed nothing when `%s` timed out", call.Subcommand()))
	})
}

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
// stays in force, since the backend may try again. So does a further fault, if one is given.
func crashPi(ctx context.Context, s *vary.Scene, rule probe.Rule,
	further func(context.Context) *thoth.Fault) (since thoth.Mark, fault *thoth.Fault) {
	app, before := s.App, s.Mark(ctx)
	s.Open(ctx)
	When("Pi is killed, and the backend tries to mark its session failed", func() {
		rule.Caller, rule.Args = probe.ByBackend, app.Op("fail_session").ThtWords()
		fault = app.Inject(ctx, rule)
		if further != nil {
			further(ctx)
		}
		since = app.Mark(ctx)
		app.Kill(ctx, s.Session.Pi)
		app.Settles(ctx, func() bool { return fault.Fired(ctx) })
		made := since.Calls(ctx, probe.ByBackend)
		Prove(len(before.Calls(ctx, probe.ByBackend)) > 0, "stack.shims.tht", "the backend made no tht call through the shim")
		thoth.ProveOfTarget(len(made) > 0, "after Pi was killed the backend made no tht call, so it does not mark the session failed")
		Prove(fault.Fired(ctx), "calls.fail_session",
			"after Pi was killed the backend made no tht call with the words %q, only %q", rule.Args, made)
	})
	return since, fault
}
