//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/thothcheck/thothcheck/internal/reference"
)

// These two start no Pi. The first fails on reference:4.5, and the second passes there.
const (
	failingCheck = "4.5/unparseable-is-not-ok"
	passingCheck = "4.5/valid-json-is-ok"
)

// judgeIn runs `thothcheck run` in dir, on file storage, with one stack.
func judgeIn(t *testing.T, dir, args string) outcome {
	t.Helper()
	return thothcheck(t, dir, append([]string{"run", "--driver", driver(), "--storage", "files", "--jobs", "1"}, strings.Fields(args)...)...)
}

// stagedReference returns the profile of a copy of the reference, for a test to extend or edit.
func stagedReference(t *testing.T) string {
	t.Helper()
	path, cleanup, err := reference.Stage(t.Context(), "reference", driver())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(cleanup)
	return path
}

// stageBuild lays out a build of the reference with those defects, and returns the path of its profile.
func stageBuild(t *testing.T, build reference.Build, defects ...string) string {
	t.Helper()
	var err error
	if build.Defects, err = reference.Defects(defects...); err != nil {
		t.Fatal(err)
	}
	profile, err := build.Stage(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return profile
}

func TestWaivers(t *testing.T) {
	dir := t.TempDir()
	waive := func(id, expires, more string) {
		writeFile(t, filepath.Join(dir, "w.yaml"), fmt.Sprintf("waivers:\n  - id: %s\n    reason: planned\n    expires: %s\n    %s\n", id, expires, more))
	}
	const run = "--target reference:4.5 --waivers w.yaml " + failingCheck + " " + passingCheck

	waive(failingCheck, "2999-01-01", "observed: another failure altogether")
	judgeIn(t, dir, run).want(t, 1, "FAIL 4.5")
	_, observed, _ := strings.Cut(readReport(t, filepath.Join(dir, "thothcheck-out")).check(t, failingCheck).Message, "\nobserved: ")

	waive("4.5", "2999-01-01", fmt.Sprintf("observed: %q", observed))
	judgeIn(t, dir, run).want(t, 0, "WAIVED 4.5", "planned")
	if statuses := readReport(t, filepath.Join(dir, "thothcheck-out")).statuses(); statuses["4.5"] != "waived" || statuses[passingCheck] != "pass" {
		t.Errorf("statuses: %v", statuses)
	}

	waive("4.5/no-such-check", "2999-01-01", "")
	judgeIn(t, dir, run).want(t, 2, "w.yaml:2", "the nearest is")
	if _, err := os.Stat(filepath.Join(dir, "thothcheck-out", "report.json")); err == nil {
		t.Error("the earlier accept is still in --out")
	}

	waive(failingCheck, "2001-01-01", "")
	judgeIn(t, dir, run).want(t, 1, "FAIL 4.5", "expired on 2001-01-01")
	waive(passingCheck, "2999-01-01", "")
	judgeIn(t, dir, "--target reference:4.5 --waivers w.yaml "+passingCheck).want(t, 1, "is stale")
}

func TestABackendThatNeverComesUp(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "thothcheck.yaml"), fmt.Sprintf(
		"extends: %q\nstack:\n  command: [sh, -c, 'echo cannot reach {{db.url}} >&2; exit 7']\n", stagedReference(t)))
	const run = failingCheck + " " + passingCheck
	result := judgeIn(t, dir, run)
	result.want(t, 3, "cannot reach postgres", ":[redacted]@", "blocks    "+run)
	if times := strings.Count(result.Output, "cannot reach postgres"); times != 1 {
		t.Errorf("its last output is shown %d times:\n%s", times, result.Output)
	}

	writeFile(t, filepath.Join(dir, "w.yaml"), "waivers: [{id: 4.5, reason: not bound yet, expires: 2999-01-01, covers: inconclusive}]")
	judgeIn(t, dir, run+" --waivers w.yaml").want(t, 3, "does not apply")
}

func TestShardsMergeAndDiff(t *testing.T) {
	dir := t.TempDir()
	const run = "--target reference:4.5 4.5 6.1 --out "
	judgeIn(t, dir, run+"whole").want(t, 1)
	judgeIn(t, dir, run+"1 --shard 1/2").want(t, 1, "only shard 1/2")
	judgeIn(t, dir, run+"2 --shard 2/2").want(t, 0, "only shard 2/2")

	thothcheck(t, dir, "report", "merge", "2", "--out", "merged").want(t, 2, "shard 1/2 is missing")
	thothcheck(t, dir, "report", "merge", "1", "2", "--out", "merged").want(t, 1)
	whole, merged := readReport(t, filepath.Join(dir, "whole")), readReport(t, filepath.Join(dir, "merged"))
	if !maps.Equal(whole.statuses(), merged.statuses()) || whole.Verdict != merged.Verdict || whole.Target != merged.Target {
		t.Errorf("the whole run gave %+v, the shards %+v", whole, merged)
	}
	thothcheck(t, dir, "report", "diff", "whole", "merged").want(t, 0, "  none")

	judgeIn(t, dir, "--target reference 4.5 --against whole --out fixed").want(t, 0, "newly fixed          "+failingCheck, "no longer run        6.1/")
	thothcheck(t, dir, "report", "diff", "fixed", "whole").want(t, 1, "newly broken         "+failingCheck)
}

func TestGitBisectFindsTheCommit(t *testing.T) {
	profile := stagedReference(t)
	repo := filepath.Dir(profile)
	git := func(args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@localhost"}, args...)...)
		cmd.Dir = repo
		result := finish(t, cmd)
		result.want(t, 0)
		return strings.TrimSpace(result.Output)
	}
	commit := func(file, content string) string {
		writeFile(t, filepath.Join(repo, file), content)
		git("add", file)
		git("commit", "-qm", "Change "+file)
		return git("rev-parse", "HEAD")
	}
	guide := readFile(t, filepath.Join(repo, "CLAUDE.md"))
	sound := fmt.Sprintf("extends: %s\n", filepath.Base(profile))
	git("init", "-q")
	git("add", "CLAUDE.md")
	good := commit("bisect.yaml", sound)
	unfit := commit("bisect.yaml", sound+"stack: {command: [sh, -c, exit 1]}\n")
	commit("bisect.yaml", sound)
	culprit := commit("CLAUDE.md", guide+"\nThe backend has no database.\n")
	last := commit("notes.txt", "unrelated")

	run := []string{"run", "6.1/obsolete-claims-gone", failingCheck, "--bisect", "--target", "bisect.yaml", "--driver", driver(), "--storage", "files", "--jobs", "1", "--out", t.TempDir()}
	git("checkout", "-q", unfit)
	thothcheck(t, repo, run...).want(t, 125)
	thothcheck(t, repo, append(run, "--no-such-flag")...).want(t, 128)
	git("bisect", "start", last, good)
	if output := git(append([]string{"bisect", "run", binary(t)}, run...)...); !strings.Contains(output, culprit+" is the first bad commit") {
		t.Errorf("the culprit is %s:\n%s", culprit, output)
	}
}
