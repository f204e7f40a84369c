//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/thothcheck/thothcheck/internal/dev/stacktest"
)

// runMake runs the Makefile in a folder whose bin/thothcheck prints its arguments, and whose deps ends with DEPS_EXIT.
// No shell comes between, so a tilde reaches make as zsh would leave it.
func runMake(t *testing.T, args ...string) (result outcome, home string) {
	t.Helper()
	dir, home := t.TempDir(), filepath.Join(t.TempDir(), "my home")
	stacktest.Must(t, stacktest.Write(dir, map[string]string{"libexec/thothcheck/probe": "",
		"bin/thothcheck": "#!/bin/sh\n[ \"$1\" != deps ] || exit \"${DEPS_EXIT:-0}\"\nprintf '<%s>' \"$@\"\n"}))
	cmd := exec.CommandContext(t.Context(), "make", append([]string{"--file", repoPath(t, "Makefile"), "--old-file", "build"}, args...)...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}
	return finish(t, cmd), home
}

func TestMakeInstallReadsATilde(t *testing.T) {
	result, home := runMake(t, "install", "PREFIX=~/.local")
	result.want(t, 0)
	readFile(t, filepath.Join(home, ".local/bin/thothcheck"))
	readFile(t, filepath.Join(home, ".local/libexec/thothcheck/probe"))
}

func TestMakeNightlyPassesItsVariablesOn(t *testing.T) {
	result, _ := runMake(t, "nightly", "TARGET=my app.yaml", "REPEAT=2", "BASELINE=~/b.json", "OUT=o", "ARGS=--strict 4.5")
	result.want(t, 0, "<nightly><--target><my app.yaml><--repeat><2><--baseline><~/b.json><--strict><4.5><--out><o>")
}

func TestMakeGateGoesOnWithoutATool(t *testing.T) {
	result, _ := runMake(t, "gate", "TARGET=t", "DEPS_EXIT=3")
	result.want(t, 0, "<run><--target><t>")
	result, _ = runMake(t, "gate", "TARGET=t", "DEPS_EXIT=130")
	result.want(t, 2, "Error 130")
}

func TestMakeCleanKeepsBaselinesAndScenarios(t *testing.T) {
	dir := t.TempDir()
	kept := []string{writeFile(t, dir+"/out/baselines/1.json", "{}"), writeFile(t, dir+"/thothcheck-out/scenarios/edited.yaml", "{}")}
	built := writeFile(t, dir+"/bin/thothcheck", "")
	finish(t, exec.CommandContext(t.Context(), "make", "--file", repoPath(t, "Makefile"), "--directory", dir, "clean")).want(t, 0)
	for _, file := range kept {
		readFile(t, file)
	}
	if _, err := os.Stat(built); err == nil {
		t.Error("the build is still there")
	}
}
