package bind

import (
	"path"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// namedWorkspace is a workspace that the profile writes, other than the one at the end of the default configuration's path.
func namedWorkspace(p *profile.Profile, standard string) (name, file string) {
	if !p.Inherited("workspaces.named") && p.Workspaces.Named != "" {
		return p.Workspaces.Named, strings.ReplaceAll(p.Workspaces.File, "{{workspace}}", p.Workspaces.Named)
	}
	files := slices.Concat(sortedKeys(p.Stack.Files), sortedKeys(p.Stack.Storage["files"].Files))
	files = keep(files, func(name string) bool {
		return matches(`workspaces?/[^/]+$`, name) && !strings.HasSuffix(standard, name)
	})
	// The base writes a workspace of its own, which may be in a form that this target cannot read.
	for _, file := range slices.Concat(without(`/(thothcheck|default)\.yaml$`, files), without(`/default\.yaml$`, files)) {
		return strings.TrimSuffix(path.Base(file), path.Ext(file)), file
	}
	return "", ""
}

// findWorkspaces finds the field in which each route takes a workspace.
func (l *learner) findWorkspaces() {
	p := l.Profile
	l.reset()
	named, file := namedWorkspace(p, strings.Join(l.config, " "))
	need(file != "")
	routes := slices.Clone(p.Workspaces.Routes)
	for _, name := range []op.Name{op.ListSessions, op.Ping, op.Preview, op.Search, op.StartSession} {
		bound, words := p.Operations[string(name)], p.Calls[string(name)]
		// A route whose path names the workspace cannot be given another.
		if bound.HTTP == "" || len(words) == 0 || strings.Contains(bound.HTTP, "/"+named+"/") {
			continue
		}
		var flag string
		// The call is made to fail, so that nothing comes of the request.
		carries := func(step profile.Step) (effect, refused bool) {
			defer l.Inject(l.ctx, probe.Rule{Caller: probe.ByBackend, Args: words, Reply: &probe.Outage}).Lift(l.ctx)
			mark := l.Mark(l.ctx)
			l.run(step, l.session.Values(thoth.With{"workspace": named}))
			calls := mark.Calls(l.ctx, probe.ByBackend, words...)
			for _, c := range calls {
				if at := slices.IndexFunc(c.Args, func(arg string) bool { return strings.HasSuffix(arg, "/"+path.Base(file)) }); at > 0 {
					flag, effect = c.Args[at-1], true
				}
			}
			return effect, len(calls) == 0
		}
		if effect, refused := carries(bound.Step); refused || !effect && !l.addWorkspace(name, carries) {
			continue
		}
		const proof = "the backend passed this workspace's file to tht"
		routes = distinct(append(routes, string(name)))
		set(l, "workspaces.named", &p.Workspaces.Named, named, proof)
		set(l, "workspaces.file", &p.Workspaces.File, path.Dir(file)+"/{{workspace}}"+path.Ext(file), proof)
		if strings.HasPrefix(flag, "-") {
			set(l, "cli.config_flags", &p.CLI.ConfigFlags, distinct(append(slices.Clone(p.CLI.ConfigFlags), flag)), proof)
		}
	}
	// The list only grows: to take a route off it would leave that route unjudged.
	set(l, "workspaces.routes", &p.Workspaces.Routes, routes, "each route that is new here passed a workspace on to tht")
}

// addWorkspace gives an operation's request the field, in its body or its query, that carries a workspace.
func (l *learner) addWorkspace(name op.Name, carries func(profile.Step) (effect, refused bool)) bool {
	bound := l.Profile.Operations[string(name)]
	body, _ := bound.JSON.(map[string]any)
	fields := ranked(distinct(append([]string{"workspace"}, l.source.fields...)), itself, aboutWorkspace)
	for _, with := range []func(profile.Step, map[string]any) profile.Step{withFields, withQuery} {
		request := func(group []string) profile.Step { return with(bound.Step, each(group, "{{workspace}}")) }
		group := seek(keep(fields, func(name string) bool { return body[name] == nil }),
			func(group []string) (bool, bool) { return carries(request(group)) })
		if len(group) > 0 {
			bound.Step = request(shrink(group, func(rest []string) bool {
				effect, _ := carries(request(rest))
				return effect
			}))
			l.adopt(name, "it made its tht call, under the workspace that it named", bound)
			return true
		}
	}
	return false
}
