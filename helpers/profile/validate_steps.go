package profile

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	kinds = []string{"http", "run", "script", "file", "sql", "tool", "use"}
	// options maps each key of a step to the kinds that it means something for.
	options = map[string][]string{
		"service": {"http"}, "query": {"http"}, "headers": {"http"},
		"json": {"http", "run", "script"}, "body": {"http", "run", "script"},
		"dir": {"run", "script"}, "env": {"run", "script"},
		"write": {"file"}, "except": {"file"}, "optional": {"file"},
		"args": {"tool"}, "answers": {"tool"}, "refusal": {"tool"}, "partial": {"tool"}, "with": {"use"},
		"format": kinds[:6], "ok": kinds[:6], "read": kinds, "subject": kinds,
	}
	requestLine = regexp.MustCompile(`^(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS) +/`)
)

func verbNames() []string {
	var names []string
	for _, verb := range Verbs() {
		names = append(names, verb.Name)
	}
	return names
}

func stem(name string) string {
	name, _, _ = strings.Cut(name, "@")
	return name
}

func (v *validator) has(key string) bool {
	_, exact := v.find(key)
	return exact
}

func (v *validator) bindings() {
	for _, name := range sorted(v.Operations) {
		v.oneOf("operations."+name, stem(name), verbNames())
		v.operation("operations."+name, v.Operations[name])
	}
	for _, name := range sorted(v.Recipes) {
		v.require(!slices.Contains(verbNames(), stem(name)), "recipes."+name, "is an operation's name; move it under operations")
		v.require(!strings.Contains(name, "."), "recipes."+name, "a recipe's name cannot hold a dot")
		v.operation("recipes."+name, v.Recipes[name])
	}
}

func (v *validator) operation(key string, operation Operation) {
	if _, variant, ok := strings.Cut(key, "@"); ok {
		v.oneOf(key, variant, slices.Concat(storages, phases))
	}
	v.optional(key+".phase", operation.Phase, append(slices.Clone(phases), "end")...)
	v.optional(key+".basis", operation.Basis, "audit", "assumed")
	if len(operation.Steps) == 0 {
		v.step(key, operation.Step)
		return
	}
	for _, name := range slices.Concat(kinds, sorted(options)) {
		v.require(!v.has(key+"."+name), key+"."+name, "belongs in one of this operation's steps; give the whole list under steps")
	}
	subjects := 0
	for i, step := range operation.Steps {
		v.step(fmt.Sprint(key, ".steps.", i), step)
		if step.Subject {
			subjects++
		}
	}
	v.require(subjects <= 1, key, "only one step can be the subject")
}

func (v *validator) step(key string, step Step) {
	given := slices.DeleteFunc(slices.Clone(kinds), func(kind string) bool { return !v.has(key + "." + kind) })
	if len(given) != 1 {
		v.require(false, key, "a step needs exactly one of %s", strings.Join(kinds, ", "))
		return
	}
	kind := given[0]
	v.require(step.HTTP+step.File+step.SQL+step.Tool+step.Use != "" || len(step.Run)+len(step.Script) > 0, key+"."+kind, "is empty")
	for _, option := range sorted(options) {
		v.require(!v.has(key+"."+option) || slices.Contains(options[option], kind), key+"."+option, "means nothing in a %s step", kind)
	}
	v.require(step.JSON == nil || step.Body == "", key+".body", "give json or body, not both")
	v.require(kind != "http" || requestLine.MatchString(step.HTTP), key+".http", `must be a method and a path, such as "POST /sessions"`)
	v.optional(key+".service", step.Service, append(sorted(v.Services), "backend")...)
	v.optional(key+".format", step.Format, "json", "jsonl", "yaml", "text")
	if len(step.Script) > 0 {
		info, err := os.Stat(step.Script[0])
		v.require(err == nil && info.Mode().IsRegular(), key+".script", "there is no file %s", step.Script[0])
	}
	if step.Use != "" {
		v.use(key, step.Use)
	}
	v.expression(key+".ok", step.OK, true)
	for _, name := range sorted(step.Read) {
		v.expression(key+".read."+name, step.Read[name], false)
	}
}

func (v *validator) use(key, name string) {
	uses := map[string][]string{}
	for user, step := range v.Steps {
		uses[user] = append(uses[user], step.Use)
	}
	v.oneOf(key+".use", name, sorted(uses))
	reached := []string{name}
	for i := 0; i < len(reached); i++ {
		for _, next := range uses[reached[i]] {
			if next != "" && !slices.Contains(reached, next) {
				reached = append(reached, next)
			}
		}
	}
	owner := stem(strings.Split(key, ".")[1])
	v.require(!slices.Contains(reached, owner), key+".use", "%q leads back to %q", name, owner)
}
