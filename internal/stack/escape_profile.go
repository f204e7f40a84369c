package stack

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/profile"
)

// refuseEscapes returns an error for the first thing in the profile, or in what it runs, that leads back to the checkout.
func (l local) refuseEscapes(st *Stack) error {
	p, r := l.profile, st.renderer(st.services[backend])
	env := maps.Clone(st.env)
	maps.Copy(env, r.stackEnv(p, st.storage))
	e := &escapeSearch{spellings: []string{l.facts.Checkout, p.Checkout}, runDir: l.facts.Dir, root: st.root,
		path: filepath.SplitList(env["PATH"]), seen: map[string]bool{}}
	refuse := func(key, route string) error {
		return &Error{Key: key, Err: fmt.Errorf("%s leads out of the stack's copy, back to the checkout: %s. Without namespaces the target could "+
			"read the hidden files and write there. Use {{root}} or a relative path, install the program apart from the checkout, "+
			"allow user namespaces, or use the docker driver", key, route)}
	}
	programs, texts := launchSettings(p, st.storage)
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		for i, template := range texts[key] {
			text, err := r.values.Text(template)
			if err != nil { // It uses a value that only a check has.
				text = template
			}
			route := e.inText(text, st.root)
			if route == "" && i == 0 && programs[key] {
				route = e.inProgram(text)
			}
			if route != "" {
				return refuse(key, route)
			}
		}
	}
	// The backend may start any virtualenv's Python by a path of its own.
	if route := e.inEditableInstalls(st.root); route != "" {
		return refuse("checkout", route+" (if the target does not use that virtualenv, add it to stack.hide)")
	}
	return nil
}

// launchSettings maps each key that says what runs in a stack to its templates. For programs the first one is the executable.
func launchSettings(p *profile.Profile, storage string) (programs map[string]bool, texts map[string][]string) {
	programs, texts = map[string]bool{}, map[string][]string{"stack.state": p.Stack.State}
	command := func(key string, argv ...string) { programs[key], texts[key] = true, argv }
	settings := func(key string, entries map[string]string) {
		for name, template := range entries {
			texts[key+"."+name] = []string{template}
		}
	}
	settings("stack.env", p.Stack.Env)
	settings("stack.files", p.Stack.Files)
	settings("stack.storage."+storage+".env", p.Stack.Storage[storage].Env)
	settings("stack.storage."+storage+".files", p.Stack.Storage[storage].Files)
	for name, service := range described(p) {
		command(keyOf(name)+".command", service.Command...)
		settings(keyOf(name)+".env", service.Env)
	}
	for _, name := range []string{"tht", "pi"} {
		shim := p.Stack.Shims[name]
		if shim.Path != "" && !strings.Contains(shim.Path, "/") {
			shim.Path = "./" + shim.Path
		}
		command("stack.shims."+name, cmp.Or(shim.Path, p.Stack.Env[shim.Variable], name))
	}
	for section, operations := range map[string]map[string]profile.Operation{"operations.": p.Operations, "recipes.": p.Recipes} {
		for name, operation := range operations {
			steps := map[string]profile.Step{section + name: operation.Step}
			for i, step := range operation.Steps {
				steps[fmt.Sprint(section, name, ".steps.", i)] = step
			}
			for key, step := range steps {
				command(key+".run", step.Run...)
				settings(key+".env", step.Env)
				settings(key, map[string]string{"dir": step.Dir, "file": step.File})
				if len(step.Script) > 0 { // The script itself is copied into the stack.
					texts[key+".script"] = append([]string{readScript(step.Script[0])}, step.Script[1:]...)
				}
			}
		}
	}
	return programs, texts
}
