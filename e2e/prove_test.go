//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"
)

func TestProveTakesAFixOutAndSeesItsFindingFail(t *testing.T) {
	dir := t.TempDir()
	commit := func(test, tag string) {
		writeFile(t, filepath.Join(dir, "harness/tests/test_a.py"), test+"def test_a():\n    pass\n")
		git := exec.CommandContext(t.Context(), "sh", "-ec",
			"git init -q; git add .; git -c user.name=t -c user.email=t@localhost commit -qm work; git tag "+tag)
		git.Dir = dir
		finish(t, git).want(t, 0)
	}
	commit("import os\n", "audited")
	commit("", "fix")
	writeFile(t, filepath.Join(dir, "thothcheck.yaml"), "stack: {command: [backend]}\nlint: {dir: harness, tests: tests}\n"+
		"lacks: {pre_commit: no hook}\nfixes: {6.2: {commits: [fix]}}\n")

	thothcheck(t, dir, "prove").want(t, 0, "FIXED AND PROVED 6.2", "F401")
	thothcheck(t, dir, "prove", "6.2", "--before", "fix").want(t, 3, "NOT PROVED 6.2", "it passed without its fix")
}
