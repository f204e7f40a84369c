package suites

import (
	"context"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/history"
	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	. "github.com/thothcheck/thothcheck/helpers/spec"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// repeats is how many requests in a row must each bring a tht call with them, for the call to be theirs and no poll's.
const repeats = 4

// workspaceRoute is a route that takes a workspace, for 4.3.
type workspaceRoute struct {
	thoth.Operation
	app *thoth.App
	// vanishing, if set, is what the workspace's file holds until the workspace has been chosen. It is then deleted.
	vanishing string
}

func workspaceFile(ctx context.Context, app *thoth.App) (file, content string) {
	settings := app.Profile.Workspaces
	Prove(settings.Named != "", "workspaces.named", "the profile names no workspace")
	file = app.Path("workspaces.file", settings.File, thoth.With{"workspace": settings.Named})
	return file, app.ReadFile(ctx, "workspaces.file", file)
}

func copyWorkspace(ctx context.Context, app *thoth.App, name string) {
	_, content := workspaceFile(ctx, app)
	file := app.Path("workspaces.file", app.Profile.Workspaces.File, thoth.With{"workspace": name})
	app.WriteFile(ctx, "workspaces.file", file, content)
}

func workspaceRoutes(ctx context.Context, app *thoth.App) (routes []workspaceRoute) {
	Prove(len(app.Profile.Workspaces.Routes) > 0, "workspaces.routes", "the profile lists no route that takes a workspace")
	workspaceFile(ctx, app)
	session := app.NewSession(ctx).ReadyFor(ctx, op.Preview)
	for _, name := range app.Profile.Workspaces.Routes {
		routes = append(routes, workspaceRoute{Operation: session.Op(op.Name(name)), app: app})
	}
	return routes
}

func (r workspaceRoute) reviveBackend(ctx context.Context) {
	if !r.app.BackendRuns(ctx) {
		Given("the backend is restarted, since an earlier row has killed it", func() { r.app.RestartBackend(ctx) })
	}
}

// configs lists the configuration of each tht call for this operation since the mark.
func (r workspaceRoute) configs(ctx context.Context, since thoth.Mark) (configs []string) {
	for _, call := range since.Calls(ctx, probe.ByBackend, r.ThtWords()...) {
		_, config := call.Flag(r.app.Profile.CLI.ConfigFlags...)
		configs = append(configs, config)
	}
	return slices.Compact(configs)
}

// send names the workspace in the request, or saves it first. A refusal to save it is then the answer.
func (r workspaceRoute) send(ctx context.Context, workspace any) thoth.Reply {
	if r.vanishing != "" {
		file := r.app.Path("workspaces.file", r.app.Profile.Workspaces.File, thoth.With{"workspace": workspace})
		r.app.WriteFile(ctx, "workspaces.file", file, r.vanishing)
		r.Operation = r.Between(func() { r.app.RemoveFile(ctx, "workspaces.file", file) })
	}
	if r.app.Profile.Workspaces.BySetting {
		if saved := r.app.Op(op.SaveWorkspace).With("workspace", workspace).Try(ctx); !saved.OK {
			return saved
		}
	}
	return r.With("workspace", workspace).Try(ctx)
}

// request calls the route. A success with no call of its own may come from a cache, and is asked for again.
func (r workspaceRoute) request(ctx context.Context, workspace any) (reply thoth.Reply, configs []string) {
	r.app.Settles(ctx, func() bool {
		mark := r.app.Mark(ctx)
		reply = r.send(ctx, workspace)
		if len(r.configs(ctx, mark)) == 0 {
			r.app.Quiet(ctx, reply.Took)
		}
		configs = r.configs(ctx, mark)
		return len(configs) > 0 || !reply.OK || len(mark.StartedPis(ctx)) > 0
	})
	return reply, configs
}

// ownCalls keeps the configurations that do not hold the allowed word, if the request is what makes tht run under them.
func (r workspaceRoute) ownCalls(ctx context.Context, workspace any, configs []string, allowed string) []string {
	others := func(configs []string) []string {
		return slices.DeleteFunc(configs, func(config string) bool { return allowed != "" && strings.Contains(config, allowed) })
	}
	configs = others(configs)
	for i := 0; i < repeats && len(configs) > 0 && r.app.BackendRuns(ctx); i++ {
		mark := r.app.Mark(ctx)
		if r.send(ctx, workspace).OK {
			break
		}
		if len(others(r.configs(ctx, mark))) == 0 {
			return nil
		}
	}
	return configs
}

func (r workspaceRoute) proveNamedWorks(ctx context.Context) {
	r.reviveBackend(ctx)
	Given("the route passes a named workspace on to tht", func() {
		reply, configs := r.request(ctx, r.app.Profile.Workspaces.Named)
		r.proveUsed(reply.Must(), configs)
	})
}

func (r workspaceRoute) proveUsed(reply thoth.Reply, configs []string) {
	Prove(len(configs) > 0, "calls."+string(r.Name), "%s made no tht call with the words %q", r.Name, r.ThtWords())
	Prove(strings.Join(configs, "") != "", "cli.config_flags",
		"the tht call of %s has none of the flags %q", r.Name, r.app.Profile.CLI.ConfigFlags)
	if !history.Uses(configs, r.app.Profile.Workspaces.Named) {
		reply.Blame("tht ran under " + configs[0] + ", so the request does not seem to carry the workspace")
	}
}
