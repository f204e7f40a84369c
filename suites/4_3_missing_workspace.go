package suites

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/helpers/vary"
)

var missingWorkspace = Define(About{
	ID: "4.3", Severity: Medium, Title: "A missing workspace falls back to the default",
	Harm:   "A mistyped workspace name is served from the default configuration without a word, so work lands in the wrong warehouse and the wrong sessions folder.",
	Where:  "backend/src/tht/tht-runner.ts",
	Method: "Each route that takes a workspace is given one that does not exist, or whose file has been deleted since it was used. It must refuse and name it without crashing, and the shim must see no call for that operation under another configuration. Named and unnamed workspaces must still work.",
	Blind:  "Routes that workspaces.routes leaves out, a workspace that comes from a stored session or the environment, and a configuration that is passed by anything but a flag.",
	Fix:    "Throw when a named workspace has no file, and let the route pass the message on.",
}, Needs{toReachAPhase, thtShim, op.StartSession, op.ListSessions, op.Ping, op.Preview, op.Search, op.SaveSetting, op.SaveWorkspace,
	Key("workspaces"), Key("cli.config_flags"), Key("calls.start_session"), Key("calls.list_sessions"),
	Key("calls.ping"), Key("calls.preview"), Key("calls.search")},

	Required("missing-workspace-refused", "every route refuses a missing workspace by name, and runs nothing under the default",
		Story(func(ctx context.Context, s *vary.Scene) {
			routes, missing := workspaceRoutes(ctx, s.App), thoth.Marker("missing")
			name := missing
			if s.Has(vary.Awkward) {
				name += ".eu west"
			}
			var requested any = name
			if s.Has(vary.Saved) {
				routes, missing = saveMissingWorkspace(ctx, s.App, routes, name, missing)
				requested = nil
			}
			for _, route := range routes {
				Row(string(route.Name), func() {
					if s.Plain() {
						route.proveNamedWorks(ctx)
					}
					if reply := route.expectRefused(ctx, requested, missing); !s.Has(vary.Awkward) {
						Then("the refusal names the workspace", func() { Expect(reply).To(thoth.Mention(missing)) })
					}
				})
			}
		})).Under(vary.Axis{vary.Small, vary.Awkward}, vary.Workspace).
		TriedByDoctor(Trial{Name: "saved_workspace", After: []string{"start_session", "list_sessions", "save_setting"},
			Rows: []string{vary.Saved.Title}}),

	Required("valid-workspaces-work", "a named workspace and an unnamed one both work",
		func(ctx context.Context, app *thoth.App) {
			for _, route := range workspaceRoutes(ctx, app) {
				Row(string(route.Name), func() {
					named, namedConfigs := route.request(ctx, app.Profile.Workspaces.Named)
					unnamed, unnamedConfigs := route.request(ctx, nil)
					// A refusal is the backend's own only if the route works at all, and tht was not what failed.
					if !named.OK && (!unnamed.OK || history.Uses(namedConfigs, app.Profile.Workspaces.Named)) {
						named.Must()
					} else if !unnamed.OK && len(route.ownCalls(ctx, nil, unnamedConfigs, "")) > 0 {
						unnamed.Must()
					}
					Then("a workspace that exists is served", func() { Expect(named).To(thoth.BeServed()) })
					route.proveUsed(named, namedConfigs)
					Then("a request that names no workspace is served", func() { Expect(unnamed).To(thoth.BeServed()) })
				})
			}
		}).TriedByDoctor(Trial{Name: "workspaces", After: []string{"start_session", "list_sessions", "ping", "preview", "search"}}),

	Required("deleted-after-use", "a workspace whose file is deleted after a first use is refused",
		func(ctx context.Context, app *thoth.App) {
			name := app.Profile.Workspaces.Named
			file, content := workspaceFile(ctx, app)
			for _, route := range workspaceRoutes(ctx, app) {
				Row(string(route.Name), func() {
					app.WriteFile(ctx, "workspaces.file", file, content)
					route.proveNamedWorks(ctx)
					route.vanishing = content
					route.expectRefused(ctx, name, name)
				})
			}
		}),

	Hardening("path-traversal", "a workspace name cannot reach a file outside the workspaces",
		func(ctx context.Context, app *thoth.App) {
			name := "../" + thoth.Marker("outside")
			Given("a valid configuration lies just outside the workspaces", func() { copyWorkspace(ctx, app, name) })
			for _, route := range workspaceRoutes(ctx, app) {
				Row(string(route.Name), func() {
					route.proveNamedWorks(ctx)
					route.expectRefused(ctx, name, "")
				})
			}
		}),

	Hardening("failed-read-keeps-workspace", "a failure of another tht call, such as the read of the settings, never changes the workspace",
		func(ctx context.Context, app *thoth.App) {
			routes, name := workspaceRoutes(ctx, app), app.Profile.Workspaces.Named
			Row("named in the request", func() { expectWorkspaceKept(ctx, routes, name, name) })
			Row("saved", func() {
				routes, name = savedWorkspaceRoutes(ctx, app, routes)
				expectWorkspaceKept(ctx, routes, nil, name)
			})
		}),
)

