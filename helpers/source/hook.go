package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// CleanModule is a Python file that ruff has nothing to say about.
const CleanModule = `"""Written by thothcheck."""` + "\n"

// HookRun is how the pre-commit command ended.
type HookRun struct {
	Accepted bool
	// CalledRuff is false too when the command has a ruff of its own, outside PATH and the virtualenv.
	CalledRuff bool
	Output     string
}

// CommitClean replaces each file that ruff objects to with a clean one, and commits the copy. A hook that
// then refuses a change cannot be refusing the checkout's own errors.
func (p *Project) CommitClean(ctx context.Context) {
	for _, found := range append(p.Lint(ctx), p.lint(ctx, p.top, nil)...) {
		name := filepath.Join(p.dir(), found.File)
		if filepath.Ext(name) == ".ipynb" {
			_ = os.Remove(name) // An earlier diagnostic may have removed it.
		} else if strings.HasPrefix(filepath.Ext(name), ".py") && strings.HasPrefix(name, p.top+"/") {
			check(os.WriteFile(name, []byte(CleanModule), 0o644))
		}
	}
	p.stage(ctx)
	p.git(ctx, "-c", "user.name=thothcheck", "-c", "user.email=thothcheck@localhost", "-c", "core.hooksPath="+os.DevNull, "-c", "gc.auto=0",
		"commit", "--quiet", "--no-gpg-sign", "--allow-empty", "--message=Start")
}

func (p *Project) stage(ctx context.Context) {
	p.git(ctx, "init", "--quiet")
	p.git(ctx, "add", "--all")
}

func (p *Project) git(ctx context.Context, args ...string) {
	if output := p.run(ctx, p.top, append([]string{"git"}, args...)...); output.Exit != 0 {
		panic(&thoth.StackError{Tool: "git", Err: fmt.Errorf("git exited with code %d: %s", output.Exit, output.Stderr)})
	}
}

// RunHook stages the copy's changes, and runs the profile's pre-commit command at its top.
func (p *Project) RunHook(ctx context.Context) HookRun {
	const key = "lint.pre_commit"
	command := p.app.Profile.Lint.PreCommit
	thoth.Prove(len(command) > 0, key, "the profile binds no pre-commit command; bind one, or list pre_commit under lacks")
	p.stage(ctx)
	check(os.RemoveAll(p.ruffMark()))
	output := p.run(ctx, p.top, command...)
	// A shell reports a command that it cannot run as 126 or 127, and that is no refusal.
	thoth.Prove(output.Exit >= 0 && output.Exit < 126, key, "cannot run it: exit status %d %s", output.Exit, output.Stderr)
	_, markErr := os.Stat(p.ruffMark())
	return HookRun{Accepted: output.Exit == 0, CalledRuff: markErr == nil, Output: p.app.Trail.Clip(output.Stdout + output.Stderr)}
}

// ruffMark is the file that a call of ruff through the copy's wrappers leaves.
func (p *Project) ruffMark() string { return filepath.Join(p.scratch, "ruff-was-called") }

// wrapRuff writes bin/ruff under dir: a script that leaves the mark, and runs the real one.
func (p *Project) wrapRuff(dir, ruff string) error {
	return writeScript(filepath.Join(dir, "bin", "ruff"), ": >"+quote(p.ruffMark())+"\nexec "+quote(ruff)+` "$@"`)
}

// standInVirtualenv gives the copy the ways in which a hook calls a virtualenv's ruff. Its other programs stay
// out, since an editable install leads them back to the checkout.
func (p *Project) standInVirtualenv(from, to string) error {
	ruff, err := exec.LookPath(filepath.Join(from, "bin", "ruff"))
	if err != nil {
		return nil //nolint:nilerr // It has no ruff to offer.
	}
	bin := filepath.Join(to, "bin")
	python := `[ "$1 $2" = "-m ruff" ] || { echo "$0: in thothcheck's copy it runs only -m ruff" >&2; exit 127; }` +
		"\nshift 2\nexec " + quote(filepath.Join(bin, "ruff")) + ` "$@"`
	return errors.Join(p.wrapRuff(to, ruff),
		writeScript(filepath.Join(bin, "python"), python), writeScript(filepath.Join(bin, "python3"), python),
		writeScript(filepath.Join(bin, "activate"), "export PATH="+quote(bin)+`:"$PATH"`+"\ndeactivate() { :; }"),
		os.WriteFile(filepath.Join(to, ".gitignore"), []byte("*\n"), 0o644))
}

func writeScript(name, body string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
