//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
)

// TestATeamsOwnModule builds examples/team outside the checkout, as docs/extending.md says to.
func TestATeamsOwnModule(t *testing.T) {
	dir := t.TempDir()
	NewWithT(t).Expect(os.CopyFS(dir, os.DirFS(repoPath(t, "examples", "team")))).To(Succeed())
	in := func(t *testing.T, env []string, argv ...string) outcome {
		cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
		cmd.Dir, cmd.Env = dir, append(append(os.Environ(), "GITHUB_ACTIONS=", "GITHUB_STEP_SUMMARY=", "GOFLAGS=-mod=mod"), env...)
		return finish(t, cmd)
	}
	// With the checkout's sums and -mod=mod, Go fills in go.mod from its cache, where `go mod tidy` would download more.
	writeFile(t, filepath.Join(dir, "go.sum"), readFile(t, repoPath(t, "go.sum")))
	in(t, nil, "go", "mod", "edit", "-replace", "github.com/thothcheck/thothcheck="+repoPath(t)).want(t, 0)
	in(t, nil, "go", "build", "-o", "acmecheck", ".").want(t, 0)
	acme := func(t *testing.T, args ...string) outcome {
		return in(t, nil, append([]string{filepath.Join(dir, "acmecheck")}, args...)...)
	}
	run := func(t *testing.T, target string, args ...string) outcome {
		return acme(t, append([]string{"run", "--driver", driver(), "--storage", "files", "--target", target}, args...)...)
	}

	t.Run("list and explain", func(t *testing.T) {
		acme(t, "list").want(t, 0, "3.1/stale-cursor-after-restart", "acme.1/nothing-is-stored")
		acme(t, "explain", "acme.1").want(t, 0, "Resolve the workspace before anything is stored.")
	})
	t.Run("it passes, in shards that merge", func(t *testing.T) {
		for _, shard := range []string{"1", "2"} {
			run(t, "reference", "--shard", shard+"/2", "--out", shard, "acme.1", "6.2/tests-are-clean").want(t, 0)
		}
		acme(t, "report", "merge", "1", "2", "--out", "whole").want(t, 0, "ACCEPT")
		NewWithT(t).Expect(readReport(t, filepath.Join(dir, "whole")).statuses()).To(HaveKeyWithValue("acme.1", "pass"))
	})
	t.Run("it fails, and can be waived", func(t *testing.T) {
		writeFile(t, filepath.Join(dir, "waivers.yaml"), "waivers:\n  - {id: acme.1, reason: known, expires: 2999-01-01, observed: session_manifest.yaml}\n")
		run(t, "reference:4.3", "--out", "failed", "acme.1").want(t, 1, "FAIL acme.1", "session_manifest.yaml")
		for _, name := range []string{"junit.xml", "summary.md", "report.html"} {
			NewWithT(t).Expect(readFile(t, filepath.Join(dir, "failed", name))).To(ContainSubstring("nothing-is-stored"), name)
		}
		run(t, "reference:4.3", "--out", "waived", "--waivers", "waivers.yaml", "acme.1").want(t, 0, "ACCEPT")
	})
	t.Run("Ginkgo tells the whole story", func(t *testing.T) {
		g, stored := NewWithT(t), filepath.Join(dir, "ginkgo.json")
		in(t, []string{"THOTHCHECK_TARGET=reference:4.3", "THOTHCHECK_DRIVER=" + driver()}, "go", "test", "./checks", "-ginkgo.v", "-ginkgo.no-color",
			"-ginkgo.label-filter=acme.1.nothing-is-stored && files", "-ginkgo.json-report="+stored).
			want(t, 1, "STEP: when a session is started", "expected  its question is stored nowhere", "checks.go:", "1 Failed")
		var reports []types.Report
		g.Expect(json.Unmarshal([]byte(readFile(t, stored)), &reports)).To(Succeed())
		failed := reports[0].SpecReports.WithState(types.SpecStateFailed)[0]
		g.Expect(failed.SpecEvents.WithType(types.SpecEventByStart)).To(HaveLen(3))
		g.Expect(failed.ReportEntries).To(ContainElement(Satisfy(func(entry types.ReportEntry) bool {
			return entry.Name == "evidence" && strings.Contains(entry.Value.AsJSON, `"timeline"`)
		})))
	})
}
