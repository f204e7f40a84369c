package bind

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/profile"
)

func (d *draft) write(location string) {
	d.line("# A thothcheck profile, drafted by `thothcheck init` from reading the checkout's source.")
	d.line("# It overrides the built-in thothii base, much of which is a guess: `thothcheck init --base` prints it.")
	d.line("# Settle each TODO, then run `thothcheck doctor --fix`.")
	d.line("extends: thothii")
	d.line("checkout: %s", scalar(location))

	routes, prefixes := d.source.declaredRoutes()
	gate, tools := d.source.gate()
	compose := d.source.composeFile()
	d.stack(routes, compose)
	d.hide()
	d.frontend(compose)
	d.line("\noperations:")
	used := append(d.httpOperations(routes, prefixes), matching(routes, readyRoute)...)
	d.toolOperations(gate, tools)
	d.commands()
	d.files(gate)

	if rest := slices.DeleteFunc(routes, func(r route) bool { return slices.Contains(used, r) }); len(rest) > 0 {
		d.line("\n# The other routes in the source:")
		for _, r := range rest {
			d.line("#   %-6s %-44s %s", remark(r.method), remark(r.path), remark(r.place))
		}
	}
}

var otherPort = regexp.MustCompile(`DB|PG|POSTGRES|DATABASE|DWH|OLLAMA|REPLAY|FRONTEND|VITE`)

var otherModel = regexp.MustCompile(`EMBED|OLLAMA|AUTH`)

func (d *draft) stack(routes []route, compose composeFile) {
	d.line("\nstack:")
	values := d.start(compose)

	ready := matching(routes, readyRoute)
	if len(ready) > 0 {
		d.line("  ready: %s # %s", scalar(ready[0].path), remark(ready[0].place))
	} else {
		d.todo("  ", "a health route", "Set ready to a path that answers 2xx without calling tht. The base has "+d.base.Stack.Ready+".")
	}
	d.environment(values)
}

func (d *draft) environment(values *translator) {
	names := d.source.variables()
	if len(names) > 0 {
		d.line("  # The backend gets no variable but those under env and the image's own. The base sets")
		d.list("  ", slices.Sorted(maps.Keys(d.base.Stack.Env)))
		d.line("  # and the source reads")
		d.list("  ", names)
	}
	env, withheld := values.environment()
	d.withheld("  ", "variables", withheld)
	// The base sets PORT itself. A database's port is not the backend's.
	ports := keep(names, func(name string) bool { return strings.HasSuffix(name, "_PORT") && !otherPort.MatchString(name) })
	if len(ports) == 1 && !slices.Contains(names, "PORT") {
		env[ports[0]] = `"{{port}}"`
	}
	templates := map[string]string{"_PROVIDER": `"{{model.provider}}"`, "_MODEL": `"{{model.id}}"`, "DATA_DIR": `"{{data}}"`}
	for suffix, template := range templates {
		fitting := keep(names, func(name string) bool { return strings.HasSuffix(name, suffix) && !otherModel.MatchString(name) })
		if len(fitting) == 1 && d.base.Stack.Env[fitting[0]] == "" && !strings.Contains(env[fitting[0]], "{{") {
			env[fitting[0]] = template
		}
	}
	if d.mapping("  ", "env", env); len(env) == 0 {
		d.line("  # env:\n  #   NAME: value")
	}
	d.mapping("  ", "files", values.stateFolders())
}

