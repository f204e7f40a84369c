package suites

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

const savedWorkspace = "a workspace from the saved settings"

var missingWorkspace = Define(About{
	ID: "4.3", Severity: Medium, Title: "A missing workspace falls back to the default",
	Harm:   "A mistyped workspace name is served from the default configuration without a word, so work lands in the wrong warehouse and the wrong sessions folder.",
	Where:  "backend/src/tht/tht-runner.ts",
	Method: "Each route that takes a workspace is given one that does not exist: in the request, with a plain name and an odd one, and then in the saved settings if the target keeps one there. It must refuse and name it without crashing, and the shim must see no call for that operation under another configuration. Named and unnamed workspaces must still work.",
	Blind:  "Routes that workspaces.routes leaves out, a workspace that comes from a stored session or the environment, and a configuration that is passed by anything but a flag.",
	Fix:    "Throw when a named workspace has no file, and let the route pass the message on.",
}, Needs{toReachAPhase, thtShim, op.StartSession, op.ListSessions, op.Ping, op.Preview, op.Search, op.SaveSetting, op.SaveWorkspace,
	Key("workspaces"), Key("cli.config_flags"), Key("calls.start_session"), Key("calls.list_sessions"), Key("calls.ping"), Key("calls.preview"), Key("calls.search")},

	Required("missing-workspace-refused", "every route refuses a missing workspace by name, and runs nothing under the default",
		func(ctx context.Context, app *thoth.App) {
			routes, unrefused := workspaceRoutes(ctx, app), 0
			for _, route := range routes {
				Row(string(route.Name), func() {
					unrefused++
					route.proveNamedWorks(ctx)
					missing := thoth.Marker("missing")
					route.expectRefusedByName(ctx, missing, missing)
					Row("a name with a dot and a space", func() { route.expectRefused(ctx, missing+".eu west", missing) })
					unrefused--
				})
			}
			if unrefused == 0 {
				Row(savedWorkspace, func() { expectSavedWorkspaceRefused(ctx, app, routes) })
			}
		}).TriedByDoctor(Trial{Name: "saved_workspace", After: []string{"start_session", "list_sessions", "save_setting"}, Rows: []string{savedWorkspace}}),

	Required("valid-workspaces-work", "a named workspace and an unnamed one both work",
		func(ctx context.Context, app *thoth.App) {
			for _, route := range workspaceRoutes(ctx, app) {
				Row(string(route.Name), func() {
					named, namedConfigs := route.request(ctx, app.Profile.Workspaces.Named)
					unnamed, unnamedConfigs := route.request(ctx, nil)
					// A refusal is the backend's own only if the route works at all, and tht was not what failed.
					if !named.OK && (!unnamed.OK || uses(namedConfigs, app.Profile.Workspaces.Named)) {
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

	Hardening("deleted-after-use", "a workspace whose file is deleted after a first use is refused",
		func(ctx context.Context, app *thoth.App) {
			name := app.Profile.Workspaces.Named
			file, content := workspaceFile(ctx, app)
			for _, route := range workspaceRoutes(ctx, app) {
				Row(string(route.Name), func() {
					app.WriteFile(ctx, "workspaces.file", file, content)
					route.proveNamedWorks(ctx)
					Given("its file is deleted", func() { app.RemoveFile(ctx, "workspaces.file", file) })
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
)

// expectSavedWorkspaceRefused judges the routes that take their workspace from the settings when a request names none.
func expectSavedWorkspaceRefused(ctx context.Context, app *thoth.App, routes []workspaceRoute) {
	Uses(profile.SavedWorkspace)
	name := thoth.Marker("saved")
	file := copyWorkspace(ctx, app, name)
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
		return !reply.OK || !uses(configs, name)
	})
	if len(routes) == 0 && wasStored && !isStored() {
		NotApplicable("the profile's requests choose their workspace by saving it, so the other cases have judged a saved one")
	}
	Prove(len(routes) > 0, "operations.save_workspace", "no route used the workspace that was saved; bind save_workspace, or list saved_workspace under lacks")
	missing := thoth.Marker("missing")
	Given("the saved workspace does not exist", func() {
		if !app.SaveWorkspace(ctx, missing).OK {
			missing = name
			app.RemoveFile(ctx, "workspaces.file", file)
		}
	})
	for _, route := range routes {
		Row(string(route.Name), func() { route.expectRefusedByName(ctx, nil, missing) })
	}
}

func (r workspaceRoute) expectRefusedByName(ctx context.Context, workspace any, name string) {
	reply := r.expectRefused(ctx, workspace, name)
	Then("the refusal names the workspace", func() { Expect(reply).To(thoth.Mention(name)) })
}

// expectRefused allows a tht call only under a configuration that holds the given word, since passing a
// missing file on for tht to refuse is a valid fix.
func (r workspaceRoute) expectRefused(ctx context.Context, workspace any, allowed string) (reply thoth.Reply) {
	r.reviveBackend(ctx)
	var configs []string
	mark := r.app.Mark(ctx)
	When(fmt.Sprint("it is asked to use the workspace ", cmp.Or(workspace, any(allowed))), func() { reply, configs = r.request(ctx, workspace) })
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
