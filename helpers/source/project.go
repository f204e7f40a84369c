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

var (
	virtualenvs = []string{".venv", "venv"}
	notCopied   = append([]string{".git", "node_modules", "__pycache__", ".ruff_cache"}, virtualenvs...)
)

// Project is a scratch copy of the checkout, so that planting errors never touches the user's.
type Project struct {
	app *thoth.App
	// scratch holds the copy, whose top is top, and the wrapper that puts ruff on PATH.
	scratch, top, ruff string
	ownRuff            bool
	// ignored lists what git ignores in the checkout, each folder with a final slash. The names are NUL-separated.
	ignored string
}

// Copy makes the copy, once it has found the target's ruff.
func Copy(ctx context.Context, app *thoth.App) *Project {
	settings, checkout := app.Profile.Lint, app.Profile.Checkout
	thoth.Prove(filepath.IsLocal(filepath.Join(settings.Dir, settings.Tests)) && settings.Tests != "", "lint.tests", "lint.dir and lint.tests must name a folder inside the checkout")
	project := &Project{app: app}
	project.ruff, project.ownRuff = findRuff(ctx, app)
	scratch, err := os.MkdirTemp("", "thothcheck-lint-")
	check(err)
	if project.scratch, err = filepath.EvalSymlinks(scratch); err == nil {
		project.top = filepath.Join(project.scratch, "checkout")
		err = errors.Join(project.copyTree(checkout), project.copyIgnores(ctx, checkout), project.wrapRuff(project.scratch, project.ruff))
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
func (p *Project) copyTree(from string) error {
	to := p.top
	return fs.WalkDir(os.DirFS(from), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && slices.Contains(virtualenvs, entry.Name()) {
			if err := p.standInVirtualenv(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
				return err
			}
		}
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
	_ = os.RemoveAll(p.scratch) // It is in the run's scratch folder, which goes in any case.
}

func (p *Project) dir() string {
	return filepath.Join(p.top, p.app.Profile.Lint.Dir)
}

// TestFiles lists the test modules that git does not ignore, relative to the Python project.
func (p *Project) TestFiles() (names []string) {
	// A folder that is not there has no test files, which Copy reports.
	_ = fs.WalkDir(os.DirFS(p.dir()), filepath.Clean(p.app.Profile.Lint.Tests), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasSuffix(name, ".py") && (strings.HasPrefix(entry.Name(), "test_") || strings.HasSuffix(name, "_test.py")) && !p.isIgnored(name) {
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

// run is exec, noted on the timeline.
func (p *Project) run(ctx context.Context, dir string, argv ...string) (stdout, stderr string, err error) {
	stdout, stderr, err = p.exec(ctx, dir, argv...)
	ended := "exit status 0"
	if err != nil {
		ended = err.Error()
	}
	p.app.Trail.Add(time.Now(), evidence.Client, strings.Join(argv, " ")+" → "+ended+" "+stderr+" "+stdout)
	return stdout, stderr, err
}

func (p *Project) exec(ctx context.Context, dir string, argv ...string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(ctx, p.app.Profile.Timeouts.Step.Duration)
	defer cancel()
	var out, errs strings.Builder
	path := strings.Join([]string{filepath.Join(p.scratch, "bin"), filepath.Dir(p.ruff), os.Getenv("PATH")}, string(filepath.ListSeparator))
	// env looks the program up on the new PATH. GIT_ variables would aim git at the user's own repository.
	command := exec.CommandContext(ctx, "env", append([]string{"PATH=" + path, "RUFF_NO_CACHE=true"}, argv...)...)
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "GIT_") })
	command.Dir, command.Stdout, command.Stderr, command.WaitDelay = dir, &out, &errs, time.Second
	err = command.Run()
	return out.String(), errs.String(), err
}
