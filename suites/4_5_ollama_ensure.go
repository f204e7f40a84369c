package suites

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var ollamaEnsure = Define(About{
	ID: "4.5", Severity: Low, Title: "Unreadable output from ollama ensure counts as ok",
	Harm:   "The backend reports the embedding model as ready whenever tht exits 0, even if what it printed cannot be read. The real failure surfaces later, somewhere else.",
	Where:  "backend/src/tht/tht-runner.ts",
	Method: "The shim answers the call with exit 0 and garbage, half of the profile's standing reply, or nothing. The route must say that it is not ok, and why. Valid JSON must stay ok, and exit 1 not ok.",
	Blind:  "Whether ollama itself works: no test stack has one.",
	Fix:    "Require parsed JSON on exit 0, and otherwise answer not ok with a detail.",
}, Needs{op.Ollama, Key("calls.ollama"), thtShim},

	Required("unparseable-is-not-ok", "exit 0 with output that is not JSON is not ok, and has a detail",
		func(ctx context.Context, app *thoth.App) {
			valid, controls := proveEnsure(ctx, app)
			for _, stdout := range []string{"pulling manifest...", valid[:len(valid)/2], ""} {
				Row("stdout `"+stdout+"`", func() {
					reply := expectNotOK(ctx, app, probe.Output{Stdout: stdout})
					Then("the answer has a detail", func() { Expect(reply).To(history.Uphold(explains(controls))) })
				})
			}
		}).Using(profile.Ollama),

	Required("valid-json-is-ok", "valid JSON is ok, also with a warning on stderr",
		func(ctx context.Context, app *thoth.App) {
			valid, _ := proveEnsure(ctx, app)
			reply := ensure(ctx, app, probe.Output{Stdout: valid, Stderr: "warning: a newer model is available\n"})
			Then("valid JSON with a warning is ok", func() { Expect(reply).To(thoth.BeServed()) })
		}).Using(profile.Ollama).TriedByDoctor(Trial{Name: "ollama"}),

	Required("failure-is-not-ok", "exit 1 is not ok, whatever was printed",
		func(ctx context.Context, app *thoth.App) {
			valid, _ := proveEnsure(ctx, app)
			expectNotOK(ctx, app, probe.Output{Exit: 1, Stdout: valid, Stderr: probe.Outage.Stderr})
		}).Using(profile.Ollama),

	Hardening("wrong-json-is-not-ok", "JSON that does not say ok is not ok",
		func(ctx context.Context, app *thoth.App) {
			proveEnsure(ctx, app)
			for _, stdout := range []string{"null", "[]", `{"ok":false}`} {
				Row("stdout `"+stdout+"`", func() { expectNotOK(ctx, app, probe.Output{Stdout: stdout}) })
			}
		}).Using(profile.Ollama),
)

func ensure(ctx context.Context, app *thoth.App, answer probe.Output) (reply thoth.Reply) {
	When(fmt.Sprintf("tht exits %d after printing %q", answer.Exit, answer.Stdout), func() { reply = app.Op(op.Ollama).Answered(ctx, answer) })
	return reply
}

// proveEnsure shows that the profile tells ok from not ok, and returns what a healthy call prints, and the two answers.
func proveEnsure(ctx context.Context, app *thoth.App) (valid, answers string) {
	Given("the route is ok for the profile's standing reply", func() {
		valid = strings.TrimSpace(app.Op(op.Ollama).StandingReply())
		failed, healthy := ensure(ctx, app, probe.Outage), ensure(ctx, app, probe.Output{Stdout: valid}).Must()
		switch {
		case failed.OK && failed.Body != healthy.Body:
			failed.Blame("the profile takes this for a success though tht failed; say under ok what success is")
		case !failed.OK:
			failed.Text("detail")
		}
		answers = failed.Body + healthy.Body
		// A backend may remember a healthy answer, and would then make no call to answer.
		app.RestartBackend(ctx)
	})
	return valid, answers
}

func expectNotOK(ctx context.Context, app *thoth.App, answer probe.Output) thoth.Reply {
	reply := ensure(ctx, app, answer)
	Then("the route answers that ollama is not ok", func() {
		Expect(reply).NotTo(thoth.BeServed(), Observed("it reports ok after exit %d: %s", answer.Exit, reply))
		Expect(reply).To(thoth.BeRefused())
	})
	return reply
}

// textField matches a JSON field whose value is a text.
var textField = regexp.MustCompile(`:\s*("(?:[^"\\]|\\.)+")`)

// explains takes a detail in the field that the profile reads, or in any other a text that the controls' answers lack.
func explains(controls string) history.Invariant[thoth.Reply] {
	return history.Invariant[thoth.Reply]{Promise: "it says what went wrong", Violation: func(reply thoth.Reply) string {
		isNew := func(field []string) bool { return !strings.Contains(controls, field[1]) }
		if reply.Says("detail") || slices.ContainsFunc(textField.FindAllStringSubmatch(reply.Body, -1), isNew) {
			return ""
		}
		return "it has none: " + reply.String()
	}}
}
