package source

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/helpers/profile"
	"github.com/thothcheck/thothcheck/helpers/thoth"
	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
	"github.com/thothcheck/thothcheck/internal/pool"
	"github.com/thothcheck/thothcheck/internal/stack"
)

func TestLintJudgesByTheProjectsRulesOrTheAuditsDefaults(t *testing.T) {
	stacktest.NeedLinux(t)
	const code = "import sys\nimport os\nprint(sys.argv); print(2)\n"
	for name, c := range map[string]struct{ file, text, want string }{
		"no configuration":   {"README", "", "E702 F401"},
		"no selection":       {"pyproject.toml", "[tool.ruff]\nline-length = 200\n", "E702 F401"},
		"an ignored rule":    {"pyproject.toml", "[tool.ruff.lint]\nignore = ['E702']\n", "F401"},
		"a further rule":     {"ruff.toml", "lint.extend-select = ['I']\n", "E702 F401 I001"},
		"its own selection":  {"ruff.toml", "[lint]\nselect = ['I']\n", "I001"},
		"the tests excluded": {"pyproject.toml", "[tool.ruff]\nexclude = ['tests']\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			checkout := t.TempDir()
			for file, text := range map[string]string{c.file: c.text, "tests/test_a.py": code} {
				path := filepath.Join(checkout, "harness", file)
				if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			p := baseProfile(t)
			p.Checkout = checkout
			site := stacktest.Open(t, p, stack.Options{Driver: "local"})
			project := Copy(t.Context(), thoth.NewApp(pool.New(site, p).Lease("files"), 1))
			defer project.Remove()
			var codes []string
			for _, found := range project.Lint(t.Context()) {
				codes = append(codes, found.Code)
			}
			if slices.Sort(codes); strings.Join(codes, " ") != c.want {
				t.Errorf("got %v, want %s", codes, c.want)
			}
		})
	}
}

func baseProfile(t *testing.T) *profile.Profile {
	t.Helper()
	path := filepath.Join(t.TempDir(), "p.yaml")
	if err := os.WriteFile(path, []byte("extends: thothii\nstack: {command: [x], shims: {tht: {path: /bin/sh}}}\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	p, err := profile.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return p
}
