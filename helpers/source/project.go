package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/thothcheck/thothcheck/helpers/evidence"
	"github.com/thothcheck/thothcheck/helpers/probe"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/hide"
	"github.com/thothcheck/thothcheck/internal/platform/home"
	"github.com/thothcheck/thothcheck/internal/stack"
)

// maxCopied leaves out binaries and data, which no linter reads.
const maxCopied = 2 << 20

var (
	testModule  = regexp.MustCompile(`^(test_.*|.*_test)\.py$`)
	virtualenvs = []string{".venv", "venv"}
	notCopied   = append([]string{".git", "node_modules", "__pycache__", ".ruff_cache"}, virtualenvs...)
)

// Project is a scratch copy of the checkout, so that planting errors never touches the user's.
type Project struct {
	app *thoth.App
	// scratch holds the copy, whose top is top, and the wrapper that puts ruff on PATH.
	scratch, top, ruff string
	ownRuff            bool
	// hidden are the checkout's files that no command may see.
	hidden []string
	// ignored lists what git ignores in the checkout, each folder with a final slash. The names are NUL-separated.
	ignored string
}

// Copy makes the copy, without the hidden files, once it has found the target's ruff.
func Copy(ctx context.Context, app *thoth.App) *Project {
	settings := app.Profile.Lint
	inside := filepath.IsLocal(filepath.Join(settings.Dir, settings.Tests)) && settings.Tests != ""
	thoth.Prove(inside, "lint.tests", "lint.dir and lint.tests must name a folder inside the checkout")
	scratch, err := os.MkdirTemp("", "thothcheck-lint-")
	check(err)
	project := &Project{app: app, scratch: scratch}
	if err := thoth.Catch(func() { project.fill(ctx) }); err != nil {
		project.Remove()
		panic(err)
	}
	return project
}

func (p *Project) fill(ctx context.Context) {
	checkout, errCheckout := filepath.EvalSymlinks(p.app.Profile.Checkout)
	scratch, errScratch := filepath.EvalSymlinks(p.scratch)
	hidden, errHidden := p.app.Lease().Site().Hidden(ctx)
	check(errors.Join(errCheckout, errScratch, errHidden))
	p.scratch, p.top, p.hidden = scratch, filepath.Join(scratch, "checkout"), hidden
	p.findRuff(ctx, checkout)
	check(errors.Join(p.copyTree(checkout), p.copyIgnores(ctx, checkout), p.wrapRuff(p.scratch, p.ruff)))

	dir := filepath.Join(checkout, p.app.Profile.Lint.Dir)
	copied := p.TestFiles()
	for _, name := range p.testFilesIn(dir) {
		missing := !slices.Contains(copied, name) && p.isHidden(filepath.Join(dir, name))
		thoth.Prove(!missing, "stack.hide", "it hides the test file %s, so ruff cannot judge the tests", name)
	}
	thoth.Prove(len(copied) > 0, "lint.tests", "%s holds no test_*.py file", filepath.Join(dir, p.app.Profile.Lint.Tests))
}

func (p *Project) isHidden(file string) bool {
	resolved, _ := filepath.EvalSymlinks(file)
	return hide.Within(file, p.hidden...) || hide.Within(resolved, p.hidden...)
}

func check(err error) {
	if err != nil {
		panic(thoth.Classify(err))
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
		if err != nil || slices.Contains(notCopied, entry.Name()) || p.isHidden(filepath.Join(from, name)) {
			if entry != nil && entry.IsDir() {
				return fs.SkipDir
			}
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(filepath.Join(to, name), 0o755)
		}
		info, err := os.Stat(filepath.Join(from, name))
		if err != nil || !info.Mode().IsRegular() || info.Size() > maxCopied {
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
func (p *Project) TestFiles() []string { return p.testFilesIn(p.dir()) }

func (p *Project) testFilesIn(dir string) (names []string) {
	// A folder that is not there has no test files, which Copy reports.
	_ = fs.WalkDir(os.DirFS(dir), filepath.Clean(p.app.Profile.Lint.Tests), func(name string, entry fs.DirEntry, err error) error {
		if err == nil && testModule.MatchString(entry.Name()) && !p.isIgnored(name) {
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

// run runs a command in the copy, isolated as the target is, and notes it on the timeline.
func (p *Project) run(ctx context.Context, dir string, argv ...string) probe.Output {
	ctx, cancel := context.WithTimeout(ctx, p.app.Profile.Timeouts.Step.Duration)
	defer cancel()
	path := []string{filepath.Join(p.scratch, "bin"), filepath.Dir(p.ruff), os.Getenv("PATH")}
	// The pre-commit framework keeps the hooks' programs here, and has no network to install them again.
	hooks := cmp.Or(os.Getenv("PRE_COMMIT_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), home.Expand("~/.cache")), "pre-commit"))
	output, err := p.app.Lease().Site().Run(ctx, stack.Command{Own: p.scratch, Dir: dir, Argv: argv, Needs: []string{p.ruff, hooks},
		Hidden: slices.DeleteFunc(slices.Clone(p.hidden), func(folder string) bool { return hide.Within(p.ruff, folder) }),
		Env: map[string]string{"PATH": strings.Join(path, ":"), "HOME": p.scratch, "TMPDIR": p.scratch, "LANG": "C.UTF-8",
			"RUFF_NO_CACHE": "true", "PRE_COMMIT_HOME": hooks}})
	if errors.Is(err, context.DeadlineExceeded) {
		output.Exit, err = -1, nil
		output.Stderr += "\nIt did not end within timeouts.step."
	}
	check(err)
	ended := fmt.Sprintf("%s → exit status %d %s %s", strings.Join(argv, " "), output.Exit, output.Stderr, output.Stdout)
	p.app.Trail.Add(time.Now(), evidence.Client, ended)
	return output
}
