// Package tools finds the programs that thothcheck runs on this machine, and its own installed files.
package tools

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/thothcheck/thothcheck/internal/platform/cache"
	"github.com/thothcheck/thothcheck/internal/platform/home"
)

type tool struct {
	// names are looked up on PATH.
	names []string
	// elsewhere are glob patterns of other places, in order of preference.
	elsewhere []string
	// cached is the copy that `thothcheck deps` installs.
	cached string
	// suits rejects a program of the wrong version.
	suits   func(path string) bool
	install string
}

func known() map[string]tool {
	return map[string]tool{
		"chromium": {
			names: []string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable"},
			elsewhere: []string{"/Applications/Chromium.app/Contents/MacOS/Chromium",
				"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"},
			install: "install Chromium (on Debian: apt-get install chromium)",
		},
		"ruff": {names: []string{"ruff"}, cached: filepath.Join(cache.Ruff(), "bin", "ruff"),
			install: "run `thothcheck deps` with micromamba on PATH, or install ruff " + cache.RuffVersion},
		"node": {names: []string{"node"}, cached: filepath.Join(cache.Node(), "bin", "node"), suits: recentNode,
			install: "run `thothcheck deps` with micromamba on PATH, or install Node 22.19 or newer"},
		// A Pi on PATH counts only when it is the wanted version.
		"pi": {names: []string{"pi"}, cached: cache.PiCommand(), suits: wantedPi,
			install: "run `thothcheck deps`, which installs Pi " + cache.PiVersion()},
		"postgres": {names: []string{"postgres"}, elsewhere: []string{"/usr/lib/postgresql/*/bin/postgres", "/usr/pgsql-*/bin/postgres"},
			install: "install PostgreSQL 13 or newer (on Debian: apt-get install postgresql)"},
	}
}

// Find returns the absolute path of "chromium", "ruff", "node" (22.19 or newer), "pi" or "postgres".
// A THOTHCHECK_<NAME> setting decides; without one it looks on PATH, in the usual places, and in the
// user's cache. The error says how to install the program.
func Find(name string) (string, error) {
	t, ok := known()[name]
	if !ok {
		return "", fmt.Errorf("thothcheck uses no tool named %q", name)
	}
	setting := "THOTHCHECK_" + strings.ToUpper(name)
	if value := os.Getenv(setting); value != "" {
		path, err := exec.LookPath(home.Expand(value))
		if err != nil {
			return "", fmt.Errorf("%s does not name a program: %w", setting, err)
		}
		if name == "node" && !recentNode(path) {
			return "", fmt.Errorf("%s names %s, which is not Node 22.19 or newer", setting, path)
		}
		return filepath.Abs(path)
	}
	candidates := slices.Clone(t.names)
	for _, pattern := range t.elsewhere {
		matches, _ := filepath.Glob(pattern)
		slices.Reverse(matches) // the newest version first
		candidates = append(candidates, matches...)
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil && (t.suits == nil || t.suits(path)) {
			return filepath.Abs(path)
		}
	}
	if path, err := exec.LookPath(t.cached); err == nil {
		return path, nil
	}
	return "", fmt.Errorf("%s was not found: %s, or set %s", name, t.install, setting)
}

func recentNode(path string) bool {
	output, _ := exec.Command(path, "--version").Output()
	var major, minor int
	_, _ = fmt.Sscanf(string(output), "v%d.%d", &major, &minor)
	return major > 22 || major == 22 && minor >= 19
}

func wantedPi(path string) bool {
	_, version := cache.PiPackage(path)
	return version == cache.PiVersion()
}

// Libexec returns the folder of the probes and the reference: THOTHCHECK_LIBEXEC, else libexec/thothcheck
// beside the executable's folder, else, for `go test` and `go run`, that of the source tree.
func Libexec() (string, error) {
	if dir := home.Expand(os.Getenv("THOTHCHECK_LIBEXEC")); dir != "" {
		if _, err := os.Stat(dir); err != nil {
			return "", fmt.Errorf("THOTHCHECK_LIBEXEC: %w", err)
		}
		return filepath.Abs(dir)
	}
	executable, err := os.Executable()
	if err == nil {
		executable, err = filepath.EvalSymlinks(executable)
	}
	if err != nil {
		return "", err
	}
	beside := filepath.Join(executable, "..", "..", "libexec", "thothcheck")
	_, source, _, _ := runtime.Caller(0)
	for _, dir := range []string{beside, filepath.Join(source, "..", "..", "..", "..", "libexec", "thothcheck")} {
		if _, err := os.Stat(dir); err == nil && filepath.IsAbs(dir) {
			return dir, nil
		}
	}
	return "", fmt.Errorf("%s is missing: run `make build`, keep bin and libexec together, or set THOTHCHECK_LIBEXEC", beside)
}
