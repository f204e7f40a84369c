package stack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/internal/platform/rundir"
	"github.com/thothcheck/thothcheck/internal/probed/wire"
	"github.com/thothcheck/thothcheck/internal/stack/stale"
)

const (
	buildTime = 30 * time.Minute
	// buildLines is how much of a failed build's output is shown, from each stream.
	buildLines = 40
)

func (l local) reload(ctx context.Context, edited []string, note func(string)) error {
	found, _, err := l.findHidden(ctx, layout{root: l.facts.Checkout, arch: runtime.GOARCH})
	if err != nil {
		return err
	}
	return l.load(ctx, found.Hidden, edited, note)
}

// load notes the stale output, and builds. An edit of Python alone needs no new build, unless Python is among what is built.
func (l local) load(ctx context.Context, hidden, edited []string, note func(string)) error {
	outputs := stale.Find(ctx, l.facts.Checkout, hidden)
	for i, output := range outputs {
		outputs[i].Advice = l.staleAdvice(output)
	}
	isOther := func(file string) bool { return filepath.Ext(file) != ".py" }
	isInstall := func(output wire.Stale) bool { return !isOther(output.Source) }
	if l.facts.Built != "" && !slices.ContainsFunc(edited, isOther) && !slices.ContainsFunc(outputs, isInstall) && !l.builtPython() {
		return nil
	}
	err := removeTree(l.facts.Built)
	l.facts.Built, l.facts.Stale = "", outputs
	if err != nil || len(l.profile.Stack.Build) == 0 {
		return err
	}
	return l.build(ctx, note)
}

// builtPython reports whether the build's layer has Python files, which would cover or stand for the checkout's.
func (l local) builtPython() (found bool) {
	_ = filepath.WalkDir(filesOf(l.facts.Checkout, l.facts.Built), func(file string, _ fs.DirEntry, _ error) error {
		found = found || slices.Contains([]string{".py", ".pyc", ".pyz", ".whl"}, filepath.Ext(file))
		return nil
	})
	return found
}

// build runs stack.build in a stack of its own. What it changes in the checkout's files is where every later stack starts.
func (l local) build(ctx context.Context, note func(string)) error {
	st := &Stack{site: l.Site, id: rundir.NewID(), storage: "files", db: l.facts.DB}
	defer st.Leave()
	if err := l.launch(ctx, st); err != nil {
		return err
	}
	r := st.renderer(st.services[backend])
	argv := r.list("stack.build", l.profile.Stack.Build)
	if err := st.setUp(ctx, r); err != nil {
		return err
	}
	note("Building, with stack.build.")
	limited, cancel := context.WithTimeout(ctx, buildTime)
	defer cancel()
	var built struct {
		probe.Output
		Read []string
	}
	err := st.nodes[0].conn.Call(limited, "build", &built, argv, st.target.Stale)
	switch {
	case ctx.Err() == nil && limited.Err() != nil:
		err = fmt.Errorf("stack.build did not end within %s", buildTime)
	case err == nil && built.Exit != 0:
		output := strings.ReplaceAll(lastLines(built.Stdout)+"\n"+lastLines(built.Stderr), l.facts.Password, "[redacted]")
		err = fmt.Errorf("stack.build exited with code %d. Its last output:\n%s", built.Exit, strings.TrimSpace(output))
	}
	if err := errors.Join(err, stopProbes(ctx, l.facts.Dir, st.id)); err != nil {
		return &Error{Key: "stack.build", Err: err}
	}
	// A build that has read an edited source may rightly leave its output as it is.
	l.facts.Stale = slices.DeleteFunc(l.facts.Stale, func(output wire.Stale) bool { return slices.Contains(built.Read, output.Source) })
	l.facts.Built = filepath.Join(l.facts.Dir, st.id)
	return nil
}

func lastLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-buildLines):], "\n")
}

// staleAdvice says what is wrong with output that a local stack has run, and how to mend it.
func (l local) staleAdvice(output wire.Stale) string {
	mend := "Build it again, or add this line under stack, for every run to do so: build: " + output.Build
	if len(l.profile.Stack.Build) > 0 {
		mend = "stack.build does not make it, so add this to that command: " + output.Build
	}
	return fmt.Sprintf("the build is stale: the target runs %s, which is older than %s. %s", output.Newest, output.Source, mend)
}
