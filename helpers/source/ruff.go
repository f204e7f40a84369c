package source

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/platform/tools"
)

// pins finds an exact version of ruff in a requirement, or in a uv or Poetry lock file.
var pins = regexp.MustCompile(`\bruff ?== ?(\d+\.\d+\.\d+)|name = "ruff"\s+version = "([\d.]+)"`)

// Diagnostic is one error that ruff reports.
type Diagnostic struct {
	// File is relative to the Python project.
	File string
	Line int
	Code string
}

func (d Diagnostic) String() string {
	return fmt.Sprintf("%s:%d %s", d.File, d.Line, d.Code)
}

// findRuff takes the target's own ruff, or this machine's when the target pins no other version.
// It is the target's own if the profile names it, the project has installed it, or its version is pinned.
func (p *Project) findRuff(ctx context.Context, checkout string) {
	const key = "lint.ruff"
	settings := p.app.Profile.Lint
	dir, chosen := filepath.Join(checkout, settings.Dir), settings.Ruff != ""
	var err error
	switch {
	case !chosen:
		p.ruff, err = installedRuff(dir, checkout)
	case filepath.IsAbs(settings.Ruff):
		p.ruff = settings.Ruff
	default:
		p.ruff = filepath.Join(checkout, settings.Ruff)
	}
	p.ownRuff = err == nil
	if !p.ownRuff {
		p.ruff, err = tools.Find("ruff")
	}
	if err != nil {
		panic(&thoth.StackError{Tool: "ruff", Err: err})
	}
	printed := p.run(ctx, p.scratch, p.ruff, "--version")
	thoth.Prove(printed.Exit == 0, key, "cannot run %s: %s", p.ruff, printed.Stderr)
	version := strings.TrimSpace(strings.TrimPrefix(printed.Stdout, "ruff "))
	for _, name := range []string{"uv.lock", "poetry.lock", "pyproject.toml", "requirements-dev.txt", "requirements.txt"} {
		content, _ := os.ReadFile(filepath.Join(dir, name)) // A project has only some of these.
		if pin := pins.FindStringSubmatch(string(content)); pin != nil && !chosen {
			thoth.Prove(pin[1]+pin[2] == version, key, "%s pins ruff %s, and %s is %s; install that version and name it in lint.ruff",
				name, pin[1]+pin[2], p.ruff, version)
			p.ownRuff = true
		}
	}
}

// installedRuff finds ruff in a virtualenv of the first folder that has one.
func installedRuff(dirs ...string) (ruff string, err error) {
	for _, dir := range dirs {
		for _, name := range virtualenvs {
			if ruff, err = exec.LookPath(filepath.Join(dir, name, "bin", "ruff")); err == nil {
				return ruff, nil
			}
		}
	}
	return "", err
}

// Lint runs ruff on the tests, and fixes nothing.
func (p *Project) Lint(ctx context.Context) (found []Diagnostic) {
	tests := p.app.Profile.Lint.Tests
	rules := configuredRules(filepath.Join(p.dir(), tests), p.top).flags(p.ownRuff)
	if len(rules) > 0 {
		p.app.Trail.Note("the project selects no rules of its own, so ruff runs with %s", strings.Join(rules, " "))
	}
	return p.lint(ctx, tests, rules)
}

func (p *Project) lint(ctx context.Context, path string, rules []string) (found []Diagnostic) {
	argv := []string{p.ruff, "check", "--no-fix", "--no-fix-only", "--exit-zero", "--force-exclude", "--output-format=json", path}
	output := p.run(ctx, p.dir(), append(argv, rules...)...)
	var report []struct {
		Filename, Code string
		Location       struct{ Row int }
	}
	thoth.Prove(output.Exit == 0, "lint.ruff", "ruff did not run: exit status %d: %s", output.Exit, p.app.Trail.Clip(output.Stderr))
	if strings.TrimSpace(output.Stdout) != "" {
		err := json.Unmarshal([]byte(output.Stdout), &report)
		thoth.Prove(err == nil, "lint.ruff", "ruff's report is not JSON: %v", err)
	}
	for _, entry := range report {
		file, _ := filepath.Rel(p.dir(), entry.Filename)
		found = append(found, Diagnostic{file, entry.Location.Row, entry.Code})
	}
	return found
}
