package stack

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/platform/home"
)

// largestScript is how much of a script is read.
const largestScript = 256 << 10

// word is what may be a path, or a program's name, in a script or a setting.
var word = regexp.MustCompile(`[\pL\pN_./~+@-]+`)

// escapeSearch looks for a way from a stack's copy back to the checkout, whose hidden files name production.
// It reads text, so it cannot see a path that a program computes or has compiled in.
type escapeSearch struct {
	// spellings are the checkout's path with its links resolved, and as the profile has it.
	spellings []string
	// runDir may lie in the checkout.
	runDir, root string
	path         []string
	seen         map[string]bool
}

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

func (e *escapeSearch) inCheckout(file string) bool {
	for ; filepath.IsAbs(file) && file != "/"; file = filepath.Dir(file) {
		if resolved, err := filepath.EvalSymlinks(file); err == nil {
			return hide.Within(resolved, e.spellings[0]) && !hide.Within(resolved, e.runDir)
		}
	}
	return false
}

// inText says how a setting or a script in dir leads back, by itself or through a program that it names.
func (e *escapeSearch) inText(text, dir string) string {
	text = strings.ReplaceAll(strings.ReplaceAll(text, "${HOME}/", "~/"), "$HOME/", "~/")
	for _, spelling := range e.spellings { // It may have a space in it, and so not be one word.
		if word.FindString(spelling) != spelling && strings.Contains(strings.ReplaceAll(text, e.runDir, "")+"/", spelling+"/") {
			return "it names " + spelling
		}
	}
	for _, name := range word.FindAllString(text, -1) {
		if name = home.Expand(name); !strings.Contains(name, "/") {
			continue
		}
		if e.inCheckout(name) {
			return "it names " + name
		}
		// What follows a variable, as in "$here/../bin/tht", looks absolute too.
		for _, file := range []string{filepath.Join("/", name), filepath.Join(dir, name), filepath.Join(e.root, name)} {
			if route := e.inExecutable(file); route != "" {
				return route
			}
		}
	}
	return ""
}

// inProgram looks a program up as the stack would.
func (e *escapeSearch) inProgram(name string) string {
	folders := e.path
	if name = home.Expand(name); strings.Contains(name, "/") {
		folders = []string{""}
	}
	for _, folder := range folders {
		file := filepath.Join(home.Expand(folder), name)
		if !filepath.IsAbs(file) {
			file = filepath.Join(e.root, file)
		}
		if isExecutable(file) {
			return e.inExecutable(file)
		}
	}
	return ""
}

func isExecutable(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func (e *escapeSearch) inExecutable(file string) string {
	if e.seen[file] || !isExecutable(file) {
		return ""
	}
	e.seen[file] = true
	resolved, _ := filepath.EvalSymlinks(file)
	if e.inCheckout(file) {
		return e.short(file) + " is " + resolved
	}
	if strings.HasPrefix(filepath.Base(file), "python") {
		for _, layout := range []string{"lib/python*/*-packages", "local/lib/python*/*-packages"} {
			prefix := filepath.Dir(filepath.Dir(file))
			folders, _ := fs.Glob(os.DirFS(prefix), layout)
			for _, folder := range folders {
				if route := e.inPackages(filepath.Join(prefix, folder)); route != "" {
					return route
				}
			}
		}
	}
	script := readScript(file)
	route := e.inText(script, filepath.Dir(resolved))
	// An interpreter after "env", or a program after "exec", is looked up on PATH.
	for _, match := range launched.FindAllStringSubmatch(script, -1) {
		route = cmp.Or(route, e.inProgram(match[1]))
	}
	if route == "" {
		return ""
	}
	return "in " + e.short(file) + ", " + route
}

var launched = regexp.MustCompile(`(?m)(?:\benv|\bexec|^)[ \t]*(?:-S )?\b([\w.-]+)(?:\s|$)`)

// readScript is empty for a compiled program.
func readScript(file string) string {
	opened, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer func() { _ = opened.Close() }()
	text, _ := io.ReadAll(io.LimitReader(opened, largestScript))
	if bytes.IndexByte(text, 0) >= 0 {
		return ""
	}
	return string(text)
}

// inPackages reads the files by which an editable install adds its source to Python's path.
func (e *escapeSearch) inPackages(dir string) string {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name, file := entry.Name(), filepath.Join(dir, entry.Name())
		if entry.Type()&fs.ModeSymlink != 0 && e.inCheckout(file) {
			return e.short(file) + " is a link into it"
		}
		if strings.HasSuffix(name, ".pth") || strings.HasSuffix(name, ".egg-link") || strings.Contains(name, "_editable_") {
			if route := e.inText(readScript(file), dir); route != "" {
				return "in " + e.short(file) + ", " + route
			}
		}
	}
	return ""
}

func (e *escapeSearch) inEditableInstalls(root string) (route string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != "site-packages" {
			return nil
		}
		if route = e.inPackages(path); route != "" {
			return fs.SkipAll
		}
		return nil
	})
	return route
}

// short names a file of the copy as the user knows it.
func (e *escapeSearch) short(file string) string { return strings.TrimPrefix(file, e.root+"/") }
