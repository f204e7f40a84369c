package bind

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/op"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// maxNested bounds the names that are tried for each level of a nested field.
const maxNested = 50

// placement adds {{workspace}} to a request.
type placement func(profile.Step) profile.Step

// namedWorkspace is a workspace that the profile writes, other than the one at the end of the default configuration's path.
func namedWorkspace(p *profile.Profile, standard string) (name, file string) {
	if !p.Inherited("workspaces.named") && p.Workspaces.Named != "" {
		return p.Workspaces.Named, strings.ReplaceAll(p.Workspaces.File, "{{workspace}}", p.Workspaces.Named)
	}
	files := slices.Concat(slices.Sorted(maps.Keys(p.Stack.Files)), slices.Sorted(maps.Keys(p.Stack.Storage["files"].Files)))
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
	routes, known := slices.Clone(p.Workspaces.Routes), []placement{func(s profile.Step) profile.Step { return s }}
	for _, name := range []op.Name{op.ListSessions, op.Ping, op.Preview, op.Search, op.StartSession} {
		bound, words := p.Operations[string(name)], p.Calls[string(name)]
		var flag string
		// The call is made to fail, so that nothing comes of the request.
		carries := func(step profile.Step) (effect, refused bool) {
			defer l.Inject(l.ctx, probe.Rule{Caller: probe.ByBackend, Args: words, Reply: &outage}).Lift(l.ctx)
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
		if bound.HTTP == "" || len(words) == 0 {
			continue
		}
		// A route whose path names the workspace cannot be given another.
		if _, refused := carries(bound.Step); refused || strings.Contains(bound.HTTP, "/"+named+"/") {
			continue
		}
		fits := func(add placement) bool {
			effect, _ := carries(add(bound.Step))
			return effect
		}
		at := slices.IndexFunc(known, fits)
		if at < 0 {
			known = append(known, l.workspaceField(bound.Step, carries)...)
			at = slices.IndexFunc(known, fits)
		}
		if at < 0 {
			continue
		} else if at > 0 {
			bound.Step, bound.Basis = known[at](bound.Step), ""
			p.Operations[string(name)] = bound
			l.record("operations."+string(name), bound, "it made its tht call, under the workspace that it named")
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

// workspaceField returns the way, if it finds one, to add a workspace to the request.
func (l *learner) workspaceField(step profile.Step, carries func(profile.Step) (effect, refused bool)) []placement {
	body, _ := step.JSON.(map[string]any)
	fields := ranked(distinct(append([]string{"workspace"}, l.source.fields...)), itself, aboutWorkspace)
	fields = keep(fields, func(name string) bool { return body[name] == nil })
	narrow := func(fields []string, add func([]string) profile.Step) []string {
		return shrink(seek(fields, func(group []string) (bool, bool) { return carries(add(group)) }), func(group []string) bool {
			effect, _ := carries(add(group))
			return effect
		})
	}
	for _, with := range []func(profile.Step, map[string]any) profile.Step{withFields, withQuery} {
		if found := narrow(fields, func(group []string) profile.Step { return with(step, each(group, "{{workspace}}")) }); len(found) > 0 {
			return []placement{func(s profile.Step) profile.Step { return withFields(s, each(found, "{{workspace}}")) },
				func(s profile.Step) profile.Step { return withQuery(s, each(found, "{{workspace}}")) }}
		}
	}
	inner := atMost(maxNested, fields)
	nested := func(s profile.Step, outer, inner []string) profile.Step {
		return withFields(s, each(outer, each(inner, "{{workspace}}")))
	}
	outer := narrow(inner, func(group []string) profile.Step { return nested(step, group, inner) })
	if len(outer) == 0 {
		return nil
	}
	inner = narrow(inner, func(group []string) profile.Step { return nested(step, outer, group) })
	return []placement{func(s profile.Step) profile.Step { return nested(s, outer, inner) }}
}
