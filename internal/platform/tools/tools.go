// Package tools finds the programs that thothcheck runs on this machine, and its own installed files.
package tools

import (
	"fmt"
	"math"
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
	// homebrew is the command that installs it on a Mac.
	homebrew string
}

func known() map[string]tool {
	return map[string]tool{
		"chromium": {
			names: []string{"chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge"},
			elsewhere: []string{"/Applications/Chromium.app/Contents/MacOS/Chromium",
				"/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
				"~/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
				"/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge"},
			homebrew: "brew install --cask google-chrome",
			install:  "install Chromium (on Debian: apt-get install chromium)",
		},
		"ruff": {names: []string{"ruff"}, cached: filepath.Join(cache.Ruff(), "bin", "ruff"), homebrew: "brew install ruff",
			install: "run `thothcheck deps` with micromamba on PATH, or install ruff " + cache.RuffVersion},
		"node": {names: []string{"node"}, cached: filepath.Join(cache.Node(), "bin", "node"), suits: recentNode,
			elsewhere: []string{"/opt/homebrew/opt/node@22/bin/node", "/usr/local/opt/node@22/bin/node"}, homebrew: "brew install node@22",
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
	paths, err := find(name, 1)
	return append(paths, "")[0], err
}

// FindAll returns every copy of a tool, the one that Find gives first. With a setting, there is only that one.
func FindAll(name string) ([]string, error) { return find(name, math.MaxInt) }

// find returns up to that many copies of a tool. It is an error to find none.
func find(name string, most int) (paths []string, err error) {
	t, ok := known()[name]
	if !ok {
		return nil, fmt.Errorf("thothcheck uses no tool named %q", name)
	}
	setting := "THOTHCHECK_" + strings.ToUpper(name)
	candidates := slices.Clone(t.names)
	for _, pattern := range t.elsewhere {
		matches, _ := filepath.Glob(home.Expand(pattern))
		slices.Reverse(matches) // the newest version first
		candidates = append(candidates, matches...)
	}
	candidates = append(candidates, t.cached)
	if value := os.Getenv(setting); value != "" {
		path, err := exec.LookPath(home.Expand(value))
		if err != nil {
			return nil, fmt.Errorf("%s does not name a program: %w", setting, err)
		}
		if name == "node" && !recentNode(path) {
			return nil, fmt.Errorf("%s names %s, which is not Node 22.19 or newer", setting, path)
		}
		candidates, t.suits = []string{path}, nil
	}
	seen := map[string]bool{}
	for _, candidate := range candidates {
		path, err := exec.LookPath(candidate)
		program, _ := filepath.EvalSymlinks(path)
		if err == nil && len(paths) < most && !seen[program] && (candidate == t.cached || t.suits == nil || t.suits(path)) {
			path, _ = filepath.Abs(path) // It fails only without a working folder, where no relative path is found.
			seen[program], paths = true, append(paths, path)
		}
	}
	if paths == nil {
		return nil, fmt.Errorf("%s was not found: %s, or set %s", name, t.howToInstall(runtime.GOOS), setting)
	}
	return paths, nil
}

func (t tool) howToInstall(system string) string {
	if system == "darwin" && t.homebrew != "" {
		return "run `" + t.homebrew + "`"
	}
	return t.install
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
// beside the executable's folder, else, for `go test` and `go run`, that of the source tree,
// else, for a team's own build, that of the thothcheck on PATH.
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
	if dir := firstLibexec(beside, filepath.Join(source, "..", "..", "..", "..", "libexec", "thothcheck")); dir != "" {
		return dir, nil
	}
	return "", fmt.Errorf("%s is missing: run `make build`, keep bin and libexec together, "+
		"put an installed thothcheck on PATH, or set THOTHCHECK_LIBEXEC", beside)
}

// firstLibexec is the first of the places that exists, or else the libexec of a thothcheck on PATH. Each of those
// is tried, since a team's own build may itself be called thothcheck.
func firstLibexec(places ...string) string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if installed, err := filepath.EvalSymlinks(filepath.Join(dir, "thothcheck")); err == nil {
			places = append(places, filepath.Join(installed, "..", "..", "libexec", "thothcheck"))
		}
	}
	for _, dir := range places {
		if _, err := os.Stat(dir); err == nil && filepath.IsAbs(dir) {
			return dir
		}
	}
	return ""
}
