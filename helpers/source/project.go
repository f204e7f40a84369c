package source

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/thoth"
)

// maxCopied leaves out binaries and data, which no linter reads.
const maxCopied = 2 << 20

var notCopied = []string{".git", "node_modules", ".venv", "venv", "__pycache__", ".ruff_cache"}

// Project is a scratch copy of the checkout, so that planting errors never touches the user's.
type Project struct {
	app       *thoth.App
	top, ruff string
	ownRuff   bool
}

// Copy makes the copy, once it has found the target's ruff.
func Copy(ctx context.Context, app *thoth.App) *Project {
	settings, checkout := app.Profile.Lint, app.Profile.Checkout
	thoth.Prove(filepath.IsLocal(filepath.Join(settings.Dir, settings.Tests)) && settings.Tests != "", "lint.tests", "lint.dir and lint.tests must name a folder inside the checkout")
	project := &Project{app: app}
	project.ruff, project.ownRuff = findRuff(ctx, app)
	top, err := os.MkdirTemp("", "thothcheck-lint-")
	check(err)
	if project.top, err = filepath.EvalSymlinks(top); err == nil {
		err = copyTree(checkout, project.top)
	}
	if err == nil && len(project.TestFiles()) > 0 {
		return project
	}
	project.Remove()
	check(err)
	panic(&thoth.BindingError{Key: "lint.tests", Problem: filepath.Join(checkout, settings.Dir, settings.Tests) + " holds no test_*.py file"})
}

func check(err error) {
	if err != nil {
		panic(&thoth.StackError{Err: err})
	}
}

// copyTree copies what a link to a file points at, and no link, so that no write can lead back.
func copyTree(from, to string) error {
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || slices.Contains(notCopied, entry.Name()) {
			if entry != nil && entry.IsDir() {
				return fs.SkipDir
			}
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(to, name), 0o755)
		}
		info, err := os.Stat(filepath.Join(from, name))
		if err != nil || !info.Mode().IsRegular() || info.Size() > maxCopied || entry.Name() == ".env" || strings.HasPrefix(entry.Name(), ".env.") {
			return nil //nolint:nilerr // A dangling link is nothing to copy.
		}
		content, err := os.ReadFile(filepath.Join(from, name))
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(to, name), content, info.Mode().Perm()|0o600)
	})
}

// Remove deletes the copy.
func (p *Project) Remove() {
	_ = os.RemoveAll(p.top) // It is in the run's scratch folder, which goes in any case.
}

func (p *Project) dir() string {
	return filepath.Join(p.top, p.app.Profile.Lint.Dir)
}

// TestFiles lists the test modules, relative to the Python project.
func (p *Project) TestFiles() (names []string) {
	// A folder that is not there has no test files, which Copy reports.
	_ = fs.WalkDir(os.DirFS(p.dir()), filepath.Clean(p.app.Profile.Lint.Tests), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(name, ".py") && (strings.HasPrefix(entry.Name(), "test_") || strings.HasSuffix(name, "_test.py")) {
			names = append(names, name)
		}
		return err
	})
	return names
}

// NewTestFile names a test module that the target does not have.
func (p *Project) NewTestFile() string {
	return filepath.Join(p.app.Profile.Lint.Tests, "test_planted_by_thothcheck.py")
}

// Append adds code to a file of the Python project, which it creates if need be.
func (p *Project) Append(name, code string) {
	name = filepath.Join(p.dir(), name)
	content, err := os.ReadFile(name)
	if !errors.Is(err, fs.ErrNotExist) {
		check(err)
	}
	check(os.WriteFile(name, append(content, code...), 0o644))
}

// PreCommit stages the whole copy in a new repository, and runs the profile's pre-commit command there.
func (p *Project) PreCommit(ctx context.Context) (accepted bool, output string) {
	const key = "lint.pre_commit"
	command := p.app.Profile.Lint.PreCommit
	thoth.Prove(len(command) > 0, key, "the profile binds no pre-commit command; bind one, or list pre_commit under lacks")
	for _, git := range [][]string{{"git", "init", "--quiet"}, {"git", "add", "--all"}} {
		if _, stderr, err := p.run(ctx, p.top, git...); err != nil {
			panic(&thoth.StackError{Tool: "git", Err: errors.Join(err, errors.New(stderr))})
		}
	}
	stdout, stderr, err := p.run(ctx, p.top, command...)
	exit, ran := errors.AsType[*exec.ExitError](err)
	// A shell reports a command that it cannot run as 126 or 127, and that is no refusal.
	thoth.Prove(err == nil || (ran && exit.ExitCode() > 0 && exit.ExitCode() < 126), key, "cannot run it: %v %s", err, stderr)
	return err == nil, p.app.Trail.Clip(stdout + stderr)
}

func (p *Project) run(ctx context.Context, dir string, argv ...string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(ctx, p.app.Profile.Timeouts.Step.Duration)
	defer cancel()
	var out, errs strings.Builder
	path := filepath.Dir(p.ruff) + string(filepath.ListSeparator) + os.Getenv("PATH")
	// env looks the program up on the new PATH. GIT_ variables would aim git at the user's own repository.
	command := exec.CommandContext(ctx, "env", append([]string{"PATH=" + path, "RUFF_NO_CACHE=true"}, argv...)...)
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = dir, &out, &errs, time.Second
	err = command.Run()
	p.app.Trail.Add(time.Now(), evidence.Client, strings.Join(argv, " ")+" → "+command.ProcessState.String()+" "+errs.String()+" "+out.String())
	return out.String(), errs.String(), err
}
