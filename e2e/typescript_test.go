//go:build e2e

package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

// typeScriptApp builds fixtures/typescript in that state, and returns its profile. It has no image, so its driver is the local one.
func typeScriptApp(t *testing.T, state string) string {
	t.Helper()
	dir := t.TempDir()
	finish(t, exec.CommandContext(t.Context(), repoPath(t, "fixtures", "typescript", "materialize"), dir, state)).want(t, 0)
	return filepath.Join(dir, "thothcheck.yaml")
}

func TestTheTypeScriptAppOnceFixed(t *testing.T) {
	profile := typeScriptApp(t, "fixed")
	t.Run("is accepted", func(t *testing.T) {
		result, stored := runGate(t, "--target", profile, "--driver", "local")
		result.want(t, 0)
		g := NewWithT(t)
		g.Expect(stored.Findings).To(And(HaveLen(22), HaveEach(HaveField("Status", "pass"))))
		// Whether npm starts two backends within a second depends on the machine.
		g.Expect(stored.checks()).NotTo(ContainElement(And(HaveField("Status", "inconclusive"), HaveField("ID", Not(Equal("3.1/two-quick-restarts"))))))
		g.Expect(stored.Cost.ThtForked).To(BeNumerically(">", stored.Cost.ThtCalls/3))
	})
	t.Run("is not blamed for what only a fork does", func(t *testing.T) {
		// The path is split, or the fork server would see it and have every call run cold.
		const breaksInAFork = `if Path("/", "proc", "self", "comm").read_text().startswith("fork-of"): raise SystemExit(1)`
		config := filepath.Join(filepath.Dir(profile), "harness", "tht", "config.py")
		writeFile(t, config, readFile(t, config)+breaksInAFork+"\n")
		args := []string{"2.1/route-agrees-with-tht", "--target", profile, "--driver", "local"}
		result, _ := runGate(t, args...)
		result.want(t, 0, "differed between forked and cold")
		result, stored := runGate(t, append(args, "--isolate", "spec")...)
		result.want(t, 0)
		NewWithT(t).Expect(stored.Cost.ThtForked).To(BeZero())
	})
}

// oneOfEach has a check of each finding that the audited app fails, and the guards. A self-test runs every required check.
const oneOfEach = `1.1/named-tools-return-errors 2.1/labels-name-the-phases 2.2/decide-never-forces 3.1/stale-cursor-after-restart
	3.2/archived-is-evicted 4.1/model-refused 4.2/hung-call-ends 4.3/deleted-after-use 4.4/archived-with-runtime 4.5/unparseable-is-not-ok
	4.6/stale-answer-dropped 5.1/crash-at-every-write 5.2/all-or-nothing 5.3/bash-writes-refused 6.1/obsolete-claims-gone
	6.2/tests-are-clean 6.3/api-calls-get-json 6.4/failure-is-logged G1 G2 G3 G4`

func TestTheTypeScriptAppFailsEveryFindingAsAudited(t *testing.T) {
	const sweep = "5.1/crash-at-every-write"
	profile := typeScriptApp(t, "audited")
	args := []string{"--target", profile, "--driver", "local", "--tier", "required", "--storage", "files"}
	if !selfTest() {
		args = append(args, strings.Fields(oneOfEach)...)
	}
	result, stored := runGate(t, args...)
	result.want(t, 1)
	g := NewWithT(t)
	g.Expect(stored.Findings).To(HaveLen(22))
	for _, finding := range stored.Findings {
		want := "fail"
		if strings.HasPrefix(finding.ID, "G") {
			want = "pass"
		}
		g.Expect(finding.Status).To(Equal(want), "%+v", finding)
	}
	result, _ = runGate(t, sweep, "--target", profile, "--driver", "local", "--storage", "postgres")
	result.want(t, 1, "its artifacts are gone")
}