// httpOperations binds each operation that has one evident route, and returns the routes it used.
func (d *draft) httpOperations(routes []route, prefixes []string) (used []route) {
	if len(routes) == 0 {
		d.todo("  ", "any route in the backend's source", "Every http operation keeps the base's guess.")
		return nil
	}
	d.found("%d routes in the backend", len(routes))
	if len(prefixes) == 1 {
		d.line("  # The source mounts routes under %s, so the paths here start with that.", remark(prefixes[0]))
	} else if len(prefixes) > 1 {
		d.line("  # TODO some routes are mounted under a prefix, which the paths here leave out:")
		d.list("  ", prefixes)
	}
	for _, row := range keep(table(), func(r row) bool { return r.route != "" }) {
		operation := string(row.name)
		guess := d.base.Operations[operation]
		candidates := matching(routes, row.route)
		if at := slices.IndexFunc(routes, func(r route) bool { return r.binding() == guess.HTTP }); at >= 0 {
			candidates = routes[at : at+1]
		}
		if len(candidates) != 1 {
			d.todo("  ", "one evident route for "+operation, "It "+purpose(operation)+". The base has "+guess.HTTP+".")
			for _, r := range candidates {
				d.line("  # %s: {http: %q}", operation, r.binding())
			}
			continue
		}
		r := candidates[0]
		used = append(used, r)
		d.line("  %s:\n    http: %s # %s", operation, scalar(r.binding()), remark(r.place))
		if r.method == "GET" && guess.JSON != nil {
			d.line("    json: null # a GET has no body; give its parameters under query")
		}
	}
	return used
}

func purpose(operation string) string {
	verbs := profile.Verbs()
	return verbs[slices.IndexFunc(verbs, func(v profile.Verb) bool { return v.Name == operation })].Does
}

func (d *draft) toolOperations(gate string, tools []string) {
	d.line("")
	if gate == "" {
		d.todo("  ", "a gate extension that registers tools, under .pi/extensions", "Every tool operation keeps the base's guess.")
		return
	}
	d.found("%d tools of the gate extension in %s", len(tools), gate)
	d.line("  # The gate extension registers these tools, whose arguments `doctor --fix` finds:")
	d.list("  ", tools)
}

// commands points the base's tht commands at the Python project, when that is not where the base has it.
func (d *draft) commands() {
	d.line("")
	dir, found := d.source.harness()
	if !found {
		d.todo("  ", "a pyproject.toml with a tht script",
			"The base runs tht from PATH in "+d.base.Lint.Dir+"; see stack.shims.tht and lint.dir.")
		return
	}
	d.found("the tht script in %s", path.Join(dir, "pyproject.toml"))
	d.line("  # tht is a script of %s. If the backend does not find it on PATH, set stack.shims.tht.",
		remark(path.Join(dir, "pyproject.toml")))
	if dir == d.base.Lint.Dir {
		return
	}
	move := func(bindings map[string]profile.Operation) {
		for _, name := range slices.Sorted(maps.Keys(bindings)) {
			if bindings[name].Dir == d.base.Lint.Dir {
				d.line("  %s:\n    dir: %s", name, scalar(dir))
			}
		}
	}
	move(d.base.Operations)
	d.line("\nrecipes:")
	move(d.base.Recipes)
	d.line("\nlint:\n  dir: %s", scalar(dir))
	d.line("\n# TODO the base's stack.storage and workspaces.file are under %s/, and yours are under %s/.", d.base.Lint.Dir, remark(dir))
}

func (d *draft) files(gate string) {
	d.line("\nworkflow:")
	if file := d.source.first(d.base.Workflow.File, `(^|/)workflow\.ya?ml$`); file == "" {
		d.todo("  ", "workflow.yaml", "Set file. The base has "+d.base.Workflow.File+".")
	} else {
		d.found("the workflow: %s", file)
		d.line("  file: %s", scalar(file))
		if !strings.Contains(d.source.read(file), "gate_closes") {
			d.todo("  ", "phases marked gate_closes in "+file,
				"If it lists the phases that a tool closes in another way, set allowlist and revoke.")
		}
	}
	if skill := d.source.first(d.base.Workflow.Skill, `(^|/)\.pi/skills/.*SKILL\.md$`); skill == "" {
		d.todo("  ", "SKILL.md under .pi/skills", "Set skill. The base has "+d.base.Workflow.Skill+".")
	} else {
		d.line("  skill: %s", scalar(skill))
	}
	if gate != "" {
		d.line("\nprotected:\n  gate: %s", scalar(gate))
	}
	if replay := d.base.Services["replay"].Command; len(replay) > 0 && !slices.Contains(d.source.files, replay[len(replay)-1]) {
		d.line("")
		d.todo("", "the replay server, "+replay[len(replay)-1], "Set services.replay.command, or say that there is none:")
		d.line("# lacks:\n#   replay: this build has no replay server")
	}
}
