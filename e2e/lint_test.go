//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/platform/tools"
)

func TestLintOnACheckoutAsDevelopersHaveIt(t *testing.T) {
	ruff, err := tools.Find("ruff")
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("DATABASE_URL", "real")
	const unused = "import os\n"
	type files = map[string]string
	for _, c := range []struct {
		name, hook         string
		tracked, untracked files
		// want holds the statuses of tests-are-clean, planted-errors-reported and pre-commit-refuses.
		want string
	}{
		{"ignored files", "ruff check .", files{".gitignore": "scratch/\n"},
			files{"harness/tests/scratch/test_a.py": unused, "harness/tests/test_mine.py": unused, ".git/info/exclude": "test_mine.py\n"}, "pass pass pass"},
		{"a tracked test that is ignored", "ruff check .", files{".gitignore": "test_old.py\n", "harness/tests/test_old.py": unused}, nil, "pass fail pass"},
		{"the virtualenv's ruff", "harness/.venv/bin/ruff check . >/dev/null", nil, nil, "pass pass pass"},
		{"an activated virtualenv", "cd harness; . .venv/bin/activate; python -m ruff check .", nil, nil, "pass pass pass"},
		{"errors already", "ruff check .", files{"harness/tests/test_old.py": unused, "tool.py": unused}, nil, "fail pass pass"},
		{"errors already, and a hook that dies", "cd gone; ruff check .", files{"harness/tests/test_old.py": unused}, nil, "fail pass inconclusive"},
		{"a hook that looks for secrets", `test ! -e keys/prod; test -z "$DATABASE_URL"; ruff check .`, files{"keys/prod": "x"}, nil, "pass pass pass"},
		{"a test that is hidden", "ruff check .", files{"harness/tests/keys/test_a.py": unused}, nil, "inconclusive inconclusive inconclusive"},
		{"a hook that dies on its second run", "mkdir .git/lock; ruff check .", nil, nil, "pass pass inconclusive"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir := t.TempDir()
			git := func(args ...string) {
				if output, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", dir}, args...)...).CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, output)
				}
			}
			write := func(all files) {
				for name, content := range all {
					writeFile(t, filepath.Join(dir, name), content)
				}
			}
			write(files{"harness/tests/test_good.py": "def test_good():\n    pass\n", "hook": c.hook + "\n",
				"thothcheck.yaml": "stack: {command: [backend], hide: ['**/keys']}\n" +
					"lint: {dir: harness, tests: tests, pre_commit: [sh, -e, hook]}\n"})
			write(c.tracked)
			git("init", "-q")
			git("add", "--force", ".")
			write(c.untracked)
			bin := filepath.Dir(writeFile(t, filepath.Join(dir, "harness/.venv/bin/activate"), ""))
			if err := os.Symlink(ruff, filepath.Join(bin, "ruff")); err != nil {
				t.Fatal(err)
			}

			result := thothcheck(t, dir, "run", "6.2", "--out", "out")
			statuses := readReport(t, filepath.Join(dir, "out")).statuses()
			got := strings.Join([]string{statuses["6.2/tests-are-clean"], statuses["6.2/planted-errors-reported"], statuses["6.2/pre-commit-refuses"]}, " ")
			if got != c.want {
				t.Errorf("got %s, want %s:\n%s", got, c.want, result.Output)
			}
		})
	}
}
