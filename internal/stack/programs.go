package stack

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/platform/home"
	"github.com/thothcheck/thothcheck/internal/stack/view"
)

// libraryPaths are the variables that list folders of libraries.
var libraryPaths = []string{"PYTHONPATH", "NODE_PATH", "LD_LIBRARY_PATH"}

// newView shows this machine's PATH, the packages that Node finds above the checkout, and what stack.show names.
func (s *Site) newView() (*view.View, error) {
	v := view.New(s.facts.Dir)
	place := s.profile.Copy()
	if place.Of != "" { // An editable install, a script's first line or the profile itself may name the original by its path.
		v.Redirect(place.Of, place.At)
	}
	showVariable(v, "PATH", os.Getenv("PATH"))
	for dir := v.Reach(s.profile.Checkout); len(dir) > 1; {
		dir = filepath.Dir(dir)
		v.Show(filepath.Join(dir, "node_modules"))
		v.Show(filepath.Join(dir, "package.json"))
	}
	for i, path := range s.profile.Stack.Show {
		if !v.Show(inFolder(s.profile.Checkout, path)) {
			return nil, unsuited(s.profile, fmt.Sprint("stack.show.", i),
				path+" cannot be shown: name a file or folder that exists, and that holds neither your home nor the temporary folder")
		}
	}
	if place.Of != "" && s.facts.Driver != driverDocker && hide.Within(place.Of, v.Shown()...) {
		return nil, &Error{Key: "checkout", Err: fmt.Errorf("%s lies in a folder that every stack sees, "+
			"so the copy could run its code; move it, or use the docker driver", place.Of)}
	}
	return v, nil
}

func inFolder(dir, path string) string {
	path = home.Expand(path)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func showVariable(v *view.View, name, value string) {
	for _, dir := range filepath.SplitList(value) {
		if name == "PATH" {
			v.Folder(dir)
		} else if slices.Contains(libraryPaths, name) {
			v.Show(dir)
		}
	}
}

// showWord adds the programs that a word of a command, or a variable's value, names.
func showWord(v *view.View, dir, word string) {
	v.Program(inFolder(dir, word))
	v.NamedIn(word)
}

// showPrograms adds whatever the profile may run in a stack.
func (st *Stack) showPrograms(v *view.View) {
	p, values := st.site.profile, st.renderer(st.services[backend]).values
	words := slices.Clone(p.Stack.Build)
	environments := []map[string]string{p.Stack.Env, p.Stack.Storage[st.storage].Env}
	for _, service := range described(p) {
		words = append(words, service.Command...)
		environments = append(environments, service.Env)
	}
	for _, shim := range p.Stack.Shims {
		words = append(words, shim.Path, shim.Interpreter)
	}
	for _, step := range p.Steps {
		words = slices.Concat(words, step.Run, step.Script)
		environments = append(environments, step.Env)
	}
	render := func(template string) string {
		if text, err := values.Text(template); err == nil {
			return text
		}
		return template // It uses a value that only a check has.
	}
	for _, env := range environments {
		for name, template := range env {
			showVariable(v, name, render(template))
			words = append(words, template)
		}
	}
	for _, template := range words {
		showWord(v, st.root, render(template))
	}
}
