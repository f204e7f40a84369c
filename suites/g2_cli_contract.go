package suites

import (
	"context"
	"maps"
	"slices"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var cliContract = Define(About{
	ID: "G2", Severity: Medium, Title: "Guard: the backend and tht agree on their flags",
	Harm:   "The audit found this sound. tht takes its configuration flag after the subcommand, and the backend parses all that a JSON call prints, so a slip on either side breaks routes.",
	Where:  "backend/src/tht/tht-runner.ts, harness/tht/cli",
	Method: "The shim records the arguments and the output of the backend's tht calls while the bound routes are used.",
	Blind:  "Calls behind routes that the profile does not bind, and the output of those that a standing reply answers.",
	Fix:    "Append the configuration flag after the subcommand, and print everything but the JSON on standard error.",
}, Needs{toReachAPhase, thtShim, op.ListSessions, op.Ping, op.Preview, op.Archive, Key("workspaces.named"), Key("cli"),
	Key("calls.list_sessions"), Key("calls.ping"), Key("calls.preview")},

	Required("config-flag-follows-subcommand", "the configuration flag comes after the subcommand",
		func(ctx context.Context, app *thoth.App) {
			flagged := 0
			for _, call := range backendCalls(ctx, app) {
				position, _ := call.Flag(app.Profile.CLI.ConfigFlags...)
				if position < 0 {
					continue
				}
				flagged++
				subcommand := 0
				for words := range maps.Values(app.Profile.Calls) {
					subcommand = max(subcommand, call.End(words))
				}
				Then("the flag follows the subcommand", func() {
					Expect(position).To(BeNumerically(">", subcommand), Observed("the backend ran `%s`", call))
				})
			}
			Prove(flagged > 0, "cli.config_flags", "no tht call of the backend's has any of the flags %q", app.Profile.CLI.ConfigFlags)
		}),

	Required("json-is-alone", "a call that asks for JSON prints nothing else",
		func(ctx context.Context, app *thoth.App) {
			calls := slices.DeleteFunc(backendCalls(ctx, app), func(call thoth.Call) bool {
				return call.Standing || call.Stdout == "" || !slices.Contains(call.Args, app.Profile.CLI.JSONFlag)
			})
			Prove(len(calls) > 0, "cli.json_flag", "no tht call of the backend's that printed anything has the flag %q", app.Profile.CLI.JSONFlag)
			Then("it prints one JSON value and nothing else", func() {
				for _, call := range calls {
					Expect(call.Stdout).To(Satisfy(isJSON), Observed("`%s` printed %.120q", call, call.Stdout))
				}
			})
		}).TriedByDoctor(Trial{Name: "cli", After: []string{"list_sessions", "ping", "preview", "archive"}}),
)

// backendCalls uses the routes that start no Pi. A route may fail for the very fault that is looked
// for, so it need only reach tht.
func backendCalls(ctx context.Context, app *thoth.App) []thoth.Call {
	session, mark := app.NewSession(ctx).ReadyFor(ctx, op.Preview), app.Mark(ctx)
	When("the backend's routes are used", func() {
		app.Inject(ctx, probe.Rule{Caller: probe.ByBackend, Tap: true})
		for _, name := range []op.Name{op.ListSessions, op.Ping, op.Preview, op.Archive} {
			route := session.Op(name).With("workspace", app.Profile.Workspaces.Named)
			if !route.Bound() {
				continue
			}
			before := app.Mark(ctx)
			if reply := route.Try(ctx); len(before.Calls(ctx, probe.ByBackend)) == 0 {
				reply.Must()
			}
		}
		app.AwaitIdle(ctx)
	})
	return mark.Calls(ctx, probe.ByBackend)
}