// expectWorkspaceKept fails each call that a route makes before its own.
func expectWorkspaceKept(ctx context.Context, routes []workspaceRoute, requested any, name string) {
	for _, route := range routes {
		mark := route.app.Mark(ctx)
		reply, _ := route.request(ctx, requested)
		reply.Must()
		var tried []string
		for _, call := range mark.Calls(ctx, probe.ByBackend) {
			words := strings.Join(call.Words(), " ")
			if call.Has(route.ThtWords()) {
				break
			} else if slices.Contains(tried, words) {
				continue
			}
			tried = append(tried, words)
			Row(fmt.Sprintf("%s, with `tht %s` failing", route.Name, words), func() {
				fault := route.app.Inject(ctx, probe.Rule{Caller: probe.ByBackend, Args: call.Words(), Reply: &probe.Outage})
				defer fault.Lift(ctx)
				route.Operation = route.AnyStepMayFail()
				reply, configs := route.request(ctx, requested)
				if !fault.Fired(ctx) {
					NotApplicable("the route did not make that call this time")
				}
				Then("the route refuses, or keeps to the workspace", func() {
					Expect(route.ownCalls(ctx, requested, configs, name)).To(BeEmpty(), Observed("tht ran under %q: %s", configs, reply))
				})
			})
		}
		if len(tried) == 0 {
			Row(string(route.Name), func() { NotApplicable("it makes no tht call before its own") })
		}
	}
}

// savedWorkspaceRoutes saves a new workspace, and returns the routes that use it when a request names none.
func savedWorkspaceRoutes(ctx context.Context, app *thoth.App, routes []workspaceRoute) (_ []workspaceRoute, name string) {
	Uses(profile.SavedWorkspace)
	if app.Profile.Workspaces.BySetting {
		NotApplicable("every request's workspace is a saved one, so the other cases have judged that")
	}
	name = thoth.Marker("saved")
	copyWorkspace(ctx, app, name)
	saved := app.SaveWorkspace(ctx, name).Must()
	isStored := func() bool {
		places := app.Find(ctx, name)
		return len(places.Files)+len(places.Tables) > 0
	}
	wasStored := isStored()
	if !wasStored && !strings.Contains(saved.Body, name) {
		NotApplicable("the target's settings keep no workspace")
	}
	routes = slices.DeleteFunc(routes, func(route workspaceRoute) bool {
		reply, configs := route.request(ctx, nil)
		return !reply.OK || !history.Uses(configs, name)
	})
	if len(routes) == 0 && wasStored && !isStored() {
		NotApplicable("the profile's requests choose their workspace by saving it, so the other cases have judged a saved one")
	}
	Prove(len(routes) > 0, "operations.save_workspace",
		"no route used the workspace that was saved; bind save_workspace, or list saved_workspace under lacks")
	return routes, name
}

// saveMissingWorkspace leaves the settings naming a workspace that has no file, and returns a word of its name.
func saveMissingWorkspace(ctx context.Context, app *thoth.App, all []workspaceRoute, name, word string) ([]workspaceRoute, string) {
	routes, saved := savedWorkspaceRoutes(ctx, app, all)
	Given("the saved workspace does not exist", func() {
		if !app.SaveWorkspace(ctx, name).OK {
			word = saved
			app.RemoveFile(ctx, "workspaces.file", app.Path("workspaces.file", app.Profile.Workspaces.File, thoth.With{"workspace": saved}))
		}
	})
	return routes, word
}

// expectRefused allows a tht call only under a configuration that holds the given word, since passing a
// missing file on for tht to refuse is a valid fix.
func (r workspaceRoute) expectRefused(ctx context.Context, workspace any, allowed string) (reply thoth.Reply) {
	r.reviveBackend(ctx)
	r.Operation = r.AnyStepMayFail() // A step that saves the workspace may be the one to refuse it.
	var configs []string
	mark := r.app.Mark(ctx)
	When(fmt.Sprint("it is asked to use the workspace ", cmp.Or(workspace, any(allowed))), func() {
		reply, configs = r.request(ctx, workspace)
	})
	configs = r.ownCalls(ctx, workspace, configs, allowed)
	Then("the operation never runs under another configuration", func() {
		Expect(configs).To(BeEmpty(), Observed("tht ran under the configuration %q: %s", strings.Join(configs, ", "), reply))
	})
	standing := slices.ContainsFunc(mark.Calls(ctx, probe.ByBackend, r.ThtWords()...), func(call thoth.Call) bool { return call.Standing })
	if reply.OK && allowed != "" && standing {
		NotApplicable("the backend leaves the refusal to tht, which cannot make this call in a test stack")
	}
	Then("the route refuses", func() { Expect(reply).To(thoth.BeRefused()) })
	r.app.Quiet(ctx, reply.Took)
	expectBackendAlive(ctx, r.app)
	return reply
}
