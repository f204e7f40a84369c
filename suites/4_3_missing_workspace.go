package suites

import (
	"context"
	"strings"

	. "github.com/onsi/gomega"

	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

var _ = Finding(About{
	ID: "4.3", Severity: Medium, Title: "A missing workspace falls back to the default",
	Harm:   "A mistyped workspace name is served from the default configuration without a word, so work lands in the wrong warehouse and the wrong sessions folder.",
	Where:  "backend/src/tht/tht-runner.ts",
	Method: "Each route that takes a workspace is given one that does not exist. It must refuse and name it, and the shim must see no call for that operation under another configuration. Named and unnamed workspaces must still work.",
	Blind:  "Routes that workspaces.routes leaves out, and a configuration that is passed by anything but a flag.",
	Fix:    "Throw when a named workspace has no file, and let the route pass the message on.",
}, toReachAPhase+"start_session list_sessions ping preview search workspaces.named workspaces.file workspaces.routes cli.config_flags calls.start_session calls.list_sessions calls.ping calls.preview calls.search stack.shims.tht",

	Required("missing-workspace-refused", "every route refuses a missing workspace by name, and runs nothing under the default",
		func(ctx context.Context, app *thoth.App) {
			eachWorkspaceRoute(ctx, app, func(route workspaceRoute) {
				route.proveNamedWorks(ctx)
				missing := thoth.Marker("missing")
				reply := route.expectRefused(ctx, missing, missing)
				Then("the refusal names the workspace", func() { Expect(reply.Body).To(ContainSubstring(missing), Observed("%s", reply)) })
			})
		}),

	Required("valid-workspaces-work", "a named workspace and an unnamed one both work",
		func(ctx context.Context, app *thoth.App) {
			eachWorkspaceRoute(ctx, app, func(route workspaceRoute) {
				named, namedConfigs := route.request(ctx, app.Profile.Workspaces.Named)
				unnamed, unnamedConfigs := route.request(ctx, nil)
				// A refusal is the backend's own only if the route works at all, and tht was not what failed.
				if !named.OK && (!unnamed.OK || len(namedConfigs) > 0) {
					named.Must()
				} else if len(unnamedConfigs) > 0 {
					unnamed.Must()
				}
				Then("a workspace that exists is served", func() { Expect(named.OK).To(BeTrue(), Observed("%s", named)) })
				route.proveUsed(named, namedConfigs)
				Then("a request that names no workspace is served", func() { Expect(unnamed.OK).To(BeTrue(), Observed("%s", unnamed)) })
			})
		}),

	Hardening("deleted-after-use", "a workspace whose file is deleted after a first use is refused",
		func(ctx context.Context, app *thoth.App) {
			name := app.Profile.Workspaces.Named
			file, content := workspaceFile(ctx, app)
			eachWorkspaceRoute(ctx, app, func(route workspaceRoute) {
				app.WriteFile(ctx, "workspaces.file", file, content)
				route.proveNamedWorks(ctx)
				When("its file is deleted", func() { app.RemoveFile(ctx, "workspaces.file", file) })
				route.expectRefused(ctx, name, name)
			})
		}),

	Hardening("path-traversal", "a workspace name cannot reach a file outside the workspaces",
		func(ctx context.Context, app *thoth.App) {
			name := "../" + thoth.Marker("outside")
			Given("a valid configuration lies just outside the workspaces", func() {
				_, content := workspaceFile(ctx, app)
				app.WriteFile(ctx, "workspaces.file", app.Path("workspaces.file", app.Profile.Workspaces.File, thoth.With{"workspace": name}), content)
			})
			eachWorkspaceRoute(ctx, app, func(route workspaceRoute) {
				route.proveNamedWorks(ctx)
				route.expectRefused(ctx, name, "")
			})
		}),
)

type workspaceRoute struct {
	app       *thoth.App
	session   *thoth.Session
	operation string
}

func workspaceFile(ctx context.Context, app *thoth.App) (file, content string) {
	settings := app.Profile.Workspaces
	Prove(settings.Named != "", "workspaces.named", "the profile names no workspace")
	file = app.Path("workspaces.file", settings.File, thoth.With{"workspace": settings.Named})
	return file, app.ReadFile(ctx, "workspaces.file", file)
}

func eachWorkspaceRoute(ctx context.Context, app *thoth.App, row func(workspaceRoute)) {
	Prove(len(app.Profile.Workspaces.Routes) > 0, "workspaces.routes", "the profile lists no route that takes a workspace")
	workspaceFile(ctx, app)
	session := app.SessionFor(ctx, "preview")
	for _, operation := range app.Profile.Workspaces.Routes {
		Row(operation, func() { row(workspaceRoute{app, session, operation}) })
	}
}

// request calls the route, and returns the configuration of each tht call that it made for its operation.
func (r workspaceRoute) request(ctx context.Context, workspace any) (reply thoth.Reply, configs []string) {
	mark := r.app.Mark(ctx)
	reply = r.session.Try(ctx, r.operation, thoth.With{"workspace": workspace})
	calls := mark.Calls(ctx, probe.ByBackend, r.app.CallOf(r.operation)...)
	if len(calls) == 0 {
		r.app.Quiet(ctx, 0)
		calls = mark.Calls(ctx, probe.ByBackend, r.app.CallOf(r.operation)...)
	}
	for _, call := range calls {
		_, config := call.Flag(r.app.Profile.CLI.ConfigFlags...)
		configs = append(configs, config)
	}
	return reply, configs
}

func (r workspaceRoute) proveNamedWorks(ctx context.Context) {
	Given("the route passes a named workspace on to tht", func() {
		reply, configs := r.request(ctx, r.app.Profile.Workspaces.Named)
		r.proveUsed(reply.Must(), configs)
	})
}

func (r workspaceRoute) proveUsed(reply thoth.Reply, configs []string) {
	Prove(len(configs) > 0, "calls."+r.operation, "%s made no tht call with the words %q", r.operation, r.app.CallOf(r.operation))
	Prove(configs[0] != "", "cli.config_flags", "the tht call of %s has none of the flags %q", r.operation, r.app.Profile.CLI.ConfigFlags)
	if !strings.Contains(configs[0][strings.LastIndex(configs[0], "/")+1:], r.app.Profile.Workspaces.Named) &&
		!strings.Contains(configs[0], "/"+r.app.Profile.Workspaces.Named+"/") {
		reply.Blame("tht ran under " + configs[0] + ", so the request does not seem to carry the workspace")
	}
}

// expectRefused allows a tht call only under a configuration that holds the given word, since passing a
// missing file on for tht to refuse is a valid fix.
func (r workspaceRoute) expectRefused(ctx context.Context, workspace, allowed string) (reply thoth.Reply) {
	var configs []string
	When("it is given the workspace "+workspace, func() { reply, configs = r.request(ctx, workspace) })
	Then("the operation never runs under another configuration", func() {
		for _, config := range configs {
			Expect(allowed != "" && strings.Contains(config, allowed)).To(BeTrue(), Observed("tht ran under the configuration %q: %s", config, reply))
		}
	})
	Then("the route refuses", func() {
		Expect(reply.OK).To(BeFalse(), Observed("%s", reply))
	})
	return reply
}
